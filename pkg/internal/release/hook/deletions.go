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

// maxPendingDeletions limits the list of pending deletions in the status. Further deletions wait until the list has room.
const maxPendingDeletions = 100

// mayDelete returns the decision of deletion.Decide for a live object.
func (p *planner) mayDelete(workload *Workload, annotations deletion.Annotations, cause core.DeletionCause) deletion.Decision {
	return deletion.Decide(deletion.Request{
		Cause: cause, Object: workload.Ref, Annotations: annotations, OwnedByAnotherRelease: p.belongsToAnotherRelease(workload),
	})
}

// belongsToAnotherRelease reports whether another Release applied the object, or created it as a hook that contains data or is
// annotated to be kept. Any other object that a hook of another Release left behind is not protected, because two installations
// of one chart often use the same name for a hook, and each replaces the other's object.
func (p *planner) belongsToAnotherRelease(workload *Workload) bool {
	if workload.Abandoned {
		return false
	}
	if workload.OwnerUID != "" {
		return workload.OwnerUID != p.Release.UID
	}
	ours := types.NamespacedName{Namespace: p.Release.Namespace, Name: p.Release.Name}
	return workload.Hook.Name != "" && workload.Release != ours && (deletion.ContainsData(workload.Ref) || workload.Annotations.Keep)
}

func (p *planner) delete(workload *Workload, cause core.DeletionCause) (Outcome, bool) {
	return p.requestDeletion(workload, cause, nil)
}

// deleteIfUnchanged deletes an object only if nobody has written to it since it was observed.
func (p *planner) deleteIfUnchanged(workload *Workload, cause core.DeletionCause) (Outcome, bool) {
	return p.requestDeletion(workload, cause, &workload.ResourceVersion)
}

// requestDeletion is the only place where the planner deletes an object. It lists the object as pending in the status, which is
// stored before the action is carried out, so that the deletion appears in the Events and the history even after a crash. If
// deletion.Decide does not allow the deletion, the outcome is a permanent error.
func (p *planner) requestDeletion(workload *Workload, cause core.DeletionCause, resourceVersion *string) (Outcome, bool) {
	if decision := p.mayDelete(workload, workload.Annotations, cause); decision.Permission != deletion.Allowed {
		return Outcome{Error: fmt.Sprintf("%s is not deleted because %s", workload.Ref, decision.Reason), Permanent: true}, true
	}
	action := workload.action(Delete)
	action.ResourceVersion = resourceVersion
	// A Job or a Workflow that may have running Pods must exist until those Pods are deleted.
	action.WaitForPods = workload.Is(manifest.Job) && workload.Result == "" && !workload.Held || workload.isRunningWorkflow()
	// The Release's history lists only what was deleted in the target cluster.
	isListed := workload.RunAs == core.RunAs{}
	if _, done := p.Outcomes[action.Step]; isListed && !done && !deletion.Contains(p.deletions.Pending, workload.UID) {
		if len(p.deletions.Pending) >= maxPendingDeletions {
			p.scheduleRequeue(p.Now.Add(retryInterval))
			return Outcome{}, false
		}
		p.deletions.Pending = append(p.deletions.Pending, deletion.NewEntry(workload.Ref, workload.UID, cause))
	}
	return p.requestAction(action)
}

// resolvePendingDeletions removes each object from the pending list when the result of its deletion is known, and records the
// objects that were deleted.
func (p *planner) resolvePendingDeletions() {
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
		// After a temporary error the result is unknown, because the API server may have deleted the object anyway.
		return outcome.Deleted, outcome.Error == "" || outcome.Permanent
	}
	// An earlier reconcile listed the object, and may or may not have deleted it. Read the object to find out.
	step.Verb, step.Detail = Read, "pending deletion"
	outcome, done := p.requestAction(Action{Step: step})
	if !done || outcome.Error != "" {
		return false, outcome.Permanent
	}
	return !slices.ContainsFunc(outcome.Found, func(live *Workload) bool { return live.UID == object.UID && !live.Deleting }), true
}

// deletionsStatus returns status.hookDeletions. The field stays nil until something is deleted, so that a Release
// without hooks needs no status write.
func (p *planner) deletionsStatus() *core.HookDeletions {
	if p.deletions.Deleted == nil && len(p.deletions.Pending) == 0 {
		// The deletions of an earlier sync are already in the history. Keep them anyway, because clearing them
		// would cost a status write.
		if stored := p.Release.Status.HookDeletions; stored != nil && len(stored.Pending) == 0 {
			return stored
		}
		return nil
	}
	return &p.deletions
}
