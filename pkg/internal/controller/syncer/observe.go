package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// watchConfig reports a change of a CRD to every Release that watches CRDs, because Releases other than its owner may share it.
// Of any other object of another shard, it keeps only the owner.
func watchConfig(own shard.Shard) target.WatchConfig[*apply.Live] {
	config := apply.WatchConfig
	config.Owner = func(obj *unstructured.Unstructured) types.NamespacedName {
		if manifest.RefOf(obj).Is(manifest.CRD) {
			return types.NamespacedName{}
		}
		return apply.WatchConfig.Owner(obj)
	}
	config.Transform = func(obj *unstructured.Unstructured) *apply.Live {
		if !own.HasOthers() || manifest.RefOf(obj).Is(manifest.CRD) {
			return apply.WatchConfig.Transform(obj)
		}
		// An object whose annotation someone has removed still has the label, and may belong to any shard.
		if ownership := apply.OwnershipOf(obj); ownership.Owner.Name != "" && !own.Owns(ownership.Owner.Namespace) {
			return &apply.Live{UID: obj.GetUID(), Ownership: ownership, MayInherit: true}
		}
		return apply.WatchConfig.Transform(obj)
	}
	return config
}

type viewKey struct {
	kind      schema.GroupVersionKind
	namespace string
}

// view is the watch of one kind in one namespace, or the error that kept it from starting.
// If it has neither, no such object can exist, for example because the cluster does not serve the kind.
type view struct {
	*target.View[*apply.Live]
	err error
}

func (r *reconciler) Observe(ctx context.Context, objects []manifest.Ref) map[manifest.Ref]syncplan.Observation {
	live, check := make(map[manifest.Ref]syncplan.Observation, len(objects)), &healthCheck{tracked: sets.New[types.UID]()}
	if r.destination.Target == nil {
		r.causes.Retain(r.key, nil)
		r.memory.hasObserved = false
		return live
	}
	r.openViews(ctx, objects)
	for _, ref := range objects {
		if _, known := live[ref]; !known {
			live[ref] = r.observe(ctx, ref, check)
		}
	}
	if !check.usesStorage {
		r.storage.Forget(r.key)
	}
	r.causes.Retain(r.key, check.tracked)
	r.memory.hasObserved = true
	return live
}

func (r *reconciler) observe(ctx context.Context, ref manifest.Ref, check *healthCheck) syncplan.Observation {
	view := r.view(ctx, ref)
	live := view.get(ref)
	switch {
	case view.err != nil:
		return syncplan.Observation{Error: new(classify(manifest.Object{}, view.err))}
	case live == nil || live.OwnerUID == "":
		return syncplan.Observation{}
	case live.OwnerUID == r.stored.UID:
		return r.describe(ctx, ref, view, live, check)
	case ref.Is(manifest.CRD):
		ifShared := r.describe(ctx, ref, view, live, check)
		ifShared.Shared = r.sharedCRD(ctx, ref, live.Ownership)
		return syncplan.Observation{OwnedByOther: true, IfShared: &ifShared}
	default:
		return syncplan.Observation{OwnedByOther: true}
	}
}

func (r *reconciler) describe(ctx context.Context, ref manifest.Ref, view view, live *apply.Live, check *healthCheck) syncplan.Observation {
	health, timers := r.healthOf(ctx, check, view.Mapping.Resource, ref.Namespace, live)
	return syncplan.Observation{
		Found: true, UID: live.UID, ResourceVersion: live.ResourceVersion, Resource: view.Mapping.Resource.GroupResource().String(),
		Annotations: live.Annotations, Fingerprint: fingerprint(live.Fingerprint), Terminating: live.Deleting, Finalizers: live.Finalizers,
		MayInherit: live.MayInherit, Health: health, HealthTimers: timers,
		Running: live.Running, Finished: live.Health.Problem != core.ObjectProgressing, DeferredTTL: live.DeferredTTL,
	}
}

func fingerprint(of apply.Fingerprint) syncplan.Fingerprint {
	return syncplan.Fingerprint{OwnedFields: of.OwnedFields, Version: of.ContentVersion}
}

// view returns the watch that covers an object. It opens each watch only once in a reconcile.
func (r *reconciler) view(ctx context.Context, ref manifest.Ref) view {
	key := viewKey{ref.GroupVersionKind(), ref.Namespace}
	if _, known := r.views[key]; !known {
		r.views[key] = r.openView(ctx, key)
	}
	return r.views[key]
}

// openViews opens the watches for the objects in parallel. An API server can take a second to answer the first list of a new kind.
func (r *reconciler) openViews(ctx context.Context, objects []manifest.Ref) {
	missing := sets.New[viewKey]()
	for _, ref := range objects {
		key := viewKey{ref.GroupVersionKind(), ref.Namespace}
		if _, known := r.views[key]; !known {
			missing.Insert(key)
		}
	}
	keys, opened := missing.UnsortedList(), make([]view, missing.Len())
	// Every key needs a result, because an empty view would mean that its objects do not exist.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelRequests, len(keys), func(i int) { opened[i] = r.openView(ctx, keys[i]) })
	for i, key := range keys {
		r.views[key] = opened[i]
	}
}

func (r *reconciler) openView(ctx context.Context, key viewKey) (opened view) {
	opened.View, opened.err = r.watches.Open(ctx, r.destination.Target, r.key, key.kind, key.namespace)
	if target.IsAbsent(opened.err) || apierrors.IsForbidden(opened.err) && r.isDeletedWithNamespace(ctx, key.namespace) {
		opened.err = nil
	}
	return opened
}

// get returns an object that any Release has applied, or nil if the watch shows no such object.
func (v view) get(ref manifest.Ref) *apply.Live {
	if v.View == nil {
		return nil
	}
	live, _ := v.Get(ref.Namespace, ref.Name)
	return live
}

// isDeletedWithNamespace reports whether a namespace is the Release's own, and is terminating.
// The identity then loses its permissions, but Kubernetes deletes the objects anyway.
func (r *reconciler) isDeletedWithNamespace(ctx context.Context, name string) bool {
	var namespace corev1.Namespace
	return r.stored.DeletionTimestamp != nil && r.destination.Cluster.Spec.Agentless == nil && name == r.stored.Namespace &&
		r.GetClient().Get(ctx, client.ObjectKey{Name: name}, &namespace) == nil && namespace.DeletionTimestamp != nil
}
