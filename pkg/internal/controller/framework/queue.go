package framework

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Queue is a controller-runtime source that lets any goroutine request a reconcile.
type Queue struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start connects the Queue to its controller.
func (q *Queue) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	q.queue.Store(&queue)
	return nil
}

// Add requests a reconcile. It does nothing before the controller has started, because all objects are reconciled at startup.
func (q *Queue) Add(key types.NamespacedName) {
	if queue := q.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: key})
	}
}

// OnlyOwn wraps a function that requests a reconcile, so that it ignores the objects of other shards.
func (m *Manager) OnlyOwn(add func(types.NamespacedName)) func(types.NamespacedName) {
	return func(key types.NamespacedName) {
		if m.Shard.Owns(key.Namespace) {
			add(key)
		}
	}
}

// ControllerOptions returns the default options for a controller. The backoff is short, so that a failed reconcile is retried
// within seconds even after a long outage.
func (m *Manager) ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: m.workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 3*time.Second),
	}
}

// ToResult converts the outcome of a reconcile to the values that Reconcile returns. requeueAt is the time of the next reconcile,
// or the zero time if none is needed. A conflict is not treated as an error: it means that there is a newer version to reconcile.
func ToResult(requeueAt time.Time, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	case errors.Is(err, errOutdated):
		return reconcile.Result{RequeueAfter: maxWatchLag}, nil
	case errors.Is(err, ErrConnecting):
		return reconcile.Result{}, nil
	case err != nil || requeueAt.IsZero():
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: max(time.Until(requeueAt), time.Millisecond)}, nil
	}
}
