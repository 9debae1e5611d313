package hook

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

// settle cleans up after a finished run, and then drops its entry if the status has no more use for it.
func (p *planner) settle(run lifecycle.Run) {
	if p.cleanupIsDue(run) {
		switch outcome, done := p.try(on(Delete, run)); {
		case outcome.Refused:
			run.CleanupRefusal = text.Clip(outcome.Problem)
		case done && outcome.Problem == "":
			run.CleanedUpAt = p.now()
		default:
			return
		}
	}
	if p.isObsolete(run) {
		p.retire(run)
	}
}

func (p *planner) isObsolete(run lifecycle.Run) bool {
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

func (p *planner) cleanupIsDue(run lifecycle.Run) bool {
	outcome := core.HookFailed
	if run.State == core.HookSucceeded {
		outcome = core.HookSucceeded
	}
	if run.ResourceUID == "" || run.CleanedUpAt != nil || run.CleanupRefusal != "" ||
		IsNeverDeleted(run.Workload()) || !slices.Contains(run.CleanupAfter, outcome) {
		return false
	}
	// An object such as a ServiceAccount is there for the other hooks of its phase.
	return runs(run.Workload()) || run.Sync != p.sync.Number || !lifecycle.IsOpen(p.Release, run.Phase) || p.progress(run.Phase) == core.ResultPassed
}

// tidy looks after the workloads that no unfinished run has.
func (p *planner) tidy() {
	for _, workload := range p.Workloads {
		if workload.JobUID != "" || workload.Deleting || p.isInUse(workload) {
			continue
		}
		switch {
		// An inert workload is left over from a pass that could not store its UID. A finished one would keep a claim from going.
		case workload.Held, workload.Result != "" && p.holdsDeletedClaim(workload):
			p.try(deletion(workload))
		case workload.HeldTTL != nil && workload.Result != "":
			p.try(Action{Step: Step{Verb: Expire, Ref: workload.Ref, UID: workload.UID}, TTL: *workload.HeldTTL})
		}
	}
}

func (p *planner) isInUse(workload *Workload) bool {
	run, found := p.entries[workload.Hook]
	return found && !run.Finished() && (run.ResourceUID == workload.UID || run.ResourceUID == "" && run.Workload() == workload.Ref)
}

func (p *planner) holdsDeletedClaim(workload *Workload) bool {
	return slices.ContainsFunc(workload.Claims, func(claim string) bool {
		return p.DeletedClaims.Has(types.NamespacedName{Namespace: workload.Namespace, Name: claim})
	})
}
