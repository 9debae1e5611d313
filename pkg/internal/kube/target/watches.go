package target

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// WatchConfig specifies which objects a controller watches, and what it keeps in memory for each of them.
type WatchConfig[T any] struct {
	// Selector is the label selector of the watch.
	Selector string
	// FieldSelector is the field selector of the watch.
	FieldSelector string
	// WithinNamespace limits each watch to the namespace that it was opened for, even if the identity may watch all namespaces.
	WithinNamespace bool
	// Owner returns the Release to notify when the object changes. If it returns the zero value, all subscribers of
	// the watch are notified.
	Owner func(*unstructured.Unstructured) types.NamespacedName
	// Ignores, if it is set, reports whether the objects of a Release are left out of the cache.
	Ignores func(owner types.NamespacedName) bool
	// Transform converts an object to the small value that is kept in memory. It may modify the object.
	Transform func(*unstructured.Unstructured) T
}

// Watches shares watches between Releases. It starts a watch when the first Release subscribes to it, and stops the watch when
// the last Release unsubscribes.
type Watches[T any] struct {
	config WatchConfig[T]
	notify func(types.NamespacedName)

	mutex sync.Mutex
	views map[viewKey]*View[T]
	// clusterWide contains the Views of all namespaces of the host cluster. The slices are replaced, and never modified.
	clusterWide map[schema.GroupVersionResource][]*View[T]
}

type viewKey struct {
	target    *Target
	resource  schema.GroupVersionResource
	namespace string
}

// NewWatches returns Watches that call notify with each Release that needs to be reconciled.
func NewWatches[T any](config WatchConfig[T], notify func(types.NamespacedName)) *Watches[T] {
	return &Watches[T]{config: config, notify: notify, views: map[viewKey]*View[T]{}, clusterWide: map[schema.GroupVersionResource][]*View[T]{}}
}

// Open subscribes a Release to a View that includes the objects of a kind in a namespace. It watches all namespaces if the
// identity has permission to. If the cluster does not serve the kind, IsAbsent returns true for the error.
func (w *Watches[T]) Open(ctx context.Context, target *Target, subscriber types.NamespacedName, kind schema.GroupVersionKind, namespace string) (*View[T], error) {
	view, err := w.open(ctx, target, subscriber, kind, namespace)
	if apierrors.IsNotFound(err) {
		// The API version is no longer served, but the objects may still exist in another version.
		if err := target.resetMappings(); err != nil {
			return nil, err
		}
		view, err = w.open(ctx, target, subscriber, kind, namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", kind.Kind, err)
	}
	return view, nil
}

func (w *Watches[T]) open(ctx context.Context, target *Target, subscriber types.NamespacedName, kind schema.GroupVersionKind, namespace string) (*View[T], error) {
	mapping, err := target.anyMapping(kind)
	if err != nil {
		return nil, err
	}
	if w.config.WithinNamespace {
		return w.subscribe(ctx, viewKey{target, mapping.Resource, namespace}, mapping, subscriber)
	}
	if _, namespacedOnly := target.namespacedOnly.Load(mapping.Resource); !namespacedOnly {
		view, err := w.subscribe(ctx, viewKey{target: target, resource: mapping.Resource}, mapping, subscriber)
		if !apierrors.IsForbidden(err) || !isNamespaced(mapping) {
			return view, err
		}
	}
	view, err := w.subscribe(ctx, viewKey{target, mapping.Resource, namespace}, mapping, subscriber)
	if err == nil {
		target.namespacedOnly.Store(mapping.Resource, true)
	}
	return view, err
}

// subscribe adds a subscriber to a View, starts the View if necessary, and waits for its initial list.
func (w *Watches[T]) subscribe(ctx context.Context, key viewKey, mapping *meta.RESTMapping, subscriber types.NamespacedName) (*View[T], error) {
	w.mutex.Lock()
	view := w.views[key]
	if view == nil {
		view = w.start(context.WithoutCancel(ctx), key, mapping)
		w.views[key] = view
	}
	view.subscribers.Insert(subscriber)
	w.mutex.Unlock()

	select {
	case <-view.listed:
		return view, view.listErr
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *Watches[T]) start(ctx context.Context, key viewKey, mapping *meta.RESTMapping) *View[T] {
	ctx, stop := context.WithCancel(ctx)
	view := newView(w.config, mapping, stop)
	// Agentless Clusters share nothing, because a server that a tenant controls could claim to be any cluster.
	if key.target.isImpersonated {
		view.siblings = func() []*View[T] { return w.clusterWideViews(key.resource) }
		if key.namespace == "" {
			w.clusterWide[key.resource] = append(slices.Clip(w.clusterWide[key.resource]), view)
		}
	}
	go func() {
		defer stop()
		view.listErr = view.list(ctx, scoped(key.target.dynamic, mapping, key.namespace))
		if view.listErr != nil {
			w.remove(key, view)
			close(view.listed)
			return
		}
		close(view.listed)
		watchCtx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(key.target.watchCtx, cancel)()
		open := func(options metav1.ListOptions) (watch.Interface, error) {
			return key.target.watch(watchCtx, mapping, key.namespace, options)
		}
		view.watchLoop(watchCtx, open, func(owner types.NamespacedName) {
			if owner.Name != "" {
				w.notify(owner)
			} else {
				w.notifySubscribers(view)
			}
		})
		if ctx.Err() != nil {
			return
		}
		// The watch has ended. The subscribers will open the View again, which either lists again or returns the error to them.
		w.remove(key, view)
		w.notifySubscribers(view)
	}()
	return view
}

func (w *Watches[T]) remove(key viewKey, view *View[T]) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.views[key] == view {
		w.removeLocked(key, view)
	}
}

func (w *Watches[T]) removeLocked(key viewKey, view *View[T]) {
	delete(w.views, key)
	w.clusterWide[key.resource] = slices.DeleteFunc(slices.Clone(w.clusterWide[key.resource]), func(other *View[T]) bool { return other == view })
}

func (w *Watches[T]) clusterWideViews(resource schema.GroupVersionResource) []*View[T] {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.clusterWide[resource]
}

func (w *Watches[T]) notifySubscribers(view *View[T]) {
	w.mutex.Lock()
	subscribers := view.subscribers.UnsortedList()
	w.mutex.Unlock()
	for _, subscriber := range subscribers {
		w.notify(subscriber)
	}
}

// Forget unsubscribes a Release from all watches, and stops the watches that have no subscribers left.
func (w *Watches[T]) Forget(subscriber types.NamespacedName) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for key, view := range w.views {
		if view.subscribers.Delete(subscriber).Len() == 0 {
			view.stop()
			w.removeLocked(key, view)
		}
	}
}
