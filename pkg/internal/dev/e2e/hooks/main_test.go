// Package hooks tests lifecycle hooks. The sandbox has no node, so each test sets the status of the Pods, as a kubelet would.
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
	// Without leader election, a killed controller resumes work at once, and no controller loses its Lease on a busy machine.
	harness.Main(m, &sandbox, "--node=none", "--arg=convoy-controller-manager=--leader-elect=false", "--arg=convoy-hook-executor=--leader-elect=false")
}

// newApp returns an App for a parallel test. Its repository contains the ConfigMap "config", with the value v1.
func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return newSerialApp(t)
}

func newSerialApp(t *testing.T) *harness.App {
	app := sandbox.NewApp(t)
	commit(app, "v1")
	return app
}

// deploy is like newApp, but it also creates a Release with the given hooks.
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
	app.FinishHookPod(phase, name, 0)
	return app.AwaitState(phase, name, core.HookSucceeded)
}

func fail(app *harness.App, phase core.HookPhase, name string) protocol.Run {
	app.T.Helper()
	app.FinishHookPod(phase, name, 3)
	return app.AwaitState(phase, name, core.HookFailed)
}

func awaitAttempt(app *harness.App, phase core.HookPhase, name string, sync int64, attempt int32) protocol.Run {
	app.T.Helper()
	return app.AwaitRun(phase, name, "to have a workload for the expected attempt", func(run protocol.Run) bool {
		return run.Sync == sync && run.Attempt == attempt && run.ResourceUID != ""
	})
}

func lifecycleColumn(release *core.Release) string {
	return protocol.Summarize(release).Column()
}
