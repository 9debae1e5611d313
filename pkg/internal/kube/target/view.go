package target

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"
)

// watchPause spaces the watches of a server that ends or refuses each at once.
const watchPause = time.Second

// View is what one watch has seen. Unlike an informer's store it takes the answers to our own writes,
// so that health is never judged on the version before the one just applied.
type View[T any] struct {
	// Mapping says which resource is watched.
	Mapping *meta.RESTMapping

	lens    Lens[T]
	stop    func()
	users   sets.Set[types.NamespacedName] // guarded by the mutex of Watches
	listed  chan struct{}
	listErr error

	mutex   sync.RWMutex
	seen    string // the resourceVersion that the watch has reached
	objects map[types.NamespacedName]item[T]
	owned   map[types.NamespacedName]sets.Set[types.NamespacedName]
}

type item[T any] struct {
	value   T
	version string
	owner   types.NamespacedName
}

func newView[T any](lens Lens[T], mapping *meta.RESTMapping, stop func()) *View[T] {
	return &View[T]{
		Mapping: mapping, lens: lens, stop: stop, users: sets.New[types.NamespacedName](), listed: make(chan struct{}),
		objects: map[types.NamespacedName]item[T]{}, owned: map[types.NamespacedName]sets.Set[types.NamespacedName]{},
	}
}

// Get returns an object, if it is there and the selector matches it.
func (v *View[T]) Get(namespace, name string) (T, bool) {
	if !isNamespaced(v.Mapping) {
		namespace = ""
	}
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	found, ok := v.objects[types.NamespacedName{Namespace: namespace, Name: name}]
	return found.value, ok
}

// Owned returns the objects of a Release, in no order.
func (v *View[T]) Owned(owner types.NamespacedName) []T {
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	values := make([]T, 0, len(v.owned[owner]))
	for key := range v.owned[owner] {
		values = append(values, v.objects[key].value)
	}
	return values
}

// Wrote shows the answer to a write at once, unless the watch is already past it.
func (v *View[T]) Wrote(obj *unstructured.Unstructured) {
	key, written := v.project(obj)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if !IsOlder(written.version, v.seen) && written.version != v.seen {
		v.replace(key, written, true)
	}
}

func (v *View[T]) project(obj *unstructured.Unstructured) (types.NamespacedName, item[T]) {
	key := types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	projected := item[T]{version: obj.GetResourceVersion(), owner: v.lens.Owner(obj)}
	projected.value = v.lens.Project(obj)
	return key, projected
}

// replace stores or removes an object, unless a later version of it is known, and returns its earlier owner.
func (v *View[T]) replace(key types.NamespacedName, next item[T], exists bool) types.NamespacedName {
	old, known := v.objects[key]
	if known && IsOlder(next.version, old.version) {
		return old.owner
	}
	delete(v.objects, key)
	if known && v.owned[old.owner].Delete(key).Len() == 0 {
		delete(v.owned, old.owner)
	}
	if exists {
		v.objects[key] = next
		if v.owned[next.owner] == nil {
			v.owned[next.owner] = sets.New[types.NamespacedName]()
		}
		v.owned[next.owner].Insert(key)
	}
	return old.owner
}

// list fills the view by a consistent read: what it lacks afterwards was really not there.
func (v *View[T]) list(ctx context.Context, client dynamic.ResourceInterface) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := client.List(ctx, options)
		if err == nil {
			v.seen = page.GetResourceVersion()
		}
		return page, err
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: v.lens.Selector}, func(obj runtime.Object) error {
		key, listed := v.project(obj.(*unstructured.Unstructured))
		v.replace(key, listed, true)
		return nil
	})
}

// follow watches from the list onwards, for as long as it can.
func (v *View[T]) follow(ctx context.Context, open func(metav1.ListOptions) (watch.Interface, error), changed func(owner types.NamespacedName)) {
	for {
		pause := time.After(watchPause)
		events, err := open(metav1.ListOptions{LabelSelector: v.lens.Selector, ResourceVersion: v.seen, AllowWatchBookmarks: true})
		if err == nil {
			err = v.receive(events, changed)
		}
		select {
		case <-ctx.Done():
			return
		case <-pause:
		}
		if err != nil {
			return
		}
	}
}

func (v *View[T]) receive(events watch.Interface, changed func(owner types.NamespacedName)) error {
	defer events.Stop()
	for event := range events.ResultChan() {
		obj, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if event.Type == watch.Bookmark {
			v.mutex.Lock()
			v.seen = obj.GetResourceVersion()
			v.mutex.Unlock()
			continue
		}
		key, next := v.project(obj)
		v.mutex.Lock()
		v.seen = next.version
		earlier := v.replace(key, next, event.Type != watch.Deleted)
		v.mutex.Unlock()
		changed(next.owner)
		if earlier.Name != "" && earlier != next.owner {
			changed(earlier)
		}
	}
	return nil
}

// IsOlder compares two resourceVersions of one resource. A server whose versions are no numbers has none that is older.
func IsOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}
