package hooks

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestAPollOrACommitThatDoesNotChangeTheRenderRunsNoHook(t *testing.T) {
	app := newApp(t)
	release := app.NewRelease(hooks{PreSync: list{pod("migrate", cleanup(core.CleanupOnSuccess))}})
	release.Spec.SyncPolicy.Interval = &metav1.Duration{Duration: time.Second}
	app.Create(release)
	succeed(app, preSync, "migrate")
	app.AwaitReady(1)

	for _, files := range []harness.Files{{"README": "unrelated"}, {"app/config.yaml": "# A comment.\n" + harness.ConfigMap("config", "v1")}} {
		revision := app.CommitWithoutPoll(files)
		app.Await("a poll to find the commit", func(release *core.Release) bool { return release.Status.Render.Revision == revision })
	}
	app.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Prune.IncludeCRDs = true })
	app.AwaitExecutor()
	app.AwaitReady(1)
	assert.Equal(t, counts{"migrate": 1}, app.Workloads())
}

// This test is not parallel, because it kills both controllers.
func TestARestartNeitherRunsAHookAgainNorResetsItsTimeout(t *testing.T) {
	app := newSerialApp(t)
	app.Create(app.NewRelease(hooks{PreSync: list{job("migrate", cleanup(core.CleanupOnSuccess))}, PostSync: list{pod("smoke")}}))
	succeed(app, preSync, "migrate")
	app.StartHookPod(postSync, "smoke")
	before := app.AwaitState(postSync, "smoke", core.HookRunning)

	for _, program := range []string{"convoy-hook-executor", "convoy-controller-manager"} {
		require.NoError(t, sandbox.Signal(program, syscall.SIGKILL))
	}
	app.AwaitExecutor()
	app.EditHooks(func(all *hooks) { all.PostSync[0].Timeout = &metav1.Duration{Duration: time.Second} })
	assert.Equal(t, before.StartedAt, app.AwaitState(postSync, "smoke", core.HookTimedOut).StartedAt)
	app.AwaitReady(1)
	assert.Equal(t, counts{"migrate": 1, "smoke": 1}, app.Workloads())
}

func TestEachNewRenderAndEachRequestRunsEveryHook(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("migrate")}, PostSync: list{pod("smoke")}})
	var runs []protocol.Run
	for i, trigger := range []func(){func() {}, func() { commit(app, "v2") }, func() { commit(app, "v1") }, app.Sync} {
		trigger()
		runs = append(runs, awaitAttempt(app, preSync, "migrate", int64(i+1), 1))
		succeed(app, preSync, "migrate")
		succeed(app, postSync, "smoke")
		app.AwaitReady(int64(i + 1))
	}
	assert.Equal(t, counts{"migrate": 4, "smoke": 4}, app.Workloads())
	assert.Equal(t, runs[0].RenderRef, runs[2].RenderRef)
	assert.NotEqual(t, runs[0].RenderRef, runs[1].RenderRef)
}

func TestAHookAddedToAFinishedPhaseRunsAfterTheWavesAndBlocksOnlyTheNextSync(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{
		"app/pod.yaml":  "{apiVersion: v1, kind: Pod, metadata: {name: slow}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}",
		"app/late.yaml": harness.ConfigMap("late", "v1", `convoy.kumodo.io/sync-wave: "1"`, "convoy.kumodo.io/sync-strategy: waitForHealthy"),
	})
	app.Create(app.NewRelease(hooks{PostSync: list{pod("smoke")}}))
	app.AwaitReason(core.ConditionApplied, core.ReasonWaitingForWave)
	edited := app.EditHooks(func(all *hooks) { all.PreSync, all.PreDelete = list{pod("added", gate)}, list{pod("backup")} })
	app.AwaitExecutor()
	assert.Empty(t, app.Workloads())

	var slow corev1.Pod
	require.True(t, app.Exists("slow", &slow))
	app.SetPodStatus(&slow, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
	app.StartHookPod(preSync, "added")
	succeed(app, postSync, "smoke")
	app.Await("the sync to succeed", func(release *core.Release) bool { return release.Status.LastSuccessful != nil })

	commit(app, "v2")
	assert.Contains(t, app.AwaitReason(core.ConditionApplied, core.ReasonWaitingForHook).Message, `sync 2 is waiting because preSync hook "added" is running`)
	app.FinishHookPod(preSync, "added", 0)
	awaitAttempt(app, preSync, "added", 2, 1)
	assert.Equal(t, counts{"added": 2, "smoke": 1}, app.Workloads())
	assert.EqualValues(t, 1, edited.Generation)
}

