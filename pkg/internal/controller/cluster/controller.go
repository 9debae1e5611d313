// Package cluster says whether each Cluster can be reached, and keeps it until its Releases are gone.
package cluster

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

const probeInterval = time.Minute

type reconciler struct {
	*controller.Manager
}

// Add adds the controller to a manager.
func Add(manager *controller.Manager) error {
	r := reconciler{manager}
	comesOrGoes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return builder.ControllerManagedBy(manager).
		For(&core.Cluster{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&core.Release{}, handler.EnqueueRequestsFromMapFunc(r.deletedClusterOf), builder.WithPredicates(comesOrGoes)).
		WithOptions(manager.ControllerOptions()).
		Complete(r)
}

func (r reconciler) deletedClusterOf(ctx context.Context, release client.Object) []reconcile.Request {
	destination, err := r.Destination(ctx, release.(*core.Release))
	if err != nil || destination.Cluster.DeletionTimestamp == nil {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(destination.Cluster)}}
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &core.Cluster{}
	if err := r.GetClient().Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	act := r.probe
	if cluster.DeletionTimestamp != nil {
		act = r.finalize
	}
	return controller.Finish(time.Now().Add(probeInterval), act(ctx, cluster))
}

func (r reconciler) probe(ctx context.Context, cluster *core.Cluster) error {
	target, err := r.Targets.For(cluster)
	if err != nil {
		return err
	}
	before := cluster.Status.DeepCopy()
	version, err := target.Version()
	cluster.Status.ObservedGeneration, cluster.Status.Reachable = cluster.Generation, err == nil
	if err == nil {
		cluster.Status.DiscoveredVersion = version
	}
	controller.SetReady(&cluster.Status.Conditions, cluster.Generation, err)
	if equality.Semantic.DeepEqual(before, &cluster.Status) {
		return nil
	}
	return r.GetClient().Status().Update(ctx, cluster)
}

func (r reconciler) finalize(ctx context.Context, cluster *core.Cluster) error {
	var list core.ReleaseList
	if err := r.GetClient().List(ctx, &list, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	releases := slices.DeleteFunc(list.Items, func(release core.Release) bool { return !controller.GoesTo(&release, cluster) })
	if len(releases) == 0 {
		return controller.DropFinalizer(ctx, r.GetClient(), cluster)
	}
	var names []string
	for _, release := range releases {
		names = append(names, release.Name)
		if cluster.Spec.DeletionPolicy.PruneReleases && release.DeletionTimestamp == nil {
			if err := r.GetClient().Delete(ctx, &release, client.Preconditions{UID: &release.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	slices.Sort(names)
	cluster.Status.ObservedGeneration = cluster.Generation
	if !meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
		Type: core.ConditionReady, Status: metav1.ConditionFalse, Reason: core.ReasonDeleting, ObservedGeneration: cluster.Generation,
		Message: text.Clip("it stays until its Releases are gone: " + text.List(names)),
	}) {
		return nil
	}
	return client.IgnoreNotFound(r.GetClient().Status().Update(ctx, cluster))
}
