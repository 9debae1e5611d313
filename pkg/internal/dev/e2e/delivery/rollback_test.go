package delivery

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func pin(a *harness.App, renderRef string) {
	a.T.Helper()
	a.Edit(func(release *core.Release) { release.Pin = &core.Pin{RenderRef: renderRef} })
}

func unpin(release *core.Release) { release.Pin = nil }

func withRollback(policy core.RollbackPolicy, deadline time.Duration) change {
	return func(release *core.Release) {
		release.Spec.FailurePolicy.Rollback, release.Spec.HealthAssessment.Deadline = policy, duration(deadline)
	}
}

// chartOf returns a chart with the manifests and three Helm hooks. Each hook is a ConfigMap that is named after its Helm event.
func chartOf(manifests string) files {
	var hooks string
	for _, event := range []string{"pre-upgrade", "pre-rollback", "post-rollback"} {
		hooks += harness.ConfigMap(event, "ran", "helm.sh/hook: "+event)
	}
	return files{"app/Chart.yaml": harness.ChartYAML, "app/templates/hooks.yaml": hooks, "app/templates/all.yaml": manifests}
}

func TestAPinRollsBackWithoutTheSourceAndAppliesUntilItIsRemoved(t *testing.T) {
	a := newApp(t)
	a.Commit(chartOf(harness.ConfigMap("settings", "1") + strings.Replace(harness.ConfigMap("random", ""), `""`, "{{ randAlpha 16 }}", 1)))
	create(a, asChart, withMigration)
	first, random := a.AwaitReady(1).Status.LastSuccessful, a.ConfigMapValue("random")
	a.Commit(chartOf(harness.ConfigMap("settings", "2") + harness.ConfigMap("added", "2")))
	a.AwaitReady(2)
	var working source.GitRepositorySpec
	editRepository(a, func(spec *source.GitRepositorySpec) { working, spec.URL = *spec, spec.URL+"-gone" })

	pin(a, first.RenderRef)
	sync := a.AwaitReady(3).Status.LastSuccessful
	assert.Equal(t, []any{core.SyncRollback, first.Revision}, []any{sync.Kind, sync.Revision})
	assert.Equal(t, []string{"1", random, "", "ran", "ran"},
		[]string{a.ConfigMapValue("settings"), a.ConfigMapValue("random"), a.ConfigMapValue("added"), a.ConfigMapValue("pre-rollback"), a.ConfigMapValue("post-rollback")})
	a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded)

	editRepository(a, func(spec *source.GitRepositorySpec) { *spec = working })
	a.Commit(chartOf(harness.ConfigMap("settings", "3")))
	causeAndAwaitRepair(a, "settings")
	assert.EqualValues(t, 3, protocol.CurrentSync(a.AwaitExecutor()).Number)

	a.Edit(unpin)
	assert.Equal(t, core.SyncUpgrade, a.AwaitReady(4).Status.LastSuccessful.Kind)
	assert.Equal(t, "3", a.ConfigMapValue("settings"))
}

func TestPinningTheCurrentRenderOrAnUnknownRenderStartsNoSync(t *testing.T) {
	a := newApp(t)
	ref := deploy(a, harness.ConfigMap("settings", "1")).Status.Render.RenderRef
	pin(a, "sha256:"+strings.Repeat("0", 64))
	awaitMessage(a, core.ConditionStalled, core.ReasonPinNotFound, "sha256:000")
	pin(a, ref)
	a.AwaitReady(1)
	a.Edit(unpin)
	a.AwaitReady(1)
}

