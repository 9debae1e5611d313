package hook

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// settle completes the record of a finished run, cleans up after it, and then drops its entry if the status has no more use for it.
func (p *planner) settle(run protocol.Run) {
	if run.RecordFailure != "" && !p.completeRecord(run) || p.cleanupIsDue(run) && !p.cleanUp(run) {
		return
	}
	// This comes after the cleanup, because it is what keeps a Release that is being deleted until then.
	run.RecordFailure = ""
	if p.isObsolete(run) {
		p.retire(run)
	}
}

// cleanUp deletes a run's workload, and returns true once that is done or has been refused.
func (p *planner) cleanUp(run protocol.Run) bool {
	workload := sight(run, p.Workloads).workload
	if workload == nil {
		// No watch covers other kinds than Jobs and Pods, and the deletion rule needs the live annotations.
		read := on(Read, run)
		read.Detail = "cleanup"
		outcome, done := p.try(read)
		if outcome.Refused {
			run.CleanupRefusal = text.Clip(outcome.Problem)
			return true
		}
		if !done || outcome.Problem != "" {
			return false
		}
		workload = sight(run, outcome.Found).workload
	}
	outcome, done := Outcome{}, true
	if workload != nil && !workload.Deleting {
		outcome, done = p.delete(workload, core.CauseHookCleanedUp)
	}
	switch {
	case outcome.Refused:
		run.CleanupRefusal = text.Clip(outcome.Problem)
	case done && outcome.Problem == "":
		run.CleanedUpAt = p.now()
	default:
		return false
	}
	return true
}

func (p *planner) isObsolete(run protocol.Run) bool {
	switch {
	case run.Sync != p.sync.Number:
		return true
	case p.defined[run.Hook()] == nil:
		return run.Source == core.HookFromLifecycle
	default:
		// A success stays when the if turns false, or flipping a label twice would run the hook again.
		return p.unwanted.Has(run.Hook()) && run.Failed()
	}
}

func (p *planner) cleanupIsDue(run protocol.Run) bool {
	outcome := core.HookFailed
	if run.State == core.HookSucceeded {
		outcome = core.HookSucceeded
	}
	if run.ResourceUID == "" || run.CleanedUpAt != nil || run.CleanupRefusal != "" || !slices.Contains(run.CleanupAfter, outcome) {
		return false
	}
	// An object such as a ServiceAccount is there for the other hooks of its phase.
	return run.Workload().IsJobOrPod() || run.Sync != p.sync.Number || !protocol.IsOpen(p.Release, run.Phase) || p.progress(run.Phase) == core.ResultPassed
}

// tidy looks after the workloads that no run has any more use for.
func (p *planner) tidy() {
	surplus := p.beyondRetention()
	for _, workload := range p.Workloads {
		if workload.JobUID != "" || workload.Deleting || p.isInUse(workload) {
			continue
		}
		switch {
		case workload.Held:
			// It is left over from a reconcile that could not store its UID.
			p.delete(workload, core.CauseHookStopped)
		case workload.Result == "":
			// A run has failed, and its Job would go on waiting for a Pod that must not start.
			if run, found := p.entries[workload.Hook]; found && run.ResourceUID == workload.UID && workload.GatesPods && !workload.Stopped {
				p.try(on(Stop, run))
			}
		// A finished workload keeps a PVC that it mounts from being deleted.
		case (surplus.Has(workload.UID) || p.holdsDeletedClaim(workload)) &&
			p.mayDelete(workload, workload.Annotations, core.CauseHookCleanedUp).Permission == deletion.Allowed:
			p.delete(workload, core.CauseHookCleanedUp)
		case workload.HeldTTL != nil:
			p.try(Action{Step: Step{Verb: Expire, Ref: workload.Ref, UID: workload.UID}, TTL: *workload.HeldTTL})
		}
	}
}

// beyondRetention returns the finished workloads of each hook that are older than the keepHookWorkloads newest.
func (p *planner) beyondRetention() sets.Set[types.UID] {
	keep := p.Release.Spec.RetentionPolicy.KeepHookWorkloads
	if keep == nil {
		return nil
	}
	finished := slices.DeleteFunc(slices.Clone(p.Workloads), func(workload *Workload) bool {
		return workload.JobUID != "" || workload.Deleting || workload.Result == ""
	})
	slices.SortFunc(finished, compareAge)
	surplus, newer := sets.New[types.UID](), map[core.HookReference]int32{}
	for _, workload := range slices.Backward(finished) {
		if newer[workload.Hook]++; newer[workload.Hook] > *keep {
			surplus.Insert(workload.UID)
		}
	}
	return surplus
}

// isInUse reports whether a run still has to read a workload's result or its logs.
func (p *planner) isInUse(workload *Workload) bool {
	run, found := p.entries[workload.Hook]
	return found && (!run.Finished() || run.RecordFailure != "") &&
		(run.ResourceUID == workload.UID || run.ResourceUID == "" && run.Workload() == workload.Ref)
}

func (p *planner) holdsDeletedClaim(workload *Workload) bool {
	return slices.ContainsFunc(workload.Claims, func(claim string) bool {
		return p.DeletedClaims.Has(types.NamespacedName{Namespace: workload.Namespace, Name: claim})
	})
}
