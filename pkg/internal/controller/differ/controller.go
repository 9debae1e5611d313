// Package differ is the controller that answers DiffRequests. It renders another version of a Release's source, and says what a
// sync of that version would do.
//
// A diff must not disturb a sync. So the differ has workers, render processes and a download cache of its own, opens no watch in
// a target cluster, and writes only DiffTasks.
package differ

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	workers = 4
	// timeLimit leaves the client time to collect the failure before the task expires.
	timeLimit = protocol.DiffTaskLifetime / 2
	// retryDelay is the delay after errTryAgain.
	retryDelay = 250 * time.Millisecond
)

// errTryAgain means that the diff has to start again, because what it has read is out of date or not available yet.
var errTryAgain = errors.New("the diff has to start again")

// Config configures the differ.
type Config struct {
	Fetching upstream.Options
	// Pool renders for users who may update the Release, and RestrictedPool for all others. RestrictedPool must have no plugins.
	// The pools are separate so that unreviewed content never runs in a process that has seen a Secret.
	Pool, RestrictedPool *render.Pool
}

type differ struct {
	*framework.Manager
	config    Config
	fetcher   *fetch.Client
	sources   *source.Poller
	revisions *revisionstore.Store
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager, config Config) error {
	fetcher, err := fetch.NewClient(config.Fetching)
	if err != nil {
		return err
	}
	options := manager.ControllerOptions()
	options.MaxConcurrentReconciles = workers
	return builder.ControllerManagedBy(manager).
		Named("differ").
		For(&core.DiffTask{}, builder.OnlyMetadata).
		WithOptions(options).
		Complete(&differ{manager, config, fetcher, source.NewOnDemand(manager.GetClient(), fetcher), revisionstore.New(manager.GetClient())})
}

// Reconcile waits for the render, unlike the other controllers. Nothing but other diffs needs its workers.
func (d *differ) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	task := &core.DiffTask{}
	if err := d.GetAPIReader().Get(ctx, request.NamespacedName, task); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	expiry := protocol.DiffTaskExpiry(task)
	if !time.Now().Before(expiry) {
		return reconcile.Result{}, client.IgnoreNotFound(d.GetClient().Delete(ctx, task))
	}
	if task.Result != nil {
		return framework.ToResult(expiry, nil)
	}

	limited, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("the diff took longer than %s", timeLimit))
	defer cancel()
	result, err := d.answer(limited, task)
	switch {
	case ctx.Err() != nil:
		// The program is shutting down, and the next leader answers the task.
		return reconcile.Result{}, nil
	case errors.Is(err, errTryAgain):
		return reconcile.Result{RequeueAfter: retryDelay}, nil
	case limited.Err() != nil:
		err = context.Cause(limited)
	case err == nil:
		err = shrink(result, maxResultSize)
	}
	if err != nil {
		result = &core.DiffResult{Failure: text.TruncateTo(err.Error(), maxFailureLength)}
	}
	result.Restricted = !task.Spec.Unrestricted
	task.Result, task.Spec.Request.Files = result, nil
	return framework.ToResult(expiry, client.IgnoreNotFound(d.GetClient().Update(ctx, task)))
}
