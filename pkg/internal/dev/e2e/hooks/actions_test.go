package hooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func hookRunsByAttempt(app *harness.App) map[int32]core.HookRunSpec {
	var runs core.HookRunList
	require.NoError(app.T, app.Client.List(app.T.Context(), &runs, client.InNamespace(app.Namespace)))
	byAttempt := map[int32]core.HookRunSpec{}
	for _, run := range runs.Items {
		byAttempt[run.Spec.Run.Attempt] = run.Spec
	}
	return byAttempt
}

func TestARetryStartsANewAttemptAndAnOutdatedRequestIsRejected(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("migrate", gate, cleanup(core.CleanupOnCompletion))}})
	running := app.AwaitState(preSync, "migrate", core.HookRunning)
	require.ErrorContains(t, app.RequestHookAction(core.ActionRetry, running.Reference()), "is still running")
	first := fail(app, preSync, "migrate")
	require.NoError(t, app.RequestHookAction(core.ActionRetry, first.Reference()))

	second := awaitAttempt(app, preSync, "migrate", 1, 2)
	late := app.RequestHookAction(core.ActionRetry, first.Reference())
	assert.True(t, apierrors.IsConflict(late), late)
	succeed(app, preSync, "migrate")
	app.AwaitReady(1)
	require.ErrorContains(t, app.RequestHookAction(core.ActionSkip, second.Reference()), "has already succeeded")

	stored := hookRunsByAttempt(app)
	assert.Equal(t, []any{core.HookFailed, int32(3), core.HookSucceeded, int32(0)}, []any{stored[1].State, *stored[1].ExitCode, stored[2].State, *stored[2].ExitCode})
	assert.Equal(t, []any{core.ActionRetry, "for a test"}, []any{stored[2].Request.Action, stored[2].Request.Reason})

	commit(app, "v2")
	awaitAttempt(app, preSync, "migrate", 2, 1)
	require.ErrorContains(t, app.RequestHookAction(core.ActionSkip, second.Reference()), "the current sync is 2")
}

func TestASkipStopsARunningHook(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate)}})
	running := app.StartHookPod(preSync, "migrate")
	require.NoError(t, app.RequestHookAction(core.ActionSkip, app.AwaitState(preSync, "migrate", core.HookRunning).Reference()))
	release := app.AwaitReady(1)
	assert.Equal(t, core.HookSkipped, release.Status.Lifecycle.PreSync[0].State)
	assert.Equal(t, core.ReasonAllSucceeded, harness.Condition(release, core.ConditionLifecycleSucceeded).Reason)
	assert.Equal(t, core.HookSkipped, hookRunsByAttempt(app)[1].State)
	app.Eventually("the hook's Pod to be deleted", func() bool { return !app.Exists(running.Name, &corev1.Pod{}) })
}

func TestAHookThatHasNotStartedCanBeSkipped(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("first"), pod("second", weight(1))}})
	app.StartHookPod(preSync, "first")
	require.NoError(t, app.RequestHookAction(core.ActionSkip, core.RunReference{HookReference: core.HookReference{Phase: preSync, Name: "second"}, Sync: 1}))
	app.AwaitState(preSync, "second", core.HookSkipped)
	succeed(app, preSync, "first")
	app.AwaitReady(1)
	assert.Equal(t, counts{"first": 1}, app.Workloads())
}

func TestTheLastTenHookRunsAreKeptEvenAfterTheReleaseIsDeleted(t *testing.T) {
	app := newApp(t)
	release := app.NewRelease(hooks{PostSync: list{pod("smoke")}})
	// Retrying a hook must also work without automatic syncing.
	release.Spec.SyncPolicy.Automatic = false
	app.Create(release)
	app.Sync()
	for attempt := int32(1); attempt <= 12; attempt++ {
		awaitAttempt(app, postSync, "smoke", 1, attempt)
		run := succeed(app, postSync, "smoke")
		app.AwaitReady(1)
		if attempt < 12 {
			require.NoError(t, app.RequestHookAction(core.ActionRetry, run.Reference()))
		}
	}
	app.Delete()
	app.AwaitDeleted()
	app.Eventually("the oldest HookRuns to be deleted", func() bool { return len(hookRunsByAttempt(app)) == 10 })
	assert.Contains(t, hookRunsByAttempt(app), int32(3))
	assert.Contains(t, hookRunsByAttempt(app), int32(12))
}
