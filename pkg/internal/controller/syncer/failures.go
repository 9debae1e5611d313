package syncer

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// parallelRequests is how many requests for the objects of one Release are in flight at once.
const parallelRequests = 8

// classify describes an error of the target cluster for the planner, which does not know the errors of the client libraries.
func classify(object manifest.Object, err error) syncplan.Failure {
	failure := syncplan.Failure{
		Object: object, Message: err.Error(),
		Unreachable: target.IsUnreachable(err),
		// Admission reports a missing ServiceAccount or PriorityClass as Forbidden.
		NotFound:          target.IsAbsent(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " found"),
		NamespaceNotFound: apierrors.IsNotFound(err),
		ImmutableField:    apply.IsImmutableFieldError(err),
		OwnedByOther:      errors.Is(err, errOwnedByOther),
		OwnerWillDrop:     errors.Is(err, errOwnerWillDrop),
	}
	if obstacle, ok := errors.AsType[*apply.DeletionRequiredError](err); ok {
		failure.Obstacle = &syncplan.Obstacle{ObjectDeletion: obstacle.ObjectDeletion, Terminating: obstacle.Terminating}
	}
	return failure
}

// inParallel calls work for each index, within the target cluster's limit on requests, and returns the errors by index.
func (r *reconciler) inParallel(ctx context.Context, count int, work func(int) error) []error {
	return inParallel(ctx, count, func(i int) error {
		return r.destination.Target.WithinLimit(ctx, func() error { return work(i) })
	})
}

func inParallel(ctx context.Context, count int, work func(int) error) []error {
	errs := make([]error, count)
	workqueue.ParallelizeUntil(ctx, parallelRequests, count, func(i int) { errs[i] = work(i) })
	return errs
}

// failuresOf classifies the errors that are not nil.
func failuresOf(errs ...error) (failures []syncplan.Failure) {
	for _, err := range errs {
		if err != nil {
			failures = append(failures, classify(manifest.Object{}, err))
		}
	}
	return failures
}

// forEachObject calls work for the objects in parallel, and returns the failures in the order of the objects.
func (r *reconciler) forEachObject(ctx context.Context, objects []manifest.Object, work func(int) error) (failures []syncplan.Failure) {
	for i, err := range inParallel(ctx, len(objects), func(i int) error {
		return r.large.do(ctx, r.key.Namespace, objects[i], func() error {
			return r.destination.Target.WithinLimit(ctx, func() error { return work(i) })
		})
	}) {
		if err != nil {
			failures = append(failures, classify(objects[i], err))
		}
	}
	return failures
}
