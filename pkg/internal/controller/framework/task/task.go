// Package task runs the controllers that answer tasks. A task, such as a DiffTask, is a user's question about a Release that the
// API server has stored, because only the controller manager may connect to sources and target clusters.
package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// retryDelay is the delay after ErrTryAgain.
	retryDelay       = 250 * time.Millisecond
	maxFailureLength = 4096
)

// ErrTryAgain means that the work has to start again, because what it has read is out of date or not available yet.
var ErrTryAgain = errors.New("the task has to start again")

// Kind describes how to answer one kind of task.
type Kind[P client.Object] struct {
	// Controller is the name of the controller, and Noun names the result in messages.
	Controller, Noun string
	Workers          int
	// Lifetime is the age at which a task is deleted. Answer gets half of that time, so that the client can still collect a failure.
	Lifetime time.Duration

	New        func() P
	IsAnswered func(P) bool
	// Answer sets the task's result. If it returns an error other than ErrTryAgain, Fail replaces the result.
	Answer func(context.Context, P) error
	Fail   func(task P, message string)
}

type controller[P client.Object] struct {
	Kind[P]
	manager *framework.Manager
}

// Add adds a controller for a kind of task to a manager.
func Add[P client.Object](manager *framework.Manager, kind Kind[P]) error {
	options := manager.ControllerOptions()
	options.MaxConcurrentReconciles = kind.Workers
	return builder.ControllerManagedBy(manager).
		Named(kind.Controller).
		For(kind.New(), builder.OnlyMetadata).
		WithOptions(options).
		Complete(controller[P]{kind, manager})
}

// Reconcile waits for the answer, unlike the other controllers. Nothing but other tasks of the same kind needs its workers.
func (c controller[P]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	task := c.New()
	if err := c.manager.GetAPIReader().Get(ctx, request.NamespacedName, task); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	expiry := task.GetCreationTimestamp().Add(c.Lifetime)
	if !time.Now().Before(expiry) {
		return reconcile.Result{}, client.IgnoreNotFound(c.manager.GetClient().Delete(ctx, task))
	}
	if c.IsAnswered(task) {
		return framework.ToResult(expiry, nil)
	}

	limited, cancel := context.WithTimeoutCause(ctx, c.Lifetime/2, fmt.Errorf("the %s took longer than %s", c.Noun, c.Lifetime/2))
	defer cancel()
	err := c.Answer(limited, task)
	switch {
	case ctx.Err() != nil:
		// The program is shutting down, and the next leader answers the task.
		return reconcile.Result{}, nil
	case errors.Is(err, ErrTryAgain):
		return reconcile.Result{RequeueAfter: retryDelay}, nil
	case limited.Err() != nil:
		err = context.Cause(limited)
	}
	if err != nil {
		c.Fail(task, text.TruncateTo(err.Error(), maxFailureLength))
	}
	return framework.ToResult(expiry, client.IgnoreNotFound(c.manager.GetClient().Update(ctx, task)))
}