func TestAnUnhealthySyncIsRolledBackAndNotRetriedAutomatically(t *testing.T) {
	a := newApp(t)
	a.Commit(chartOf(harness.ConfigMap("settings", "1")))
	create(a, asChart, withMigration, withRollback(core.RollbackOnReleaseFailure, time.Second), func(release *core.Release) {
		release.Spec.RetentionPolicy.KeepHistory = ptr.To[int32](1)
	})
	a.AwaitReady(1)
	a.Commit(chartOf(harness.ConfigMap("settings", "2") + slowPod))

	release := awaitMessage(a, core.ConditionStalled, core.ReasonRolledBack, "sync 3 rolled back to", "sync 2 did not become healthy in time", "slow")
	assert.Equal(t, core.SyncRollback, release.Status.LastAttempted.Kind)
	awaitValue(a, "post-rollback", "ran")
	assert.Equal(t, "1", a.ConfigMapValue("settings"))
	assert.False(t, a.Exists("slow", &corev1.Pod{}))
	a.AwaitEvent("RollingBack", "sync 2")
	assert.Contains(t, a.MustKubectl("convoy", "release", "preview", a.Name), "name: slow")

	awaitCommit(a, a.Commit(files{"README": "Unrelated."}))
	a.Edit(func(release *core.Release) { release.Spec.Info = []core.NameValue{{Name: "unrelated"}} })
	release = a.AwaitExecutor()
	assert.EqualValues(t, 3, protocol.CurrentSync(release).Number)
	_, ran := protocol.FindRun(release, core.HookReference{Phase: core.PhasePreSync, Name: "migrate"})
	assert.False(t, ran, "a lifecycle hook ran during the rollback")

	a.Sync()
	awaitMessage(a, core.ConditionStalled, core.ReasonRolledBack, "sync 5 rolled back to")
	a.Commit(chartOf(harness.ConfigMap("settings", "3")))
	a.AwaitReady(6)
	a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded)
}

func TestAFailedSmokeTestIsRolledBack(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("settings", "1"), withRollback(core.RollbackOnReleaseFailure, time.Hour), func(release *core.Release) {
		smoke := harness.Pod("smoke", "{{ .cluster.missing }}")
		smoke.If, smoke.OnFailure = "sync.number > 1", core.FailureFail
		release.Lifecycle.PostSync = []core.LifecycleHookSpec{smoke}
	})
	commit(a, harness.ConfigMap("settings", "2"))
	awaitMessage(a, core.ConditionReady, core.ReasonRolledBack, `sync 2 failed: postSync hook "smoke" failed`)
	assert.Equal(t, "1", a.ConfigMapValue("settings"))

	commit(a, harness.ConfigMap("settings", "1"))
	a.AwaitReady(3)
}

func TestAFailedWaveIsRolledBackOnlyOnWaveFailureAndAfterItsHooks(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("settings", "1"), withRollback(core.RollbackOnReleaseFailure, time.Hour), func(release *core.Release) {
		release.Lifecycle.SyncFailed = []core.LifecycleHookSpec{harness.Pod("tell", "true")}
	})
	// The dry run cannot reject this ConfigMap, because its Namespace is created by the same sync.
	invalid := inNamespace(a.Namespace+"-new", strings.Replace(harness.ConfigMap("invalid", "2", wave(1)), "value:", "no spaces:", 1))
	commit(a, harness.ConfigMap("settings", "2"), namespace(a.Namespace+"-new"), invalid)
	a.AwaitState(core.PhaseSyncFailed, "tell", core.HookSucceeded)
	assert.EqualValues(t, 2, protocol.CurrentSync(a.AwaitExecutor()).Number)

	a.Edit(withRollback(core.RollbackOnWaveFailure, time.Hour))
	awaitMessage(a, core.ConditionReady, core.ReasonRolledBack, "sync 2 failed", "no spaces")
	assert.Equal(t, "1", a.ConfigMapValue("settings"))

	commit(a, harness.ConfigMap("settings", "3"), namespace(a.Namespace+"-newer"), strings.Replace(invalid, "-new", "-newer", 1))
	awaitMessage(a, core.ConditionReady, core.ReasonRolledBack, "sync 4 failed")
	assert.Contains(t, a.MustKubectl("get", "hookruns", "--output=jsonpath={.items[*].spec.run.sync}"), "4")
}
