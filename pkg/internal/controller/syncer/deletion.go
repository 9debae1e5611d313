package syncer

import (
	"cmp"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// advanceDeletion takes a deletion through each stage that has nothing left to do, and returns the next step.
func (s *state) advanceDeletion() step {
	status := &s.release.Status
	status.AwaitingApproval = nil
	if status.Deletion == nil {
		status.Deletion, status.HookPhase = &core.DeletionStatus{}, nil
	}
	if protocol.Restored(s.release) {
		return s.waitFor(core.ReasonSuspended, "the Release was restored from a snapshot, so its deletion waits until it is resumed")
	}
	if status.LastAttempted == nil && s.unavailable != "" {
		// It has applied nothing, and has no cluster to run a hook on.
		return step{verb: finalize}
	}
	s.noteTrouble()
	for deletion := status.Deletion; ; {
		switch deletion.Stage {
		case core.DeletionPreDelete:
			if !s.passes(core.PhasePreDelete) {
				return step{verb: wait}
			}
			deletion.Stage = core.DeletionDelete
		case core.DeletionDelete:
			if next, done := s.removeInventory(s.spared); !done {
				return next
			}
			deletion.Stage = core.DeletionPostDelete
		case core.DeletionPostDelete:
			if !s.passes(core.PhasePostDelete) {
				return step{verb: wait}
			}
			deletion.Stage = core.DeletionFinish
		case core.DeletionFinish:
			if next, done := s.removeInventory(nil); !done {
				return next
			}
			// Nobody would write the records once the Release is gone.
			if runs := protocol.Unrecorded(s.release); len(runs) > 0 {
				return s.waitFor(core.ReasonWaitingForHook, "the deletion waits, as "+protocol.DescribeRuns(runs...))
			}
			return step{verb: finalize}
		default:
			if running := s.stillRunning(); running != "" {
				return s.waitFor(core.ReasonWaitingForHook, "the deletion waits, as "+running)
			}
			// Before the hooks, which may do what cannot be undone.
			if next, confirmed := s.confirmDeletion(s.deletable(s.inventory(), core.CauseReleaseDeleted)); !confirmed {
				return next
			}
			deletion.Stage = core.DeletionPreDelete
		}
	}
}

// inventory returns what the Release's deletion is to take with it.
func (s *state) inventory() []manifest.Placed {
	if protocol.KeepsObjects(s.release) {
		return nil
	}
	return s.content.Inventory(protocol.Reached(s.release, core.StagePrepare))
}

func (s *state) removeInventory(spared []manifest.Object) (step, bool) {
	objects := slices.DeleteFunc(slices.Clone(s.inventory()), func(object manifest.Placed) bool {
		if s.isOwnNamespace(object.Ref) {
			// It holds the Release itself, so it is deleted last, and cannot be waited for.
			seen := s.live[object.Ref]
			return s.release.Status.Deletion.Stage != core.DeletionFinish || seen.Live != nil && seen.Deleting
		}
		return slices.ContainsFunc(spared, func(needed manifest.Object) bool { return needed.ID() == object.ID() })
	})
	if s.unavailable != "" && !protocol.KeepsObjects(s.release) {
		return s.waitFor(core.ReasonDeleting, s.unavailable), false
	}
	removals := s.deletable(objects, core.CauseReleaseDeleted)
	if next, confirmed := s.confirmDeletion(removals); !confirmed {
		return next, false
	}
	next, done := s.removeInOrder(removals, core.ReasonDeleting)
	if err := s.firstError(objects); err != nil && done {
		s.lookIn(retryPause)
		return s.waitFor(core.ReasonDeleting, err.Error()), false
	}
	return next, done
}

// confirmDeletion returns true once other Releases' needs are known and the removals are approved, and else the next step.
func (s *state) confirmDeletion(removals []removal) (step, bool) {
	if next, needed := s.checkOthersFirst(removals); needed {
		return next, false
	}
	if s.others.err != nil {
		s.recordDeletion(outcome{faults: []fault{{err: s.others.err}}})
		return step{verb: wait}, false
	}
	if len(s.others.behind) > 0 {
		return s.waitForOthers(core.ReasonDeleting, "the deletion"), false
	}
	// What the Release still renders is deleted all the same, or one broken Release would block the deletion of all its siblings.
	for _, object := range removals {
		if reason := s.mayHaveMoved(object.Ref); reason != "" && !s.content.Render.Holds(object.Ref) {
			s.lookIn(handoverRecheck)
			return s.waitFor(core.ReasonDeleting, reason), false
		}
	}
	return step{verb: wait}, s.isConfirmed(removals, s.release.Spec.DeletionPolicy.Confirm)
}

// noteTrouble looks for a sign that the cluster is out of reach.
func (s *state) noteTrouble() {
	s.trouble = s.unavailable
	refs := runningWorkloads(s.release)
	for _, object := range s.inventory() {
		if !s.isExcluded(object.Ref) {
			refs = append(refs, object.Ref)
		}
	}
	for _, ref := range refs {
		if err := s.live[ref].err; err != nil && target.IsUnreachable(err) {
			s.trouble = cmp.Or(s.trouble, err.Error())
		}
	}
}

func runningWorkloads(release *core.Release) []manifest.Ref {
	var refs []manifest.Ref
	for _, run := range protocol.Unfinished(release) {
		refs = append(refs, run.Workload())
	}
	return refs
}

// recordDeletion takes in what came of deleting objects.
func (s *state) recordDeletion(result outcome) {
	if len(result.faults) == 0 {
		return
	}
	s.waitFor(core.ReasonDeleting, describeFaults(result.faults))
	s.lookIn(retryPause)
	if slices.ContainsFunc(result.faults, func(fault fault) bool { return target.IsUnreachable(fault.err) }) {
		s.trouble = s.waiting.message
	}
}

// givesUp is true once the cluster has been out of reach for long enough, and nothing insists on it.
func (s *state) givesUp(after time.Duration) bool {
	deletion := s.release.Status.Deletion
	if s.trouble == "" {
		deletion.UnreachableSince = nil
		return false
	}
	deletion.UnreachableSince = cmp.Or(deletion.UnreachableSince, s.stamp())
	s.lookIn(retryPause)
	return s.hasLasted(deletion.UnreachableSince, after) && !s.release.Spec.DeletionPolicy.BlockOnClusterUnreachable && !s.awaitsPreDeleteGate()
}

// awaitsPreDeleteGate is true while a preDelete hook that says Fail has neither succeeded nor been skipped.
func (s *state) awaitsPreDeleteGate() bool {
	if stage := s.release.Status.Deletion.Stage; stage != "" && stage != core.DeletionPreDelete {
		return false
	}
	verdict := protocol.Verdict(s.release)
	if verdict == nil || verdict.Phase != core.PhasePreDelete {
		return protocol.HasChartHooks(s.release, core.PhasePreDelete) || slices.ContainsFunc(s.release.Lifecycle.PreDelete, saysFail)
	}
	isGate := func(hook core.HookReference) bool {
		specs := s.release.Lifecycle.PreDelete
		i := slices.IndexFunc(specs, func(spec core.LifecycleHookSpec) bool { return spec.Name == hook.Name })
		// A hook that is not in the lifecycle is in the render, where all say Fail.
		return hook.Phase == core.PhasePreDelete && (i < 0 || saysFail(specs[i]))
	}
	return slices.ContainsFunc(verdict.Pending, isGate) || slices.ContainsFunc(protocol.CurrentRuns(s.release), func(run protocol.Run) bool {
		return isGate(run.Hook()) && (run.Failed() || !run.Finished() && run.Stopping != core.StopSkip)
	})
}

func saysFail(hook core.LifecycleHookSpec) bool {
	return hook.OnFailure == core.FailureFail
}
