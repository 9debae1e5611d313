package framework

import (
	"context"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	// reconnectDelay is the initial delay before reconnecting to convoy's API server. It can be short, because only a few clients
	// watch that server.
	reconnectDelay = 250 * time.Millisecond
	// maxReconnectDelay is the maximum backoff of a list that keeps failing.
	maxReconnectDelay = 2 * time.Second
)

func reconnectBackoff() wait.Backoff {
	return wait.Backoff{Duration: reconnectDelay, Factor: 1.5, Jitter: 0.2, Steps: math.MaxInt, Cap: maxReconnectDelay}
}

// newInformer returns an informer that reconnects within seconds after the API server becomes available again. client-go's
// informer backs off for up to a minute, and does not expose its reflector's Backoff option. A finished migration could
// stay unnoticed for that long.
func newInformer(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	retrying := &retryingListWatch{source: cache.ToListerWatcherWithContext(source)}
	informer := cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc:  retrying.list,
		WatchFuncWithContext: retrying.watch,
	}, retrying), example, resync, indexers)
	retrying.store = &consistentIndexer{Indexer: informer.GetIndexer()}
	return consistentInformer{informer, retrying.store}
}

// sourceWrapper changes what an informer lists and watches.
type sourceWrapper func(source cache.ListerWatcher, example runtime.Object) cache.ListerWatcher

// informerFactory returns the constructor for all informers of a cache. Releases change much more often than other
// objects, so they are watched with the given protobuf client.
func informerFactory(releases rest.Interface, wrap sourceWrapper) func(cache.ListerWatcher, runtime.Object, time.Duration, cache.Indexers) cache.SharedIndexInformer {
	return func(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
		switch example.(type) {
		case *metav1.PartialObjectMetadata:
			// These informers watch the metadata of all Secrets and ConfigMaps in the cluster. client-go's informer streams the
			// initial list, and its long backoff protects an overloaded kube-apiserver.
			return cache.NewSharedIndexInformer(wrap(source, example), example, resync, indexers)
		case *core.Release:
			source = cache.NewListWatchFromClient(releases, "releases", metav1.NamespaceAll, fields.Everything())
		}
		return newInformer(wrap(source, example), example, resync, indexers)
	}
}

// retryingListWatch hides connection failures from an informer: its list retries until it succeeds, and its watch never ends.
type retryingListWatch struct {
	source  cache.ListerWatcherWithContext
	store   *consistentIndexer
	version string
	// known contains the objects that the informer has received. It is used to work out what changed while the
	// watch was disconnected.
	known map[client.ObjectKey]client.Object
}

// stripUnusedFields removes the fields that no controller reads. For a metadata-only object that includes the annotations,
// because kubectl copies a Secret's data into the last-applied-configuration annotation.
func stripUnusedFields(obj client.Object) {
	obj.SetManagedFields(nil)
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		partial.Annotations = nil
	}
}

// stripMetadataTransform is the cache transform that calls stripUnusedFields for metadata-only objects. All other objects come
// from a retryingListWatch, which has already stripped them. They must not be modified, because it still uses them.
func stripMetadataTransform(obj any) (any, error) {
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		stripUnusedFields(partial)
	}
	return obj, nil
}

// IsWatchListSemanticsUnSupported makes the informer start with a list request instead of a streaming list.
func (*retryingListWatch) IsWatchListSemanticsUnSupported() bool { return true }

// list uses a consistent read, so that a new leader never starts with a cache that is older than the previous
// leader's last write.
func (s *retryingListWatch) list(ctx context.Context, _ metav1.ListOptions) (list runtime.Object, err error) {
	var reported bool
	if err := reconnectBackoff().DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if list, _, err = pager.New(s.source.ListWithContext).List(ctx, metav1.ListOptions{}); err != nil && !reported && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot list; trying again until it works")
			reported = true
		}
		return err == nil, nil
	}); err != nil {
		return nil, err
	}
	s.version, s.known = list.(metav1.ListInterface).GetResourceVersion(), map[client.ObjectKey]client.Object{}
	return list, meta.EachListItem(list, func(item runtime.Object) error {
		stripUnusedFields(item.(client.Object))
		// Without the copy, a pointer to one item would keep the whole list in memory.
		s.known[client.ObjectKeyFromObject(item.(client.Object))] = item.DeepCopyObject().(client.Object)
		return nil
	})
}

func (s *retryingListWatch) watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	send := func(event watch.Event) {
		select {
		case events <- event:
		case <-proxy.StopChan():
		}
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !s.forwardEvents(ctx, send) {
			s.relist(ctx, send)
		}
	}, reconnectDelay)
	return proxy, nil
}

// forwardEvents forwards the events of one watch. It reports whether the next watch can resume at the last resourceVersion.
func (s *retryingListWatch) forwardEvents(ctx context.Context, send func(watch.Event)) bool {
	events, err := s.source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: s.version, AllowWatchBookmarks: true})
	if err != nil {
		return false
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		obj, ok := event.Object.(client.Object)
		if !ok || event.Type == watch.Error {
			return false
		}
		s.version = obj.GetResourceVersion()
		stripUnusedFields(obj)
		switch event.Type {
		case watch.Added, watch.Modified:
			s.known[client.ObjectKeyFromObject(obj)] = obj
		case watch.Deleted:
			delete(s.known, client.ObjectKeyFromObject(obj))
		}
		send(event)
	}
	return true
}

// relist lists the objects again, and sends an event for each difference from the known objects.
func (s *retryingListWatch) relist(ctx context.Context, send func(watch.Event)) {
	before := s.known
	if _, err := s.list(ctx, metav1.ListOptions{}); err != nil {
		return
	}
	if events := eventsOfRelist(before, s.known, s.version); len(events) > 0 {
		s.store.holdReadsUntil(ctx, s.version, func() {
			for _, event := range events {
				send(event)
			}
		})
	}
}

// eventsOfRelist returns the events that turn one list into another, or nil if the lists are the same. A store has the
// resourceVersion of the new list only after it has received every difference.
func eventsOfRelist(before, after map[client.ObjectKey]client.Object, version string) (events []watch.Event) {
	for key, old := range before {
		if current := after[key]; current == nil || current.GetUID() != old.GetUID() {
			events = append(events, watch.Event{Type: watch.Deleted, Object: old})
		}
	}
	var written []client.Object
	for key, current := range after {
		if old := before[key]; old == nil || old.GetUID() != current.GetUID() || old.GetResourceVersion() != current.GetResourceVersion() {
			written = append(written, current)
		}
	}
	// The newest object comes last, because it can have the resourceVersion of the list.
	slices.SortFunc(written, compareResourceVersions)
	for _, obj := range written {
		events = append(events, watch.Event{Type: watch.Modified, Object: obj})
	}
	if len(events) == 0 {
		return nil
	}
	// A bookmark must be of the watched kind. Only its resourceVersion is read.
	bookmark := events[0].Object.DeepCopyObject().(client.Object)
	bookmark.SetResourceVersion(version)
	return append(events, watch.Event{Type: watch.Bookmark, Object: bookmark})
}

func compareResourceVersions(a, b client.Object) int {
	// This cannot fail, because kube-apiserver and convoy's API server both use the revisions of etcd.
	order, _ := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return order
}
