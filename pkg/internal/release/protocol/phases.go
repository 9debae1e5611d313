// Package protocol interprets a Release's status: which sync is current, which hook phase is open, and whether the hooks let the
// sync go on. The API server, the syncer, the executor and the kubectl plugin all use it, so that they read a Release in the same way.
package protocol

import (
	"iter"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Phases lists the hook phases of a sync and a deletion, in the order in which they can occur.
var Phases = []core.HookPhase{
	core.PhasePreSync, core.PhaseSyncFailed, core.PhasePostSync, core.PhasePreDelete, core.PhasePostDelete,
}

// RunPhases lists the phases that a run can have.
var RunPhases = append(slices.Clip(Phases), core.PhaseTest)

// FieldName returns the name of the phase's field in a Release, such as preSync.
func FieldName(phase core.HookPhase) string {
	return strings.ToLower(string(phase[:1])) + string(phase[1:])
}

// IsDeletionPhase reports whether a phase belongs to the Release's deletion, and not to a sync.
func IsDeletionPhase(phase core.HookPhase) bool {
	return phase == core.PhasePreDelete || phase == core.PhasePostDelete
}

// Hooks returns the hooks that the lifecycle defines for a phase.
func Hooks(lifecycle *core.ReleaseLifecycle, phase core.HookPhase) []core.LifecycleHookSpec {
	return [...][]core.LifecycleHookSpec{
		lifecycle.PreSync, lifecycle.SyncFailed, lifecycle.PostSync, lifecycle.PreDelete, lifecycle.PostDelete, nil,
	}[slices.Index(RunPhases, phase)]
}

// HooksOf returns the lifecycle's hooks that a sync runs in a phase. An automatic rollback runs none of them.
func HooksOf(release *core.Release, sync core.SyncSummary, phase core.HookPhase) []core.LifecycleHookSpec {
	if !RunsHooks(sync, phase) || sync.RollbackCause != "" && !IsDeletionPhase(phase) {
		return nil
	}
	return Hooks(&release.Lifecycle, phase)
}

// RunsHooks reports whether any hooks run in a phase. None run in the phases of a sync that was requested without hooks.
func RunsHooks(sync core.SyncSummary, phase core.HookPhase) bool {
	return IsDeletionPhase(phase) || !SkipsHooks(sync.Overrides)
}

// RunsChartHooks is RunsHooks for the hooks of a chart. These also do not run in a deletion that keeps the objects: a chart's
// delete hooks are written for an uninstall, and would remove the data or the finalizers of an application that keeps running.
func RunsChartHooks(release *core.Release, sync core.SyncSummary, phase core.HookPhase) bool {
	return RunsHooks(sync, phase) && (!IsDeletionPhase(phase) || !KeepsObjects(release))
}

// Entries returns the list in the status that contains the runs of a phase.
func Entries(status *core.LifecycleStatus, phase core.HookPhase) *[]core.LifecycleHookStatus {
	return [...]*[]core.LifecycleHookStatus{
		&status.PreSync, &status.SyncFailed, &status.PostSync, &status.PreDelete, &status.PostDelete, &status.Test,
	}[slices.Index(RunPhases, phase)]
}

// Run is one attempt of a hook: an entry of status.lifecycle, with its phase.
type Run struct {
	Phase core.HookPhase
	*core.LifecycleHookStatus
}

// Hook names the run's hook.
func (r Run) Hook() core.HookReference {
	return core.HookReference{Phase: r.Phase, Name: r.Name}
}

// Reference names the run.
func (r Run) Reference() core.RunReference {
	return core.RunReference{HookReference: r.Hook(), Sync: r.Sync, Attempt: r.Attempt}
}

// Finished reports whether the run's result is stored.
func (r Run) Finished() bool {
	return r.State != core.HookRunning
}

// Failed reports whether the run failed or timed out.
func (r Run) Failed() bool {
	return r.State == core.HookFailed || r.State == core.HookTimedOut
}

// Blocks reports whether the run has failed and its hook has onFailure: Fail.
func (r Run) Blocks() bool {
	return r.Failed() && r.FollowUpAction == core.FailureFail
}

// RetryRequested reports whether a user has asked to retry this run, and the next attempt has not begun yet.
func (r Run) RetryRequested() bool {
	return r.Request != nil && r.Request.Action == core.ActionRetry && r.Request.Run.Attempt == r.Attempt
}

// Workload returns a reference to the run's Job, Pod or other object.
func (r Run) Workload() manifest.Ref {
	return manifest.Ref{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.ResourceNamespace, Name: r.ResourceName}
}

// Account returns the account under which the run's workload exists. It is zero for a run in the target cluster.
func (r Run) Account() core.RunAs {
	return ptr.Deref(r.RunAs, core.RunAs{})
}

// Runs yields every run in the status. The runs of the previous sync stay there until the executor has cleaned up after them.
func Runs(release *core.Release) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for _, phase := range RunPhases {
			entries := *Entries(&release.Status.Lifecycle, phase)
			for i := range entries {
				if !yield(Run{phase, &entries[i]}) {
					return
				}
			}
		}
	}
}

// CurrentRuns returns the runs of the current sync, in the order of their phases.
func CurrentRuns(release *core.Release) []Run {
	return slices.DeleteFunc(slices.Collect(Runs(release)), func(run Run) bool {
		return run.Sync != CurrentSync(release).Number
	})
}

// FindRun returns a hook's run in the current sync.
func FindRun(release *core.Release, hook core.HookReference) (Run, bool) {
	for _, run := range CurrentRuns(release) {
		if run.Hook() == hook {
			return run, true
		}
	}
	return Run{}, false
}

// HasHooks reports whether the lifecycle, the render or a policy has a hook for any of the phases.
func HasHooks(release *core.Release, phases ...core.HookPhase) bool {
	return slices.ContainsFunc(phases, func(phase core.HookPhase) bool {
		sync := CurrentSync(release)
		return len(HooksOf(release, sync, phase)) > 0 || HasChartHooks(release, phase) || len(PolicyHooks(release, sync, phase)) > 0
	})
}

// HasChartHooks reports whether the render has a hook for the phase.
func HasChartHooks(release *core.Release, phase core.HookPhase) bool {
	rendered := CurrentSync(release)
	if IsDeletionPhase(phase) {
		rendered = DeployedSync(release)
	}
	return RunsChartHooks(release, rendered, phase) && slices.Contains(rendered.ChartHookPhases, phase)
}
