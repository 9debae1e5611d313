package syncer

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// deletionBatch is how many objects are deleted between two writes of the status, which lists them meanwhile.
const deletionBatch = 100

// deleteObjects is the only place where the syncer deletes objects. It stores them as pending first, so that neither
// a crash nor a conflict can keep a deletion out of the Events and the history.
func (p *pass) deleteObjects(ctx context.Context, objects []core.ObjectDeletion) (faults []fault, err error) {
	for batch := range slices.Chunk(objects, deletionBatch) {
		for _, object := range batch {
			if !deletion.Has(p.release.Status.PendingDeletions, object.UID) {
				p.release.Status.PendingDeletions = append(p.release.Status.PendingDeletions, object)
			}
		}
		if err := p.storeIntent(ctx); err != nil {
			return nil, err
		}
		faults = append(faults, p.settleDeletions(ctx, batch, p.deleteObject)...)
	}
	return faults, nil
}

func (p *pass) deleteObject(ctx context.Context, object core.ObjectDeletion) (deleted bool, err error) {
	ref := deletion.RefOf(object)
	preconditions, propagation := metav1.Preconditions{UID: &object.UID}, apply.Propagation(ref)
	if object.Cause != core.CauseRecreated && object.Cause != core.CauseHookReplaced {
		// The decision was made from this version in the watch. A later one may be kept, or belong to another Release.
		preconditions.ResourceVersion = &p.live[ref].ResourceVersion
	}
	if chosen := p.policy().Options.PrunePropagation; chosen != "" && (object.Cause == core.CausePruned || object.Cause == core.CauseHookCleanedUp) {
		propagation = chosen
	}
	return apply.Delete(ctx, p.destination.Target, ref, preconditions, propagation)
}

// settleDeletions takes each object off the pending list once its fate is known, and records those that were deleted.
// An object stays on the list after an error, because the request may have worked all the same.
func (p *pass) settleDeletions(ctx context.Context, objects []core.ObjectDeletion, isDeleted func(context.Context, core.ObjectDeletion) (bool, error)) []fault {
	known, deleted := make([]bool, len(objects)), make([]bool, len(objects))
	faults := inParallel(ctx, len(objects), func(i int) (result fault) {
		deleted[i], result.err = isDeleted(ctx, objects[i])
		known[i] = result.err == nil
		return result
	})
	for i, object := range objects {
		if known[i] {
			p.settleDeletion(object, deleted[i])
		}
	}
	return faults
}

func (s *state) settleDeletion(object core.ObjectDeletion, deleted bool) {
	status := &s.release.Status
	status.PendingDeletions = slices.DeleteFunc(status.PendingDeletions, func(pending core.ObjectDeletion) bool { return pending.UID == object.UID })
	switch {
	case !deleted:
	case object.Cause == core.CauseReleaseDeleted && status.Deletion != nil:
		status.Deletion.Deleted = deletion.Record(status.Deletion.Deleted, object)
	case status.LastAttempted != nil:
		status.LastAttempted.Deleted = deletion.Record(status.LastAttempted.Deleted, object)
	}
}

// recoverDeletions finds out what became of the deletions that an earlier reconcile left pending.
func (p *pass) recoverDeletions(ctx context.Context) error {
	if len(p.release.Status.PendingDeletions) == 0 || p.destination.Target == nil {
		return nil
	}
	p.settleDeletions(ctx, slices.Clone(p.release.Status.PendingDeletions), func(ctx context.Context, object core.ObjectDeletion) (bool, error) {
		live, err := apply.Get(ctx, p.destination.Target, deletion.RefOf(object))
		return live == nil || live.GetUID() != object.UID || live.GetDeletionTimestamp() != nil, err
	})
	if len(deletionEvents(p.stored, p.release)) == 0 {
		return nil
	}
	// The Events come from this write. The next sync, or the end of the Release, could otherwise come first.
	return p.write(ctx)
}

// makeRoom deletes the live objects that some of the faults are about, and remembers to wait for them.
func (p *pass) makeRoom(ctx context.Context, faults []fault) ([]fault, error) {
	var toDelete []core.ObjectDeletion
	for _, fault := range faults {
		if inTheWay, ok := errors.AsType[*apply.InTheWayError](fault.err); ok {
			p.ledger.inTheWay[fault.object.ID()] = inTheWay.ObjectDeletion
			if !inTheWay.Terminating {
				toDelete = append(toDelete, inTheWay.ObjectDeletion)
			}
		}
	}
	failed, err := p.deleteObjects(ctx, toDelete)
	return append(failed, faults...), err
}

// stillTerminating returns a fault for each object whose predecessor has not finished terminating. While there is one,
// the other objects of its tier are not applied again.
func (p *pass) stillTerminating(ctx context.Context, objects []manifest.Object) (faults []fault) {
	for _, object := range objects {
		earlier, found := p.ledger.inTheWay[object.ID()]
		if !found {
			continue
		}
		if finalizers, terminating := p.isTerminating(ctx, earlier); terminating {
			faults = append(faults, fault{object, &apply.InTheWayError{ObjectDeletion: earlier, Terminating: true, Finalizers: finalizers}})
		} else {
			delete(p.ledger.inTheWay, object.ID())
		}
	}
	return faults
}

// isTerminating asks the cluster only if the watch does not show the object as terminating, since it may not cover the object.
func (p *pass) isTerminating(ctx context.Context, object core.ObjectDeletion) (finalizers []string, terminating bool) {
	ref := deletion.RefOf(object)
	if seen := p.sight(ctx, ref); seen.Live != nil && seen.UID == object.UID && seen.Deleting {
		return seen.Finalizers, true
	}
	// After an error the apply is tried, and reports it.
	live, err := apply.Get(ctx, p.destination.Target, ref)
	if err != nil || live == nil {
		return nil, false
	}
	return live.GetFinalizers(), live.GetUID() == object.UID && live.GetDeletionTimestamp() != nil
}
