package syncplan

import (
	"cmp"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/window"
)

// deleteRelease is the task that runs the delete hooks of a deleted Release, deletes its objects, and removes its finalizer.
func (p *planner) deleteRelease() Step {
	if p.last.Verb == Delete {
		p.recordDeletions()
		p.recordDeletionFailures(p.Outcome.Failures)
	} else {
		p.others = cmp.Or(p.Outcome.Others, p.others)
		if step := p.advanceDeletion(); step.Verb != None {
			return step
		}
	}
	if p.status.Deletion == nil {
		return done
	}
	return p.giveUpIfUnreachable()
}

// advanceDeletion takes the deletion through each stage that is complete, and returns the next step.
func (p *planner) advanceDeletion() Step {
	p.status.AwaitingApproval, p.status.Dependents = nil, nil
	if p.status.Deletion == nil {
		if problem := p.policyProblem(); problem != "" {
			return p.waitFor(core.ReasonPolicyUnavailable, problem)
		}
		p.takePolicySnapshots()
		p.status.Deletion, p.status.HookPhase = &core.DeletionStatus{}, nil
	}
	p.status.Deletion.HeldBy = nil
	if protocol.Restored(p.Release) {
		return p.waitFor(core.ReasonSuspended, "the Release was restored from a snapshot, so it is not deleted until it is resumed; "+resumeAdvice(p.Release))
	}
	if p.status.LastAttempted == nil && p.unavailable() != "" {
		// The Release has applied nothing, and has no cluster to run a hook on.
		return Step{Verb: RemoveFinalizer}
	}
	p.unreachable = cmp.Or(p.unavailable(), p.firstUnreachable())
	for {
		stage := p.status.Deletion.Stage
		if step := p.advanceDeletionStage(); p.status.Deletion.Stage == stage {
			return step
		}
	}
}

// advanceDeletionStage returns the next step of the current stage. If the stage is complete, it enters the next stage instead.
func (p *planner) advanceDeletionStage() Step {
	switch deletion := p.status.Deletion; deletion.Stage {
	default:
		return p.beginDeletion()
	case core.DeletionPreDelete:
		if !p.hasPassed(core.PhasePreDelete) {
			return p.waitForHooks(core.PhasePreDelete)
		}
		deletion.Stage, p.status.HookPhase = core.DeletionDelete, nil
	case core.DeletionDelete:
		if step, complete := p.deleteObjects(p.PostDeleteNeeds); !complete {
			return step
		}
		deletion.Stage = core.DeletionPostDelete
	case core.DeletionPostDelete:
		if !p.hasPassed(core.PhasePostDelete) {
			return p.waitForHooks(core.PhasePostDelete)
		}
		deletion.Stage, p.status.HookPhase = core.DeletionFinish, nil
	case core.DeletionFinish:
		if step, complete := p.deleteObjects(nil); !complete {
			return step
		}
		return p.finishDeletion()
	}
	return done
}

// beginDeletion enters the stage PreDelete once nothing holds the deletion back.
func (p *planner) beginDeletion() Step {
	if running := p.runningHooks(); running != "" {
		return p.waitFor(core.ReasonWaitingForHook, "the deletion is waiting because "+running)
	}
	if p.Policies.Problem != "" {
		return p.waitFor(core.ReasonPolicyUnavailable, p.policyProblem())
	}
	// Whoever may delete a Release may also remove its own windows, so only those of the policies apply.
	closure := window.Check(policy.Windows(p.Release, p.Policies.Selected, &core.WindowOverride{Own: true}), p.Now)
	if closure != nil && (len(p.objectsToDelete()) > 0 || protocol.HasHooks(p.Release, core.PhasePreDelete, core.PhasePostDelete)) {
		p.status.Deletion.HeldBy = p.holdUntilOpen(closure, "deletion", "to delete the Release sooner, ask the owner of the policy to change its windows")
		return p.waitFor(core.ReasonOutsideWindow, p.status.Deletion.HeldBy.Message)
	}
	if p.waitsForDependents() {
		return done
	}
	if closure != nil {
		// This deletion changes nothing on the cluster. It enters no stage, so an edit that gives it something to do meets the windows.
		return p.finishDeletion()
	}
	// The approval comes before the hooks, because a preDelete hook may do something that cannot be undone.
	if step, cleared := p.clearForDeletion(p.deletable(p.objectsToDelete(), core.CauseReleaseDeleted)); !cleared {
		return step
	}
	p.status.Deletion.Stage = core.DeletionPreDelete
	return done
}

