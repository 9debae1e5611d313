package cli

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// lifecycleEdit tracks the hook runs that result from one update of a Release's lifecycle.
type lifecycleEdit struct {
	// updated is the Release that the API server returned for the update.
	updated *core.Release
	// affected contains the hooks that the update added or changed. If the update changed or removed a failed blocking hook,
	// affected also contains the pending hooks of the same phase, because the update may have unblocked them.
	affected sets.Set[core.HookReference]
	// finishedBefore contains the runs that had already finished before the update.
	finishedBefore sets.Set[core.RunReference]
	// latestRuns contains the latest run of each affected hook. The runs are copied here because the next sync removes them from
	// the status.
	latestRuns map[core.HookReference]protocol.Run
}

func newLifecycleEdit(old *core.ReleaseLifecycle, updated *core.Release) *lifecycleEdit {
	e := &lifecycleEdit{
		updated: updated, affected: sets.New[core.HookReference](), finishedBefore: sets.New[core.RunReference](),
		latestRuns: map[core.HookReference]protocol.Run{},
	}
	for _, phase := range protocol.Phases {
		for _, spec := range protocol.Hooks(&updated.Lifecycle, phase) {
			ref := core.HookReference{Phase: phase, Name: spec.Name}
			if !equality.Semantic.DeepEqual(hookplan.SpecOf(old, ref), &spec) {
				e.affected.Insert(ref)
			}
		}
	}
	for run := range protocol.Runs(updated) {
		if run.Finished() {
			e.finishedBefore.Insert(run.Reference())
		}
		if run.Blocks() && !equality.Semantic.DeepEqual(hookplan.SpecOf(old, run.Hook()), hookplan.SpecOf(&updated.Lifecycle, run.Hook())) {
			for _, pending := range timeline.PendingHooks(updated) {
				if pending.Phase == run.Phase {
					e.affected.Insert(pending)
				}
			}
		}
	}
	return e
}

// runs returns the runs of the affected hooks, except for the runs that had finished before the update.
func (e *lifecycleEdit) runs(release *core.Release) []protocol.Run {
	return slices.DeleteFunc(slices.Collect(protocol.Runs(release)), func(run protocol.Run) bool {
		return !e.affected.Has(run.Hook()) || e.finishedBefore.Has(run.Reference())
	})
}

// check waits until the executor has seen the update, and until every affected hook that can run now has finished.
func (e *lifecycleEdit) check(release *core.Release) waitState {
	runs := e.runs(release)
	for _, run := range runs {
		e.latestRuns[run.Hook()] = run
	}
	requestedAt := release.Annotations[core.AnnotationReconcileRequestedAt]
	if protocol.Verdict(release) == nil && (!timeline.ExecutorIsCurrent(release) || requestedAt != release.Status.LastHandledReconcileAt) {
		return waitingFor("convoy-hook-executor to see the change")
	}
	for _, run := range runs {
		if !run.Finished() {
			return waitingFor("%s", timeline.DescribeWait(run))
		}
	}
	for _, pending := range timeline.PendingHooks(release) {
		if e.affected.Has(pending) && whyNotStarting(release, pending) == "" {
			return waitingFor("%s to start", protocol.Describe(pending))
		}
	}
	return e.result(release)
}

func (e *lifecycleEdit) result(release *core.Release) waitState {
	var failures []error
	for _, run := range slices.SortedFunc(maps.Values(e.latestRuns), compareByStartOrder) {
		switch {
		case run.Failed():
			failures = append(failures, errors.New(protocol.DescribeRuns(run)))
		case !run.Finished() && run.Sync != protocol.CurrentSync(release).Number:
			failures = append(failures, missedResultError(release, run.Reference()))
		}
	}
	return waitState{failure: errors.Join(failures...)}
}

func compareByStartOrder(a, b protocol.Run) int {
	return cmp.Or(timeline.ComparePhases(a.Phase, b.Phase), cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
}

// whyNotStarting returns the reason why a pending hook cannot start now, as a phrase that follows the name of the hook. It
// returns an empty string if the hook is about to start.
func whyNotStarting(release *core.Release, ref core.HookReference) string {
	switch {
	case !protocol.IsOpen(release, ref.Phase) && !protocol.IsPassed(release, ref.Phase):
		return "will not start until its phase begins"
	case protocol.IsDeletionPhase(ref.Phase):
	case release.Spec.Suspend:
		return "will not start while the Release is suspended"
	case protocol.Paused(release) && !isRendering(release):
		return "will not start until the next sync"
	}
	// spec is nil for a hook that comes from the render. The Release does not contain the weight of such a hook, so assume that
	// any blocking run of the phase blocks the hook.
	spec := protocol.SpecOf(release, ref)
	if spec != nil && !spec.Gate && ref.Phase == core.PhasePreSync && release.Status.LastAttempted.Stage == core.StageGates {
		return "will not start until the gates have passed"
	}
	for _, run := range protocol.CurrentRuns(release) {
		if run.Phase == ref.Phase && stillBlocks(release, run) && (spec == nil || run.Weight < spec.Weight) {
			return "is blocked because " + protocol.DescribeRuns(run)
		}
	}
	return ""
}

// isRendering reports whether the latest spec has not been rendered yet. Until then, it is not known whether the change to the
// spec causes a new sync.
func isRendering(release *core.Release) bool {
	return release.Status.ObservedGeneration != release.Generation ||
		release.Status.Render != nil && release.Status.Render.ObservedGeneration != release.Generation
}

// stillBlocks reports whether a failed run blocks the hooks after it and is not about to be retried.
func stillBlocks(release *core.Release, run protocol.Run) bool {
	return run.Blocks() && !slices.Contains(timeline.PendingHooks(release), run.Hook())
}

// notRunMessages returns a message for each affected or previously failed hook that did not run, and any warning from the
// executor. The messages are printed after the wait, so that the user does not assume that every hook ran and succeeded.
func (e *lifecycleEdit) notRunMessages(release *core.Release) []string {
	var messages []string
	for _, phase := range protocol.Phases {
		for _, spec := range protocol.Hooks(&release.Lifecycle, phase) {
			ref := core.HookReference{Phase: phase, Name: spec.Name}
			_, ran := e.latestRuns[ref]
			switch run, found := protocol.FindRun(release, ref); {
			case ran:
			case e.affected.Has(ref) && slices.Contains(timeline.PendingHooks(release), ref):
				messages = append(messages, protocol.Describe(ref)+" "+whyNotStarting(release, ref))
			case found && run.Finished() && (e.affected.Has(ref) || run.Failed()):
				messages = append(messages, "not run again: "+protocol.DescribeRuns(run))
			case e.affected.Has(ref):
				messages = append(messages, protocol.Describe(ref)+" does not need to run now")
			}
		}
	}
	if verdict := protocol.Verdict(release); verdict != nil && verdict.Message != "" {
		messages = append(messages, verdict.Message)
	}
	return messages
}
