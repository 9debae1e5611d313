package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestEachManualSyncWaitsForItsOwnRequest(t *testing.T) {
	a := newApp(t)
	first := commit(a, harness.ConfigMap("config", "one"))
	create(a, manualSync, withMigration)
	awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForSync, first[:7])
	a.AwaitExecutor()
	assert.Empty(t, a.ConfigMapValue("config"))
	assert.Empty(t, a.Workloads())
	a.Sync()
	a.AwaitReady(1)

	second := commit(a, harness.ConfigMap("config", "two"))
	release := awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForSync, second[:7])
	assert.Equal(t, metav1.ConditionFalse, harness.Condition(release, core.ConditionInSync).Status)
	assert.Equal(t, "one", a.ConfigMapValue("config"))

	// A sync request polls the source first, so it finds this commit.
	a.CommitWithoutPoll(files{"app/all.yaml": harness.ConfigMap("config", "three")})
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, "three", a.ConfigMapValue("config"))
}

func TestARevertedCommitNoLongerWaitsForARequest(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "one"))
	a.Edit(manualSync)
	commit(a, harness.ConfigMap("config", "two"))
	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForSync)
	commit(a, harness.ConfigMap("config", "one"))
	a.AwaitReady(1)
	awaitStoredSyncs(a, 1)
}

func TestASuspendedReleaseSyncsOnlyOnceItIsResumed(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "one"), withMigration)
	a.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	commit(a, harness.ConfigMap("config", "two"))
	a.AwaitReason(core.ConditionReady, core.ReasonSuspended)
	a.AwaitExecutor()
	assert.Equal(t, "one", a.ConfigMapValue("config"))
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())

	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("config"))
}
