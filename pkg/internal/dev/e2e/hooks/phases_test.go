package hooks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestThePhasesRunInOrderDuringASyncAndADeletion(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/old.yaml": harness.ConfigMap("old", "v1")})
	app.Create(app.NewRelease(hooks{}))
	release := app.AwaitReady(1)
	assert.Equal(t, "N/A", lifecycleColumn(release))
	assert.Empty(t, harness.Condition(release, core.ConditionLifecycleSucceeded), "a Release with no hooks has no such condition")

	app.Edit(func(release *core.Release) {
		release.Spec.Suspend = true
		release.Lifecycle = hooks{
			PreSync: list{job("migrate")}, PostSync: list{pod("smoke")}, SyncFailed: list{pod("alert")},
			PreDelete: list{pod("backup")}, PostDelete: list{job("drop")},
		}
	})
	revision := app.Commit(harness.Files{"app/old.yaml": "", "app/config.yaml": harness.ConfigMap("config", "v2")})
	app.Await("the commit to be rendered", func(release *core.Release) bool { return release.Status.Render.Revision == revision })
	app.Edit(func(release *core.Release) { release.Spec.Suspend = false })

	app.StartHookPod(preSync, "migrate")
	app.AwaitReason(core.ConditionApplied, core.ReasonWaitingForHook)
	assert.Equal(t, metav1.ConditionUnknown, app.AwaitReason(core.ConditionLifecycleSucceeded, core.ReasonRunning).Status)
	assert.Contains(t, app.MustKubectl("get", "release"), "Running:PreSync")
	assert.Equal(t, []string{"v1", "v1"}, []string{app.ConfigMapValue("config"), app.ConfigMapValue("old")})
	succeed(app, preSync, "migrate")

	app.StartHookPod(postSync, "smoke")
	assert.Equal(t, []string{"v2", ""}, []string{app.ConfigMapValue("config"), app.ConfigMapValue("old")})
	assert.Equal(t, metav1.ConditionFalse, app.AwaitReason(core.ConditionReady, core.ReasonWaitingForHook).Status)
	succeed(app, postSync, "smoke")
	release = app.AwaitReady(2)
	assert.Equal(t, "Completed:PostSync", lifecycleColumn(release))
	assert.Equal(t, metav1.ConditionTrue, app.AwaitReason(core.ConditionLifecycleSucceeded, core.ReasonAllSucceeded).Status)
	assert.Contains(t, managersOfField(t, release, `k:{\"type\":\"LifecycleSucceeded\"}`), "convoy-release")
	assert.Equal(t, []string{"convoy-hook-executor"}, managersOfField(t, release, `"f:hookVerdict"`))

	app.Delete()
	app.StartHookPod(preDelete, "backup")
	assert.Equal(t, "Running:PreDelete", lifecycleColumn(app.Release()))
	assert.Equal(t, "v2", app.ConfigMapValue("config"))
	app.FinishHookPod(preDelete, "backup", 0)
	app.StartHookPod(postDelete, "drop")
	assert.Empty(t, app.ConfigMapValue("config"))
	app.FinishHookPod(postDelete, "drop", 0)
	app.AwaitDeleted()
	assert.Equal(t, counts{"migrate": 1, "smoke": 1, "backup": 1, "drop": 1}, app.Workloads())
}

func managersOfField(t *testing.T, release *core.Release, field string) []string {
	var managers []string
	for _, entry := range release.ManagedFields {
		fields, err := entry.FieldsV1.MarshalJSON()
		require.NoError(t, err)
		if strings.Contains(string(fields), field) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

func TestAFailedWaveOpensSyncFailedOnceAndARetryRunsNoHookAgain(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/late.yaml": harness.ConfigMap("late", "v1", `convoy.kumodo.io/sync-wave: "1"`)})
	release := app.NewRelease(hooks{
		PreSync:    list{pod("migrate")},
		SyncFailed: list{pod("alert", script("{{ .sync.failure.stage }}: {{ .sync.failure.message }}"))},
	})
	release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: 10 * time.Millisecond}, Max: &metav1.Duration{Duration: 200 * time.Millisecond}}
	app.Create(release)

	// Create the immutable ConfigMap after the dry run has passed, so that the wave fails.
	app.StartHookPod(preSync, "migrate")
	immutable := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "late"}, Immutable: new(true)}
	app.Create(immutable)
	succeed(app, preSync, "migrate")

	alert := app.StartHookPod(syncFailed, "alert")
	assert.Regexp(t, `^Apply: ConfigMap .*/late: .*immutable`, alert.Spec.Containers[0].Command[2])
	assert.EqualValues(t, 1, app.AwaitExecutor().Status.LastAttempted.Failure.Count, "the sync is not retried while the hook runs")
	succeed(app, syncFailed, "alert")
	app.Await("several retries", func(release *core.Release) bool { return release.Status.LastAttempted.Failure.Count > 3 })

	require.NoError(t, app.Client.Delete(t.Context(), immutable))
	app.AwaitReady(1)
	assert.Equal(t, counts{"migrate": 1, "alert": 1}, app.Workloads())
}

