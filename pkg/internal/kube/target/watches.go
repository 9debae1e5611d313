package target

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Lens says which objects a program watches, and what it keeps of them.
type Lens[T any] struct {
	// Selector picks the objects by label.
	Selector string
	// WithinNamespace keeps each watch to the namespace that it was opened for, whatever the identity may see.
	WithinNamespace bool
	// Owner names the Release that an object's changes concern. With the zero value, they concern every user of the watch.
	Owner func(*unstructured.Unstructured) types.NamespacedName
	// Project makes the small value that is kept in memory. It may change the object.
	Project func(*unstructured.Unstructured) T
}

// Watches starts a watch when the first Release needs it, and stops it when the last has gone.
type Watches[T any] struct {
	lens   Lens[T]
	notify func(types.NamespacedName)

	mutex sync.Mutex
	views map[viewKey]*View[T]
}

type viewKey struct {
	target    *Target
	resource  schema.GroupVersionResource
	namespace string
}

// NewWatches returns watches that call notify with each Release that should look again.
func NewWatches[T any](lens Lens[T], notify func(types.NamespacedName)) *Watches[T] {
	return &Watches[T]{lens: lens, notify: notify, views: map[viewKey]*View[T]{}}
}

// Open returns a view that covers a kind in a namespace, for a Release's use. It watches across namespaces where the identity may.
// If the cluster lacks the kind, IsAbsent is true of the error.
func (w *Watches[T]) Open(ctx context.Context, target *Target, user types.NamespacedName, kind schema.GroupVersionKind, namespace string) (*View[T], error) {
	view, err := w.open(ctx, target, user, kind, namespace)
	if apierrors.IsNotFound(err) {
		// The version is no longer served, and the objects may be there under another.
		if err := target.forgetKinds(); err != nil {
			return nil, err
		}
		view, err = w.open(ctx, target, user, kind, namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", kind.Kind, err)
	}
	return view, nil
}

func (w *Watches[T]) open(ctx context.Context, target *Target, user types.NamespacedName, kind schema.GroupVersionKind, namespace string) (*View[T], error) {
	mapping, err := target.anyMapping(kind)
	if err != nil {
		return nil, err
	}
	if w.lens.WithinNamespace {
		return w.join(ctx, viewKey{target, mapping.Resource, namespace}, mapping, user)
	}
	if _, confined := target.confined.Load(mapping.Resource); !confined {
		view, err := w.join(ctx, viewKey{target: target, resource: mapping.Resource}, mapping, user)
		if !apierrors.IsForbidden(err) || !isNamespaced(mapping) {
			return view, err
		}
	}
	view, err := w.join(ctx, viewKey{target, mapping.Resource, namespace}, mapping, user)
	if err == nil {
		target.confined.Store(mapping.Resource, true)
	}
	return view, err
}

// join adds a user to a view, which it starts if need be, and waits for its first list.
func (w *Watches[T]) join(ctx context.Context, key viewKey, mapping *meta.RESTMapping, user types.NamespacedName) (*View[T], error) {
	w.mutex.Lock()
	view := w.views[key]
	if view == nil {
		view = w.start(context.WithoutCancel(ctx), key, mapping)
		w.views[key] = view
	}
	view.users.Insert(user)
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
	view := newView(w.lens, mapping, stop)
	go func() {
		defer stop()
		view.listErr = view.list(ctx, scoped(key.target.dynamic, mapping, key.namespace))
		if view.listErr != nil {
			w.remove(key, view)
			close(view.listed)
			return
		}
		close(view.listed)
		following, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(key.target.retired, cancel)()
		open := func(options metav1.ListOptions) (watch.Interface, error) {
			return key.target.watch(following, mapping, key.namespace, options)
		}
		view.follow(following, open, func(owner types.NamespacedName) {
			if owner.Name != "" {
				w.notify(owner)
			} else {
				w.notifyUsers(view)
			}
		})
		if ctx.Err() != nil {
			return
		}
		// The users open the view anew, which lists again, or tells them why it cannot.
		w.remove(key, view)
		w.notifyUsers(view)
	}()
	return view
}

func (w *Watches[T]) remove(key viewKey, view *View[T]) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.views[key] == view {
		delete(w.views, key)
	}
}

func (w *Watches[T]) notifyUsers(view *View[T]) {
	w.mutex.Lock()
	users := view.users.UnsortedList()
	w.mutex.Unlock()
	for _, user := range users {
		w.notify(user)
	}
}

// Forget takes a Release off every watch.
func (w *Watches[T]) Forget(user types.NamespacedName) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for key, view := range w.views {
		if view.users.Delete(user).Len() == 0 {
			view.stop()
			delete(w.views, key)
		}
	}
}