func TestWithManualSyncingEditingAHookStartsNoSync(t *testing.T) {
	app := newApp(t)
	release := app.NewRelease(hooks{})
	release.Spec.SyncPolicy.Automatic = false
	app.Create(release)
	app.AwaitReason(core.ConditionApplied, core.ReasonWaitingForSync)
	app.EditHooks(func(all *hooks) { all.PreSync = list{pod("migrate")} })
	assert.Nil(t, app.AwaitExecutor().Status.LastAttempted)

	app.Sync()
	succeed(app, preSync, "migrate")
	app.AwaitReady(1)
	assert.Equal(t, counts{"migrate": 1}, app.Workloads())
}

func TestAHookRunsWhenALabelMakesItsIfExpressionTrue(t *testing.T) {
	app := deploy(t, hooks{PostSync: list{pod("seed", when(`"seed" in release.labels`))}})
	assert.Empty(t, app.AwaitReady(1).Status.Lifecycle)
	app.MustKubectl("label", "release", app.Name, "seed=yes")
	succeed(app, postSync, "seed")
	assert.Equal(t, counts{"seed": 1}, app.Workloads())
}

func TestEditingTheTemplateOfAFailedHookStartsANewAttempt(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("migrate", gate)}})
	fail(app, preSync, "migrate")
	app.EditHooks(func(all *hooks) { all.PreSync = list{pod("migrate", gate, script("fixed"))} })
	awaitAttempt(app, preSync, "migrate", 1, 2)
	assert.Equal(t, "fixed", app.FinishHookPod(preSync, "migrate", 0).Spec.Containers[0].Command[2])
	app.AwaitReady(1)
	assert.Equal(t, counts{"migrate": 2}, app.Workloads())
}

func TestChangingHooksAndSpecInOneWriteRunsNothingForTheOldRender(t *testing.T) {
	app := deploy(t, hooks{})
	app.Commit(harness.Files{"next/config.yaml": harness.ConfigMap("config", "v2")})
	app.AwaitReady(1)
	app.Edit(func(release *core.Release) {
		release.Lifecycle.PreSync = list{pod("migrate")}
		release.Spec.Content.Manifests.Paths = []string{"next"}
	})
	assert.EqualValues(t, 2, succeed(app, preSync, "migrate").Sync)
	app.AwaitReady(2)
	assert.Equal(t, counts{"migrate": 1}, app.Workloads())
}

func TestARemovedHookFinishesItsRunBeforeItsStatusEntryIsRemoved(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("migrate", gate)}})
	app.StartHookPod(preSync, "migrate")
	app.EditHooks(func(all *hooks) { all.PreSync = nil })
	assert.Equal(t, core.HookRunning, app.AwaitExecutor().Status.Lifecycle.PreSync[0].State)
	assert.Empty(t, app.ConfigMapValue("config"))

	app.FinishHookPod(preSync, "migrate", 3)
	app.AwaitReady(1)
	assert.Empty(t, app.AwaitExecutor().Status.Lifecycle)

	app.EditHooks(func(all *hooks) { all.PreSync = list{pod("migrate")} })
	awaitAttempt(app, preSync, "migrate", 1, 2)
}

func TestANewRenderOrADeletionWaitsForStartedRunsAndWithdrawsTheOthers(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*harness.App) core.HookPhase{
		"a new render": func(app *harness.App) core.HookPhase { commit(app, "v2"); return preSync },
		"a deletion":   func(app *harness.App) core.HookPhase { app.Delete(); return preDelete },
	} {
		t.Run(name, func(t *testing.T) {
			next := pod("next", when("sync.number == 2"))
			app := deploy(t, hooks{PreSync: list{pod("started"), job("waiting"), next}, PreDelete: list{pod("next")}})
			app.StartHookPod(preSync, "started")
			waiting := app.AwaitPod(preSync, "waiting")

			phase := interrupt(app)
			app.AwaitEvent("HookWithdrawn", `"waiting"`)
			assert.False(t, app.Exists(waiting.Name, &corev1.Pod{}))
			assert.EqualValues(t, 1, app.AwaitExecutor().Status.LastAttempted.Number)
			assert.Equal(t, counts{"started": 1, "waiting": 1}, app.Workloads())

			app.FinishHookPod(preSync, "started", 0)
			app.AwaitPod(phase, "next")
			assert.Empty(t, app.ConfigMapValue("config"), "the first render is never applied")
		})
	}
}

func TestANewRenderReplacesASyncThatIsInBackoffOrBlockedByAGate(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/bad.yaml": harness.ConfigMap("Not_A_Name", "v1")})
	release := app.NewRelease(hooks{PreSync: list{pod("migrate", gate)}})
	release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: time.Hour}, Max: &metav1.Duration{Duration: time.Hour}}
	app.Create(release)
	app.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed)

	app.Commit(harness.Files{"app/bad.yaml": ""})
	assert.EqualValues(t, 2, fail(app, preSync, "migrate").Sync)
	commit(app, "v3")
	awaitAttempt(app, preSync, "migrate", 3, 1)
	succeed(app, preSync, "migrate")
	assert.Equal(t, core.SyncInstall, app.AwaitReady(3).Status.LastSuccessful.Kind)
}
