package syncplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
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

// deleteInOrder deletes the objects that were applied last, and goes on only when they have finished terminating, so that an
// operator is still running when its custom resources are finalized. It returns true once no object is left.
func (p *planner) deleteInOrder(left []removal, reason string) (step Step, complete bool) {
	if len(left) == 0 {
		return done, true
	}
	first := slices.MaxFunc(left, compareForDeletion)
	var toDelete []core.ObjectDeletion
	var terminating []string
	for _, object := range left {
		switch live := p.Live[object.Ref]; {
		case compareForDeletion(object, first) != 0:
		case !live.Terminating:
			toDelete = append(toDelete, p.deletionOf(object))
		case len(live.Finalizers) > 0:
			terminating = append(terminating, fmt.Sprintf("%s, which has the finalizers %s", object.Ref, strings.Join(live.Finalizers, ", ")))
		default:
			terminating = append(terminating, object.String())
		}
	}
	p.waitFor(reason, text.WithDetail("waiting for objects to be deleted", text.List(terminating)))
	if len(toDelete) == 0 {
		return done, false
	}
	return p.deleteStep(toDelete), false
}

// compareForDeletion sorts the objects that are deleted first to the end. PVCs, PersistentVolumes, CRDs and Namespaces are
// deleted after all other objects, whatever their wave is: they cannot be deleted while in use, or they delete other objects too.
func compareForDeletion(a, b removal) int {
	rank := func(object removal) int {
		if i := slices.IndexFunc(manifest.KindsWithData, object.Is); i >= 0 {
			return i
		}
		return len(manifest.KindsWithData)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), manifest.CompareApplyOrder(a.Placed, b.Placed))
}
