package delivery

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestRetriesBackOffAndStopAtTheLimit(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "frozen"}, Immutable: ptr.To(true)})
	commit(a, immutableConfigMap("one"))
	writes := watchReleases(a, "0")
	const initial = 200 * time.Millisecond
	create(a, func(release *core.Release) {
		release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: duration(initial), Factor: ptr.To[int32](3), Limit: ptr.To[int32](3)}
	})

	failedAt := failureTimes(a, writes, 4)
	for i, backoff := range []time.Duration{initial, 3 * initial, 9 * initial} {
		assert.GreaterOrEqual(t, failedAt[i+1].Sub(failedAt[i]), backoff)
	}
	awaitMessage(a, core.ConditionStalled, core.ReasonDryRunFailed, "no retries are left")

	// Remove the cause of the failure and shorten the backoff, so that only the retry limit keeps the sync from being retried.
	a.MustKubectl("delete", "configmap", "frozen")
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.RetryBackoff.Max = duration(time.Millisecond) })
	release := awaitMessage(a, core.ConditionStalled, core.ReasonDryRunFailed)
	assert.EqualValues(t, 4, release.Status.LastAttempted.Failure.Count)
	a.Sync()
	a.AwaitReady(2)
}

func TestARetryResumesTheSameSyncAtTheWaveThatFailed(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("early", "one"), slowPod,
		harness.ConfigMap("frozen", "one", wave(1), core.AnnotationSyncStrategy+": waitForHealthy"))
	create(a, withMigration, quickRetries, withoutSelfHeal)
	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForWave)
	// The dry run has already passed, so this immutable ConfigMap makes the second wave fail.
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "frozen"}, Immutable: ptr.To(true)})
	patch(a, &corev1.ConfigMap{}, "early", `{"data": {"value": "applied once"}}`)
	makeReady(a)
	awaitMessage(a, core.ConditionApplied, core.ReasonApplyFailed, "frozen", "immutable")

	a.MustKubectl("delete", "configmap", "frozen")
	assert.Nil(t, a.AwaitReady(1).Status.LastAttempted.Failure)
	assert.Equal(t, []string{"applied once", "one"}, []string{a.ConfigMapValue("early"), a.ConfigMapValue("frozen")})
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
}
