// Package cluster is the controller for Clusters. It reports whether each Cluster is reachable, and keeps a deleted Cluster's
// finalizer until all Releases that use the Cluster have been deleted.
package cluster

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
)

const (
	probeInterval = time.Minute
	// retryInterval replaces probeInterval while a Cluster is not Ready. It is short because a Cluster's ServiceAccount is often
	// applied just after the Cluster.
	retryInterval = 5 * time.Second
)

type reconciler struct {
	*framework.Manager
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager) error {
	r, queue := reconciler{manager}, &framework.Queue{}
	manager.Targets.Subscribe(manager.OnlyOwn(queue.Add))
	createsAndDeletes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return builder.ControllerManagedBy(manager).
		For(&core.Cluster{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&core.Release{}, handler.EnqueueRequestsFromMapFunc(r.terminatingClusterOf), builder.WithPredicates(createsAndDeletes)).
		WatchesRawSource(queue).
		WithOptions(manager.ControllerOptions()).
		Complete(r)
}

func (r reconciler) terminatingClusterOf(ctx context.Context, release client.Object) []reconcile.Request {
	cluster, err := r.Scope().ClusterOf(ctx, release.(*core.Release))
	if err != nil || cluster.DeletionTimestamp == nil {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(cluster)}}
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &core.Cluster{}
	if err := r.GetClient().Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var list core.ReleaseList
	if err := r.GetClient().List(ctx, &list, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	releases := slices.DeleteFunc(list.Items, func(release core.Release) bool { return !framework.UsesCluster(&release, cluster) })
	if cluster.DeletionTimestamp != nil {
		if len(releases) == 0 {
			return framework.ToResult(time.Time{}, framework.RemoveFinalizer(ctx, r.GetClient(), cluster))
		}
		if err := r.pruneReleases(ctx, cluster, releases); err != nil {
			return framework.ToResult(time.Time{}, err)
		}
	}
	return framework.ToResult(r.updateStatus(ctx, cluster, releases))
}

// pruneReleases deletes the Releases of a deleted Cluster, if its deletionPolicy asks for that.
func (r reconciler) pruneReleases(ctx context.Context, cluster *core.Cluster, releases []core.Release) error {
	for _, release := range releases {
		if cluster.Spec.DeletionPolicy.PruneReleases && release.DeletionTimestamp == nil {
			if err := r.GetClient().Delete(ctx, &release, client.Preconditions{UID: &release.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// updateStatus updates the Cluster's status, and returns the time of the next reconcile.
func (r reconciler) updateStatus(ctx context.Context, cluster *core.Cluster, releases []core.Release) (time.Time, error) {
	before := cluster.Status.DeepCopy()
	var ready readiness
	if cluster.Spec.Agentless == nil {
		var err error
		if ready, err = r.probeInCluster(ctx, cluster); err != nil {
			return time.Time{}, err
		}
	} else if connection := r.Targets.Agentless(cluster); connection != nil {
		ready = recordConnection(cluster, connection, releases)
	} else {
		return time.Time{}, nil
	}
	requeueAt := time.Now().Add(probeInterval)
	if ready != succeeded {
		requeueAt = time.Now().Add(retryInterval)
	}
	setReadyCondition(cluster, ready, releases)
	if equality.Semantic.DeepEqual(before, &cluster.Status) {
		return requeueAt, nil
	}
	return requeueAt, client.IgnoreNotFound(r.GetClient().Status().Update(ctx, cluster))
}

func (r reconciler) probeInCluster(ctx context.Context, cluster *core.Cluster) (readiness, error) {
	host, err := r.Targets.InCluster(cluster)
	if err != nil {
		return readiness{}, err
	}
	version, err := host.Version()
	if cluster.Status.Reachable = err == nil; !cluster.Status.Reachable {
		return readiness{core.ReasonUnreachable, err.Error()}, nil
	}
	cluster.Status.DiscoveredVersion = version
	// Check that the ServiceAccount exists, because Kubernetes also allows impersonating a ServiceAccount that does not.
	account := r.Targets.ServiceAccount(cluster)
	err = r.GetClient().Get(ctx, account, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return readiness{core.ReasonNoCredentials, "there is no ServiceAccount " + account.String()}, nil
	}
	return succeeded, err
}