func (p *planner) finishDeletion() Step {
	// The executor cannot write a HookRun for a Release that no longer exists.
	if runs := protocol.Unrecorded(p.Release); len(runs) > 0 {
		return p.waitFor(core.ReasonWaitingForHook, "the deletion is waiting because "+protocol.DescribeRuns(runs...))
	}
	return Step{Verb: RemoveFinalizer}
}

// objectsToDelete returns the objects that are deleted with the Release, unless the deletion rule protects them.
func (p *planner) objectsToDelete() []manifest.Placed {
	if protocol.KeepsObjects(p.Release) {
		return nil
	}
	return p.Content.Inventory(protocol.Reached(p.Release, core.StageGates))
}

// deleteObjects returns the next step towards deleting the Release's objects, except for those to keep. It returns true once none are left.
func (p *planner) deleteObjects(keep []manifest.Object) (step Step, complete bool) {
	if p.unavailable() != "" && !protocol.KeepsObjects(p.Release) {
		return p.waitFor(core.ReasonDeleting, p.unavailable()), false
	}
	objects := filter(p.objectsToDelete(), func(object manifest.Placed) bool {
		if p.isOwnNamespace(object.Ref) {
			// This Namespace contains the Release itself. So it is deleted last, and the Release cannot wait for it to terminate.
			return p.status.Deletion.Stage == core.DeletionFinish && !p.Live[object.Ref].Terminating
		}
		return !slices.ContainsFunc(keep, func(kept manifest.Object) bool { return kept.ID() == object.ID() })
	})
	removals := p.deletable(objects, core.CauseReleaseDeleted)
	if step, cleared := p.clearForDeletion(removals); !cleared {
		return step, false
	}
	if failure := p.firstWatchError(objects); failure != nil && len(removals) == 0 {
		p.requeueAfter(retryInterval)
		return p.waitFor(core.ReasonDeleting, failure.Message), false
	}
	return p.deleteInOrder(removals, core.ReasonDeleting)
}

// clearForDeletion returns true once no other Release needs the objects and their deletion is approved. Until then it
// returns the next step, or records what the deletion waits for.
func (p *planner) clearForDeletion(removals []removal) (step Step, cleared bool) {
	if step := p.otherReleasesStep(removals); step.Verb != None {
		return step, false
	}
	switch others := p.otherReleases(); {
	case others.Failure != nil:
		p.recordDeletionFailures([]Failure{*others.Failure})
		return done, false
	case len(others.Behind) > 0:
		return p.waitForOtherReleases(core.ReasonDeleting, "the deletion"), false
	}
	// Objects that the Release still renders are not held back. Otherwise one broken Release would block the deletion of
	// every other Release of its source.
	for _, object := range removals {
		if reason := p.mayHaveMoved(object.Ref); reason != "" && !p.Content.Render.Contains(object.Ref) {
			p.requeueAfter(handoverInterval)
			return p.waitFor(core.ReasonDeleting, reason), false
		}
	}
	if unapproved := p.unapproved(removals, p.Release.Spec.DeletionPolicy.Confirm); len(unapproved) > 0 {
		return p.waitForApproval(unapproved, removals), false
	}
	return done, true
}

func (p *planner) recordDeletionFailures(failures []Failure) {
	if len(failures) == 0 {
		return
	}
	p.waitFor(core.ReasonDeleting, DescribeFailures(failures))
	p.requeueAfter(retryInterval)
	if slices.ContainsFunc(failures, func(failure Failure) bool { return failure.Unreachable }) {
		p.unreachable = p.waiting.message
	}
}
