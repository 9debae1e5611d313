package framework

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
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
	// reconnectPause is the first wait before another try to reach convoy's API server, which has only a few such clients.
	reconnectPause = 250 * time.Millisecond
	// longestReconnectPause bounds the back-off of a list that keeps failing.
	longestReconnectPause = 2 * time.Second
)

// newInformer returns an informer that is back within moments of the API server. A stock one backs off for up to
// a minute, which cannot be configured, and a finished migration would go unnoticed for that long.
func newInformer(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	steady := &steadySource{source: cache.ToListerWatcherWithContext(source)}
	return cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc:  steady.list,
		WatchFuncWithContext: steady.watch,
	}, steady), example, resync, indexers)
}

// informersWith returns the constructor of all informers. Releases change far more often than all else, and have their own client.
func informersWith(releases rest.Interface) func(cache.ListerWatcher, runtime.Object, time.Duration, cache.Indexers) cache.SharedIndexInformer {
	return func(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
		switch example.(type) {
		case *metav1.PartialObjectMetadata:
			// These are all the host's Secrets and ConfigMaps. The stock informer streams them, and spares a host that is in trouble.
			return cache.NewSharedIndexInformer(source, example, resync, indexers)
		case *core.Release:
			source = cache.NewListWatchFromClient(releases, "releases", metav1.NamespaceAll, fields.Everything())
		}
		return newInformer(source, example, resync, indexers)
	}
}

// steadySource gives an informer a list that never fails and a watch that never ends.
type steadySource struct {
	source  cache.ListerWatcherWithContext
	version string
	// known holds the objects that the informer has been told of, so that it can be told what changed during a break.
	known map[client.ObjectKey]client.Object
}

// slim drops what no controller reads. Where only metadata is watched, that includes annotations: kubectl keeps a Secret's data in one.
func slim(obj client.Object) {
	obj.SetManagedFields(nil)
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		partial.Annotations = nil
	}
}

// withoutUnreadFields applies slim in the stock informers. The others have done so already, and share their objects.
func withoutUnreadFields(obj any) (any, error) {
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		slim(partial)
	}
	return obj, nil
}

// IsWatchListSemanticsUnSupported has the informer begin with a list.
func (*steadySource) IsWatchListSemanticsUnSupported() bool { return true }

// list reads consistently, so that a new leader never starts from before the old one's last write.
func (s *steadySource) list(ctx context.Context, _ metav1.ListOptions) (list runtime.Object, err error) {
	var reported bool
	backoff := wait.Backoff{Duration: reconnectPause, Factor: 1.5, Jitter: 0.2, Steps: math.MaxInt, Cap: longestReconnectPause}
	if err := backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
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
		slim(item.(client.Object))
		// The copy keeps the whole list from staying in memory for the sake of one item.
		s.known[client.ObjectKeyFromObject(item.(client.Object))] = item.DeepCopyObject().(client.Object)
		return nil
	})
}

func (s *steadySource) watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	send := func(event watch.Event) {
		select {
		case events <- event:
		case <-proxy.StopChan():
		}
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !s.follow(ctx, send) {
			s.catchUp(ctx, send)
		}
	}, reconnectPause)
	return proxy, nil
}

// follow passes on the events of one watch, and is true if another can go on from where it ended.
func (s *steadySource) follow(ctx context.Context, send func(watch.Event)) bool {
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
		slim(obj)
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

// catchUp lists again, and sends the differences as events.
func (s *steadySource) catchUp(ctx context.Context, send func(watch.Event)) {
	before := s.known
	if _, err := s.list(ctx, metav1.ListOptions{}); err != nil {
		return
	}
	for key, old := range before {
		if now := s.known[key]; now == nil || now.GetUID() != old.GetUID() {
			send(watch.Event{Type: watch.Deleted, Object: old})
		}
	}
	for key, now := range s.known {
		if old := before[key]; old == nil || old.GetResourceVersion() != now.GetResourceVersion() {
			send(watch.Event{Type: watch.Modified, Object: now})
		}
	}
}
