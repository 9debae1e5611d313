// Package protocol reads what a Release says about its hooks and its sync. It is the protocol between the API server,
// the syncer, the executor and the command line, which all have to read a Release in the same way.
package protocol

import (
	"iter"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Phases are all the phases, in the order in which they can come.
var Phases = []core.HookPhase{
	core.PhasePreSync, core.PhaseSyncFailed, core.PhasePostSync, core.PhasePreDelete, core.PhasePostDelete,
}

// FieldName returns the phase as a Release spells it, such as preSync.
func FieldName(phase core.HookPhase) string {
	return strings.ToLower(string(phase[:1])) + string(phase[1:])
}

// OfDeletion tells the phases of a deletion from those of a sync.
func OfDeletion(phase core.HookPhase) bool {
	return phase == core.PhasePreDelete || phase == core.PhasePostDelete
}

// Hooks returns the hooks that the lifecycle defines for a phase.
func Hooks(lifecycle *core.ReleaseLifecycle, phase core.HookPhase) []core.LifecycleHookSpec {
	return [...][]core.LifecycleHookSpec{
		lifecycle.PreSync, lifecycle.SyncFailed, lifecycle.PostSync, lifecycle.PreDelete, lifecycle.PostDelete,
	}[slices.Index(Phases, phase)]
}

// HooksOf returns those of them that a sync runs.
func HooksOf(release *core.Release, sync core.SyncSummary, phase core.HookPhase) []core.LifecycleHookSpec {
	if !RunsHooks(sync, phase) || sync.RollbackCause != "" && !OfDeletion(phase) {
		return nil
	}
	return Hooks(&release.Lifecycle, phase)
}

// RunsHooks is false for the phases of a sync that was asked to run none.
func RunsHooks(sync core.SyncSummary, phase core.HookPhase) bool {
	return OfDeletion(phase) || !SkipsHooks(sync.Overrides)
}

// RunsChartHooks is also false for the phases of a deletion that leaves the objects. A chart's delete hooks are written for
// an uninstall, and would take the data or the finalizers from an application that goes on running.
func RunsChartHooks(release *core.Release, sync core.SyncSummary, phase core.HookPhase) bool {
	return RunsHooks(sync, phase) && (!OfDeletion(phase) || !KeepsObjects(release))
}

// Entries returns the list that holds the runs of a phase.
func Entries(status *core.LifecycleStatus, phase core.HookPhase) *[]core.LifecycleHookStatus {
	return [...]*[]core.LifecycleHookStatus{
		&status.PreSync, &status.SyncFailed, &status.PostSync, &status.PreDelete, &status.PostDelete,
	}[slices.Index(Phases, phase)]
}

// Run is an entry of the status, with its phase.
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

// Finished is true once the run's result is stored.
func (r Run) Finished() bool {
	return r.State != core.HookRunning
}

// Failed is true of a run that failed or timed out.
func (r Run) Failed() bool {
	return r.State == core.HookFailed || r.State == core.HookTimedOut
}

// Blocks is true of a failed run that holds back what comes after it.
func (r Run) Blocks() bool {
	return r.Failed() && r.FollowUpAction == core.FailureFail
}

// RetryAsked is true from a request to retry this run until the next attempt begins.
func (r Run) RetryAsked() bool {
	return r.Request != nil && r.Request.Action == core.ActionRetry && r.Request.Run.Attempt == r.Attempt
}

// Workload says where the run's workload is.
func (r Run) Workload() manifest.Ref {
	return manifest.Ref{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.ResourceNamespace, Name: r.ResourceName}
}

// Runs yields every entry. Those of the sync before stay until the executor has cleaned up after them.
func Runs(release *core.Release) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for _, phase := range Phases {
			entries := *Entries(&release.Status.Lifecycle, phase)
			for i := range entries {
				if !yield(Run{phase, &entries[i]}) {
					return
				}
			}
		}
	}
}

// CurrentRuns returns the entries of the current sync, in the order of their phases.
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

// HasHooks is true if the lifecycle or the render has a hook for any of the phases.
func HasHooks(release *core.Release, phases ...core.HookPhase) bool {
	return slices.ContainsFunc(phases, func(phase core.HookPhase) bool {
		return len(HooksOf(release, CurrentSync(release), phase)) > 0 || HasChartHooks(release, phase)
	})
}

// HasChartHooks is true if the render has a hook for the phase.
func HasChartHooks(release *core.Release, phase core.HookPhase) bool {
	rendered := CurrentSync(release)
	if OfDeletion(phase) {
		rendered = DeployedSync(release)
	}
	return RunsChartHooks(release, rendered, phase) && slices.Contains(rendered.ChartHookPhases, phase)
}
