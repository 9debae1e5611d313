package syncer

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// forEachDeletion calls work for the objects in parallel. work reports whether the object was deleted.
func (r *reconciler) forEachDeletion(ctx context.Context, objects []core.ObjectDeletion, work func(context.Context, core.ObjectDeletion) (bool, error)) syncplan.Outcome {
	deleted := make([]bool, len(objects))
	errs := r.inParallel(ctx, len(objects), func(i int) (err error) {
		deleted[i], err = work(ctx, objects[i])
		return err
	})
	outcome := syncplan.Outcome{Failures: failuresOf(errs...), Deleted: map[types.UID]bool{}}
	for i, object := range objects {
		if errs[i] == nil {
			outcome.Deleted[object.UID] = deleted[i]
		}
	}
	return outcome
}

// deleteObject is the only place where the syncer deletes an object on the target cluster.
func (r *reconciler) deleteObject(ctx context.Context, object core.ObjectDeletion) (deleted bool, err error) {
	ref := deletion.RefOf(object)
	preconditions, propagation := metav1.Preconditions{UID: &object.UID}, apply.Propagation(ref)
	if object.Cause != core.CauseRecreated && object.Cause != core.CauseHookReplaced {
		// The decision was made from this version of the object. A later version may be protected, or belong to another Release.
		preconditions.ResourceVersion = new(r.Live[ref].ResourceVersion)
	}
	if chosen := r.policy().Options.PrunePropagation; chosen != "" && (object.Cause == core.CausePruned || object.Cause == core.CauseHookCleanedUp) {
		propagation = chosen
	}
	return apply.Delete(ctx, r.destination.Target, ref, preconditions, propagation)
}

func (r *reconciler) wasDeleted(ctx context.Context, object core.ObjectDeletion) (bool, error) {
	live, err := apply.Get(ctx, r.destination.Target, deletion.RefOf(object))
	return live == nil || live.GetUID() != object.UID || live.GetDeletionTimestamp() != nil, err
}

// checkObstacles returns a failure for each object whose predecessor has not finished terminating. While there is such an
// object, the other objects of its tier are not applied again.
func (r *reconciler) checkObstacles(ctx context.Context, objects []manifest.Object) (failures []syncplan.Failure) {
	for _, object := range objects {
		obstacle, found := r.memory.obstacles[object.ID()]
		if !found {
			continue
		}
		if finalizers, terminating := r.isTerminating(ctx, obstacle); terminating {
			failures = append(failures, classify(object, &apply.DeletionRequiredError{ObjectDeletion: obstacle, Terminating: true, Finalizers: finalizers}))
		} else {
			delete(r.memory.obstacles, object.ID())
		}
	}
	return failures
}

// isTerminating asks the cluster unless the watch shows the object as terminating. The watch covers only objects that a Release has applied.
func (r *reconciler) isTerminating(ctx context.Context, object core.ObjectDeletion) (finalizers []string, terminating bool) {
	ref := deletion.RefOf(object)
	if live := r.view(ctx, ref).get(ref); live != nil && live.UID == object.UID && live.Deleting {
		return live.Finalizers, true
	}
	// After an error here, the apply is tried, and it reports the error.
	live, err := apply.Get(ctx, r.destination.Target, ref)
	if err != nil || live == nil {
		return nil, false
	}
	return live.GetFinalizers(), live.GetUID() == object.UID && live.GetDeletionTimestamp() != nil
}
