package syncplan

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
)

// deleteBatch is how many objects are deleted between two writes of the status, which lists them in pendingDeletions.
const deleteBatch = 100

// deleteStep returns a step that deletes the first batch of the objects. It is the only place that makes a Delete step.
// It lists the objects in the status first, so that neither a crash nor a conflict can keep a deletion out of the Events and the history.
func (p *planner) deleteStep(objects []core.ObjectDeletion) Step {
	batch := objects[:min(len(objects), deleteBatch)]
	for _, object := range batch {
		if !deletion.Contains(p.status.PendingDeletions, object.UID) {
			p.status.PendingDeletions = append(p.status.PendingDeletions, object)
		}
	}
	return Step{Verb: Delete, Deletions: batch}
}

// recordDeletions takes the objects of the previous step off the pending list, and records those that were deleted. An object
// whose request failed stays on the list, because the cluster may have carried out the request all the same.
func (p *planner) recordDeletions() {
	for _, object := range p.last.Deletions {
		deleted, known := p.Outcome.Deleted[object.UID]
		if !known {
			continue
		}
		p.status.PendingDeletions = slices.DeleteFunc(p.status.PendingDeletions, func(pending core.ObjectDeletion) bool { return pending.UID == object.UID })
		switch {
		case !deleted:
		case object.Cause == core.CauseReleaseDeleted && p.status.Deletion != nil:
			p.status.Deletion.Deleted = deletion.Record(p.status.Deletion.Deleted, object)
		case p.status.LastAttempted != nil:
			p.status.LastAttempted.Deleted = deletion.Record(p.status.LastAttempted.Deleted, object)
		}
	}
}

// recoverDeletions is the task that finds out what became of the deletions that an earlier reconcile left pending.
func (p *planner) recoverDeletions() Step {
	switch {
	case p.last.Verb == None && len(p.status.PendingDeletions) > 0 && p.ClusterProblem == "":
		return Step{Verb: CheckDeletions, Deletions: slices.Clone(p.status.PendingDeletions)}
	case p.last.Verb == CheckDeletions:
		p.recordDeletions()
		if slices.ContainsFunc(p.last.Deletions, func(object core.ObjectDeletion) bool { return p.Outcome.Deleted[object.UID] }) {
			// The Events come from this write. Without it, the next sync could replace the record, or the Release could be deleted.
			return Step{Verb: StoreStatus}
		}
	}
	return done
}
