package syncer

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// followers lets a Release be reconciled when another Release changes, such as the owner of a CRD that it shares.
// A subscription ends with the first change. The reconcile that follows subscribes again if it still has to.
type followers struct {
	requeue func(types.NamespacedName)

	mutex sync.Mutex
	// byRelease maps a Release to the Releases that follow it.
	byRelease map[types.NamespacedName]sets.Set[types.NamespacedName]
}

// follow must be called before the other Release is read from the cache. Otherwise a change could be missed.
func (f *followers) follow(follower, other types.NamespacedName) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.byRelease[other] == nil {
		f.byRelease[other] = sets.New[types.NamespacedName]()
	}
	f.byRelease[other].Insert(follower)
}

// wake requeues the followers of a Release that has changed, and ends their subscriptions.
func (f *followers) wake(changed client.Object) {
	f.wakeKey(client.ObjectKeyFromObject(changed))
}

// wakeAll is wake for each followed Release that matches.
func (f *followers) wakeAll(matches func(types.NamespacedName) bool) {
	f.mutex.Lock()
	followed := slices.Collect(maps.Keys(f.byRelease))
	f.mutex.Unlock()
	for _, key := range followed {
		if matches(key) {
			f.wakeKey(key)
		}
	}
}

func (f *followers) wakeKey(key types.NamespacedName) {
	f.mutex.Lock()
	woken := f.byRelease[key]
	delete(f.byRelease, key)
	f.mutex.Unlock()
	for follower := range woken {
		f.requeue(follower)
	}
}

// eventHandler calls wake once for each event. EnqueueRequestsFromMapFunc would call it for both versions of an updated
// Release and drop the second request, which loses a follower that has subscribed again in between.
func (f *followers) eventHandler() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { f.wake(e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) { f.wake(e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { f.wake(e.Object) },
	}
}

func (f *followers) forget(follower types.NamespacedName) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	maps.DeleteFunc(f.byRelease, func(_ types.NamespacedName, all sets.Set[types.NamespacedName]) bool {
		return all.Delete(follower).Len() == 0
	})
}
