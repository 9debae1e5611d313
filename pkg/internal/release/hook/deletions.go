package hook

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// maxPendingDeletions bounds the list of pending deletions in the status. Any others wait for their turn.
const maxPendingDeletions = 100

// mayDelete asks the deletion rule about a live object.
func (p *planner) mayDelete(workload *Workload, annotations deletion.Annotations, cause core.DeletionCause) deletion.Decision {
	return deletion.Decide(deletion.Request{
		Cause: cause, Object: workload.Ref, Annotations: annotations, OfAnotherRelease: p.isOfAnotherRelease(workload),
	})
}

// isOfAnotherRelease reports whether another Release has applied an object, or has data in it. The leftovers of other
// hooks are not protected: two installations of one chart often give a hook the same name, and take turns with it.
func (p *planner) isOfAnotherRelease(workload *Workload) bool {
	if workload.Abandoned {
		return false
	}
	if workload.OwnerUID != "" {
		return workload.OwnerUID != p.Release.UID
	}
	ours := types.NamespacedName{Namespace: p.Release.Namespace, Name: p.Release.Name}
	return workload.Hook.Name != "" && workload.Release != ours && (deletion.HoldsData(workload.Ref) || workload.Annotations.Keep)
}

// delete is the only place where the planner deletes an object. The object is listed as pending in the status that is
// stored before the action, so that a crash cannot keep the deletion out of the Events and the history.
// If the deletion rule says no, the outcome is a refusal.
func (p *planner) delete(workload *Workload, cause core.DeletionCause) (Outcome, bool) {
	if decision := p.mayDelete(workload, workload.Annotations, cause); decision.Permission != deletion.Allowed {
		return Outcome{Problem: fmt.Sprintf("%s is not deleted because %s", workload.Ref, decision.Reason), Refused: true}, true
	}
	action := Action{
		Step: Step{Verb: Delete, Ref: workload.Ref, UID: workload.UID},
		// A Job that may have Pods running stays until they are gone.
		AwaitPods: workload.Is(manifest.Job) && workload.Result == "" && !workload.Held,
	}
	if _, done := p.Outcomes[action.Step]; !done && !deletion.Has(p.deletions.Pending, workload.UID) {
		if len(p.deletions.Pending) >= maxPendingDeletions {
			p.lookAt(p.Now.Add(retryPause))
			return Outcome{}, false
		}
		p.deletions.Pending = append(p.deletions.Pending, deletion.Of(workload.Ref, workload.UID, cause))
	}
	return p.try(action)
}

// settleDeletions takes each object off the pending list once its fate is known, and records those that were deleted.
func (p *planner) settleDeletions() {
	p.deletions = ptr.Deref(p.Release.Status.HookDeletions.DeepCopy(), core.HookDeletions{})
	if p.deletions.Sync != p.sync.Number {
		p.deletions.Sync, p.deletions.Deleted = p.sync.Number, nil
	}
	p.deletions.Pending = slices.DeleteFunc(p.deletions.Pending, func(object core.ObjectDeletion) bool {
		deleted, known := p.wasDeleted(object)
		if deleted {
			p.deletions.Deleted = deletion.Record(p.deletions.Deleted, object)
		}
		return known
	})
}

func (p *planner) wasDeleted(object core.ObjectDeletion) (deleted, known bool) {
	step := Step{Verb: Delete, Ref: deletion.RefOf(object), UID: object.UID}
	if outcome, done := p.Outcomes[step]; done {
		// A request that failed may have worked all the same.
		return outcome.Deleted, outcome.Problem == "" || outcome.Refused
	}
	// An earlier reconcile has asked for the deletion.
	step.Verb, step.Detail = Read, "pending deletion"
	outcome, done := p.try(Action{Step: step})
	if !done || outcome.Problem != "" {
		return false, outcome.Refused
	}
	return !slices.ContainsFunc(outcome.Found, func(live *Workload) bool { return live.UID == object.UID && !live.Deleting }), true
}

// deletionsStatus returns nil unless there is something to say, so that a Release without hooks costs no write.
func (p *planner) deletionsStatus() *core.HookDeletions {
	if p.deletions.Deleted == nil && len(p.deletions.Pending) == 0 {
		// What an earlier sync has deleted is in the history, but to clear it would cost a write.
		if stored := p.Release.Status.HookDeletions; stored != nil && len(stored.Pending) == 0 {
			return stored
		}
		return nil
	}
	return &p.deletions
}
