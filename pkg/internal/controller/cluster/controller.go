// Package cluster says whether each Cluster can be reached, and keeps it until its Releases are gone.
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
	// retryInterval follows a Cluster that is not Ready: its ServiceAccount is often applied a moment after it.
	retryInterval = 5 * time.Second
)

type reconciler struct {
	*framework.Manager
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager) error {
	r, queue := reconciler{manager}, &framework.Queue{}
	manager.Targets.Subscribe(queue.Add)
	comesOrGoes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return builder.ControllerManagedBy(manager).
		For(&core.Cluster{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&core.Release{}, handler.EnqueueRequestsFromMapFunc(r.deletedClusterOf), builder.WithPredicates(comesOrGoes)).
		WatchesRawSource(queue).
		WithOptions(manager.ControllerOptions()).
		Complete(r)
}

func (r reconciler) deletedClusterOf(ctx context.Context, release client.Object) []reconcile.Request {
	cluster, err := r.ClusterOf(ctx, release.(*core.Release))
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
	releases := slices.DeleteFunc(list.Items, func(release core.Release) bool { return !framework.GoesTo(&release, cluster) })
	if cluster.DeletionTimestamp != nil {
		if len(releases) == 0 {
			return framework.Finish(time.Time{}, framework.DropFinalizer(ctx, r.GetClient(), cluster))
		}
		if err := r.prune(ctx, cluster, releases); err != nil {
			return framework.Finish(time.Time{}, err)
		}
	}
	return framework.Finish(r.report(ctx, cluster, releases))
}

func (r reconciler) prune(ctx context.Context, cluster *core.Cluster, releases []core.Release) error {
	for _, release := range releases {
		if cluster.Spec.DeletionPolicy.PruneReleases && release.DeletionTimestamp == nil {
			if err := r.GetClient().Delete(ctx, &release, client.Preconditions{UID: &release.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// report writes the status, and returns when to look again.
func (r reconciler) report(ctx context.Context, cluster *core.Cluster, releases []core.Release) (time.Time, error) {
	before := cluster.Status.DeepCopy()
	var ready verdict
	if cluster.Spec.Agentless == nil {
		var err error
		if ready, err = r.probeHost(ctx, cluster); err != nil {
			return time.Time{}, err
		}
	} else if connection := r.Targets.Agentless(cluster); connection != nil {
		ready = noteConnection(cluster, connection, releases)
	} else {
		return time.Time{}, nil
	}
	nextLook := time.Now().Add(probeInterval)
	if ready != succeeded {
		nextLook = time.Now().Add(retryInterval)
	}
	conclude(cluster, ready, releases)
	if equality.Semantic.DeepEqual(before, &cluster.Status) {
		return nextLook, nil
	}
	return nextLook, client.IgnoreNotFound(r.GetClient().Status().Update(ctx, cluster))
}

func (r reconciler) probeHost(ctx context.Context, cluster *core.Cluster) (verdict, error) {
	host, err := r.Targets.InCluster(cluster)
	if err != nil {
		return verdict{}, err
	}
	version, err := host.Version()
	if cluster.Status.Reachable = err == nil; !cluster.Status.Reachable {
		return verdict{core.ReasonUnreachable, err.Error()}, nil
	}
	cluster.Status.DiscoveredVersion = version
	// Kubernetes lets an account that does not exist be impersonated.
	account := r.Targets.Account(cluster)
	err = r.GetClient().Get(ctx, account, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return verdict{core.ReasonNoCredentials, "there is no ServiceAccount " + account.String()}, nil
	}
	return succeeded, err
}
