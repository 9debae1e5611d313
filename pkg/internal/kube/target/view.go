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

// minWatchInterval is the minimum time between the starts of two watches. It prevents a busy loop if the server ends or rejects
// every watch immediately.
const minWatchInterval = time.Second

// View is the cache of one watch. Unlike an informer's store, it also accepts the responses to convoy's own writes. So the health
// of an object that was just applied is never computed from its previous version.
type View[T any] struct {
	// Mapping identifies the watched resource.
	Mapping *meta.RESTMapping

	config      WatchConfig[T]
	stop        func()
	subscribers sets.Set[types.NamespacedName] // guarded by the mutex of Watches
	listed      chan struct{}
	listErr     error
	// siblings returns the Views in which other identities watch the same resource of the same cluster. It may be nil.
	siblings func() []*View[T]

	mutex       sync.RWMutex
	lastVersion string // the resourceVersion that the watch has reached
	objects     map[types.NamespacedName]item[T]
	owned       map[types.NamespacedName]sets.Set[types.NamespacedName]
}

type item[T any] struct {
	value   T
	version string
	owner   types.NamespacedName
}

func newView[T any](config WatchConfig[T], mapping *meta.RESTMapping, stop func()) *View[T] {
	return &View[T]{
		Mapping: mapping, config: config, stop: stop, subscribers: sets.New[types.NamespacedName](), listed: make(chan struct{}),
		objects: map[types.NamespacedName]item[T]{}, owned: map[types.NamespacedName]sets.Set[types.NamespacedName]{},
	}
}

// Get returns an object. It returns false if the object does not exist or does not match the label selector.
func (v *View[T]) Get(namespace, name string) (T, bool) {
	if !isNamespaced(v.Mapping) {
		namespace = ""
	}
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	found, ok := v.objects[types.NamespacedName{Namespace: namespace, Name: name}]
	return found.value, ok
}

// Owned returns the objects of an owner, in no particular order.
func (v *View[T]) Owned(owner types.NamespacedName) []T {
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	values := make([]T, 0, len(v.owned[owner]))
	for key := range v.owned[owner] {
		values = append(values, v.objects[key].value)
	}
	return values
}

// RecordWrite stores the response to a write in the cache, unless the watch has already reached that resourceVersion.
func (v *View[T]) RecordWrite(obj *unstructured.Unstructured) {
	key, written := v.toItem(obj)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if !IsOlder(written.version, v.lastVersion) && written.version != v.lastVersion {
		v.replace(key, written, true)
	}
}

func (v *View[T]) toItem(obj *unstructured.Unstructured) (types.NamespacedName, item[T]) {
	key := types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	result := item[T]{version: obj.GetResourceVersion(), owner: v.config.Owner(obj)}
	if shared, found := v.findShared(key, result.version); found {
		return key, shared
	}
	result.value = v.config.Transform(obj)
	return key, result
}

// findShared returns the item that another identity has made from the same version of an object, so that both keep one copy.
func (v *View[T]) findShared(key types.NamespacedName, version string) (item[T], bool) {
	if v.siblings == nil {
		return item[T]{}, false
	}
	for _, sibling := range v.siblings() {
		if found := sibling.itemOf(key); sibling != v && version != "" && found.version == version {
			return found, true
		}
	}
	return item[T]{}, false
}

func (v *View[T]) itemOf(key types.NamespacedName) item[T] {
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	return v.objects[key]
}

// replace stores or removes an object, unless the cache has a newer version of it. It returns the object's previous owner.
func (v *View[T]) replace(key types.NamespacedName, next item[T], exists bool) types.NamespacedName {
	old, known := v.objects[key]
	if known && IsOlder(next.version, old.version) {
		return old.owner
	}
	delete(v.objects, key)
	if known && v.owned[old.owner].Delete(key).Len() == 0 {
		delete(v.owned, old.owner)
	}
	if exists && (v.config.Ignores == nil || !v.config.Ignores(next.owner)) {
		v.objects[key] = next
		if v.owned[next.owner] == nil {
			v.owned[next.owner] = sets.New[types.NamespacedName]()
		}
		v.owned[next.owner].Insert(key)
	}
	return old.owner
}

// list fills the cache with a consistent read, so an object that is missing from the cache afterwards really did not exist.
func (v *View[T]) list(ctx context.Context, client dynamic.ResourceInterface) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := client.List(ctx, options)
		if err == nil {
			v.lastVersion = page.GetResourceVersion()
		}
		return page, err
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: v.config.Selector, FieldSelector: v.config.FieldSelector}, func(obj runtime.Object) error {
		key, listed := v.toItem(obj.(*unstructured.Unstructured))
		v.mutex.Lock()
		defer v.mutex.Unlock()
		v.replace(key, listed, true)
		return nil
	})
}

// watchLoop watches for changes after the list. It restarts a watch that ends normally, and returns when a watch fails or the
// context is cancelled.
func (v *View[T]) watchLoop(ctx context.Context, open func(metav1.ListOptions) (watch.Interface, error), changed func(owner types.NamespacedName)) {
	for {
		delay := time.After(minWatchInterval)
		events, err := open(metav1.ListOptions{
			LabelSelector: v.config.Selector, FieldSelector: v.config.FieldSelector, ResourceVersion: v.lastVersion, AllowWatchBookmarks: true,
		})
		if err == nil {
			err = v.receive(events, changed)
		}
		select {
		case <-ctx.Done():
			return
		case <-delay:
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
			v.lastVersion = obj.GetResourceVersion()
			v.mutex.Unlock()
			continue
		}
		key, next := v.toItem(obj)
		v.mutex.Lock()
		v.lastVersion = next.version
		previousOwner := v.replace(key, next, event.Type != watch.Deleted)
		v.mutex.Unlock()
		changed(next.owner)
		if previousOwner.Name != "" && previousOwner != next.owner {
			changed(previousOwner)
		}
	}
	return nil
}

// IsOlder reports whether version is older than other. Both must be resourceVersions of the same resource. It returns false if
// they are not numbers, as can happen with an aggregated API server.
func IsOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}
