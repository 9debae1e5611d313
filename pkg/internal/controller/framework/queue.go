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

// Queue is a source of work for a controller that anything may add to.
type Queue struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start connects the Queue to its controller.
func (q *Queue) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	q.queue.Store(&queue)
	return nil
}

// Add asks for a pass. Before the controller has started it does nothing, as every object then gets one anyway.
func (q *Queue) Add(key types.NamespacedName) {
	if queue := q.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: key})
	}
}

// ControllerOptions retry a failed pass within seconds, however long an outage has lasted.
func (m *Manager) ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: m.workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 3*time.Second),
	}
}

// Finish turns the end of a pass into a result. nextLook may be the zero time.
// A conflict is no failure: it means that there is a newer version to look at.
func Finish(nextLook time.Time, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	case errors.Is(err, errOutdated):
		return reconcile.Result{RequeueAfter: watchLag}, nil
	case errors.Is(err, ErrConnecting):
		return reconcile.Result{}, nil
	case err != nil || nextLook.IsZero():
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: max(time.Until(nextLook), time.Millisecond)}, nil
	}
}