func TestRunAfterHealthyWaitsForTheVersionThatThisSyncApplied(t *testing.T) {
	app := newApp(t)
	deployment := func(image string, replicas int) harness.Files {
		return harness.Files{"app/web.yaml": fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: %s}]}}}}`, replicas, image)}
	}
	app.Commit(deployment("one", 0))
	app.Create(app.NewRelease(hooks{PostSync: list{pod("smoke", func(hook *core.LifecycleHookSpec) { hook.RunAfter = core.RunAfterHealthy })}}))
	succeed(app, postSync, "smoke")
	app.AwaitReady(1)

	// The sandbox has no node, so the Deployment's Pod never becomes ready.
	app.Commit(deployment("two", 1))
	app.Await("the postSync phase of sync 2 to open", func(release *core.Release) bool {
		return release.Status.HookPhase != nil && *release.Status.HookPhase == core.OpenPhase{Sync: 2, Phase: postSync}
	})
	app.AwaitExecutor()
	assert.Equal(t, counts{"smoke": 1}, app.Workloads())

	// A new render starts the next sync at once, without waiting for the Deployment.
	app.Commit(deployment("three", 0))
	awaitAttempt(app, postSync, "smoke", 3, 1)
}

func TestTheSyncContinuesAfterAFailedHookByDefault(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("optional"), pod("next", weight(1))}})
	run := fail(app, preSync, "optional")
	assert.Equal(t, core.FailureContinue, run.FollowUpAction)
	assert.Equal(t, "container main exited with code 3", run.Message)
	succeed(app, preSync, "next")

	release := app.AwaitReady(1)
	assert.Equal(t, "Failed:PreSync", lifecycleColumn(release))
	assert.Equal(t, metav1.ConditionFalse, app.AwaitReason(core.ConditionLifecycleSucceeded, core.ReasonHookFailed).Status)
	assert.True(t, app.Exists(run.ResourceName, &batchv1.Job{}), "cleanup is Never by default")
}

func TestAFailedGateBlocksHigherWeightsAndTheWavesWithoutOpeningSyncFailed(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("migrate", gate), pod("later", weight(5))}, SyncFailed: list{pod("alert")}})
	assert.Equal(t, core.FailureFail, fail(app, preSync, "migrate").FollowUpAction)
	assert.Contains(t, app.AwaitReason(core.ConditionApplied, core.ReasonHookFailed).Message, `preSync hook "migrate" failed`)
	app.AwaitReason(core.ConditionStalled, core.ReasonHookFailed)
	app.AwaitEvent("HookFailed", "exited with code 3")

	release := app.AwaitExecutor()
	assert.Zero(t, release.Status.LastAttempted.Failure.Count, "a failed hook is not retried automatically")
	assert.Equal(t, counts{"migrate": 1}, app.Workloads())
	assert.Empty(t, app.ConfigMapValue("config"))
}

func TestAFailedPreDeleteGateKeepsTheObjects(t *testing.T) {
	app := deploy(t, hooks{PreDelete: list{pod("backup", gate)}})
	app.AwaitReady(1)
	app.Delete()
	fail(app, preDelete, "backup")
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)
	assert.Equal(t, "Failed:PreDelete", lifecycleColumn(app.AwaitExecutor()))
	assert.Equal(t, "v1", app.ConfigMapValue("config"))

	app.EditHooks(func(all *hooks) { all.PreDelete[0].OnFailure = core.FailureContinue })
	app.AwaitDeleted()
	assert.Empty(t, app.ConfigMapValue("config"))
}

func TestKeepWorkloadsStillRunsTheDeleteHooks(t *testing.T) {
	app := deploy(t, hooks{PreDelete: list{pod("backup")}, PostDelete: list{pod("notify", cleanup(core.CleanupOnSuccess))}})
	app.Edit(func(release *core.Release) { release.Spec.DeletionPolicy.KeepWorkloads = true })
	app.AwaitReady(1)
	app.Delete()
	app.FinishHookPod(preDelete, "backup", 0)
	notify := app.FinishHookPod(postDelete, "notify", 0)
	app.AwaitDeleted()
	assert.Equal(t, "v1", app.ConfigMapValue("config"))
	assert.False(t, app.Exists(notify.Name, &corev1.Pod{}), "the Pod is cleaned up before the Release is deleted")
}
