package delivery

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func inWave(name string, strategy core.WaveStrategy) change {
	return func(release *core.Release) {
		release.Mutations = append(release.Mutations,
			core.Mutation{Type: core.MutationSyncWave, Target: core.MutationTarget{Kind: "ConfigMap", Name: name}, WaveStrategy: &strategy})
	}
}

func TestWavesAreAppliedInOrderWithoutWaitingForHealth(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("a", "x", wave(10)), harness.ConfigMap("b", "x", wave(-5)), harness.ConfigMap("c", "x"),
		harness.ConfigMap("d", "x", wave(-1)), slowPod)
	create(a, inWave("b", core.WaveStrategy{Wave: 2}))
	a.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)

	var order []int
	for _, name := range []string{"d", "c", "b", "a"} {
		order = append(order, writeOrder(a, configMap(a, name)))
	}
	assert.IsIncreasing(t, order)
	a.AwaitEvent("WaveApplied", "wave 10")
}

func checkWaveWaitsForHealth(a *harness.App, strategy core.WaveStrategy) {
	commit(a, slowPod, harness.ConfigMap("later", "x"))
	create(a, inWave("later", strategy))
	awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForWave, "wave 1", "slow")
	a.AwaitExecutor()
	assert.Empty(a.T, a.ConfigMapValue("later"))

	makeReady(a)
	a.AwaitReady(1)
	assert.Equal(a.T, "x", a.ConfigMapValue("later"))
}

func TestAMutationCanMakeAWaveWaitForHealth(t *testing.T) {
	checkWaveWaitsForHealth(newApp(t), core.WaveStrategy{Wave: 1, Strategy: core.WaitForHealthy})
}

func TestAWaveWithATimeoutStartsAsSoonAsEarlierWavesAreHealthy(t *testing.T) {
	checkWaveWaitsForHealth(newApp(t), core.WaveStrategy{Wave: 1, Strategy: core.WaitForHealthyWithTimeout, Timeout: duration(time.Hour)})
}

func TestAWaveWithATimeoutStartsAfterTheTimeout(t *testing.T) {
	a := newApp(t)
	commit(a, slowPod, harness.ConfigMap("later", "x", wave(1),
		core.AnnotationSyncStrategy+": waitForHealthyWithTimeout", core.AnnotationSyncTimeout+": 2s"))
	create(a)
	a.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)

	var pod corev1.Pod
	require.True(t, a.Exists("slow", &pod))
	assert.GreaterOrEqual(t, configMap(a, "later").CreationTimestamp.Sub(pod.CreationTimestamp.Time), 2*time.Second)
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "slow")
}
