// Package hooks tests the lifecycle hooks on a sandbox with no node, where each test plays the kubelet.
package hooks

import (
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	preSync    = core.PhasePreSync
	postSync   = core.PhasePostSync
	syncFailed = core.PhaseSyncFailed
	preDelete  = core.PhasePreDelete
	postDelete = core.PhasePostDelete
)

type (
	hooks  = core.ReleaseLifecycle
	list   = []core.LifecycleHookSpec
	counts = map[string]int
	option = func(*core.LifecycleHookSpec)
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	// Without Leases, a controller that is killed is back at once, and a busy machine makes none exit.
	harness.Main(m, &sandbox, "--node=none", "--arg=convoy-controller-manager=--leader-elect=false", "--arg=convoy-hook-executor=--leader-elect=false")
}

// newApp returns an App whose repository holds the ConfigMap config, with the value v1.
func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return newSerialApp(t)
}

func newSerialApp(t *testing.T) *harness.App {
	app := sandbox.NewApp(t)
	commit(app, "v1")
	return app
}

// deploy also creates the Release.
func deploy(t *testing.T, all hooks) *harness.App {
	app := newApp(t)
	app.Create(app.NewRelease(all))
	return app
}

func commit(app *harness.App, value string) {
	app.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", value)})
}

func pod(name string, options ...option) core.LifecycleHookSpec {
	return with(harness.Pod(name, "true"), options)
}

func job(name string, options ...option) core.LifecycleHookSpec {
	return with(harness.Job(name, "true"), options)
}

func with(hook core.LifecycleHookSpec, options []option) core.LifecycleHookSpec {
	for _, option := range options {
		option(&hook)
	}
	return hook
}

func gate(hook *core.LifecycleHookSpec) { hook.OnFailure = core.FailureFail }

func weight(weight int32) option {
	return func(hook *core.LifecycleHookSpec) { hook.Weight = weight }
}

func when(expression string) option {
	return func(hook *core.LifecycleHookSpec) { hook.If = expression }
}

func cleanup(policy core.CleanupPolicy) option {
	return func(hook *core.LifecycleHookSpec) { hook.Cleanup = policy }
}

// script replaces the script of a Pod hook.
func script(text string) option {
	return func(hook *core.LifecycleHookSpec) { hook.PodTemplate.Spec.Containers[0].Command[2] = text }
}

func succeed(app *harness.App, phase core.HookPhase, name string) protocol.Run {
	app.T.Helper()
	app.Exit(phase, name, 0)
	return app.AwaitState(phase, name, core.HookSucceeded)
}

func fail(app *harness.App, phase core.HookPhase, name string) protocol.Run {
	app.T.Helper()
	app.Exit(phase, name, 3)
	return app.AwaitState(phase, name, core.HookFailed)
}

func awaitAttempt(app *harness.App, phase core.HookPhase, name string, sync int64, attempt int32) protocol.Run {
	app.T.Helper()
	return app.AwaitRun(phase, name, "to have its next run", func(run protocol.Run) bool {
		return run.Sync == sync && run.Attempt == attempt && run.ResourceUID != ""
	})
}

func column(release *core.Release) string {
	return protocol.Summarize(release).Column()
}
