// Package policy is the controller that counts, in the status of each ReleasePolicy, the Releases that it selects and blocks.
// The syncer applies the policies.
package policy

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
)

// countDelay collects the changes of many Releases into one write of a policy's status.
const countDelay = 500 * time.Millisecond

type reconciler struct {
	client client.Client
	shard  shard.Shard
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(queue queue, releases ...client.Object) {
		for _, release := range releases {
			for _, name := range release.(*core.Release).Status.Policies {
				queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, countDelay)
			}
		}
	}
	return builder.ControllerManagedBy(manager).
		Named("policy").
		For(&extensions.ReleasePolicy{}).
		Watches(&core.Release{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue queue) { enqueue(queue, e.Object) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue queue) { enqueue(queue, e.ObjectOld, e.ObjectNew) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue queue) { enqueue(queue, e.Object) },
		}).
		WithOptions(manager.ControllerOptions()).
		Complete(reconciler{manager.GetClient(), manager.Shard})
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var stored extensions.ReleasePolicy
	if err := r.client.Get(ctx, request.NamespacedName, &stored); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var releases core.ReleaseList
	if err := r.client.List(ctx, &releases, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	status := nextStatus(&stored, r.shard, count(stored.Name, releases.Items))
	if equality.Semantic.DeepEqual(status, stored.Status) {
		return reconcile.Result{}, nil
	}
	stored.Status = status
	return framework.ToResult(time.Time{}, client.IgnoreNotFound(r.client.Status().Update(ctx, &stored)))
}

func count(name string, releases []core.Release) (counts extensions.PolicyCounts) {
	for i := range releases {
		if release := &releases[i]; slices.Contains(release.Status.Policies, name) {
			if counts.Selected++; policy.Blocks(release, name) {
				counts.Blocked++
			}
		}
	}
	return counts
}

// nextStatus replaces one shard's counts, and sums those of all shards. After a change of the number of shards, the sums are too
// low until every shard has written.
func nextStatus(stored *extensions.ReleasePolicy, own shard.Shard, counts extensions.PolicyCounts) extensions.ReleasePolicyStatus {
	shards := make([]extensions.PolicyCounts, max(own.Count, 1))
	if len(stored.Status.Shards) == len(shards) {
		copy(shards, stored.Status.Shards)
	}
	shards[own.Index] = counts
	status := extensions.ReleasePolicyStatus{ObservedGeneration: stored.Generation}
	for _, counts := range shards {
		status.SelectedReleases += counts.Selected
		status.BlockedReleases += counts.Blocked
	}
	if own.HasOthers() {
		status.Shards = shards
	}
	return status
}
