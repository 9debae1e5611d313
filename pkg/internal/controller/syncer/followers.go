package syncer

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// followers lets a Release be reconciled when another Release changes, such as the owner of a CRD that it shares.
// A subscription ends with the first change. The reconcile that follows subscribes again if it still has to.
type followers struct {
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

// take returns the followers of a Release that has changed, and ends their subscriptions.
func (f *followers) take(_ context.Context, changed client.Object) (requests []reconcile.Request) {
	key := client.ObjectKeyFromObject(changed)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for follower := range f.byRelease[key] {
		requests = append(requests, reconcile.Request{NamespacedName: follower})
	}
	delete(f.byRelease, key)
	return requests
}

func (f *followers) forget(follower types.NamespacedName) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	maps.DeleteFunc(f.byRelease, func(_ types.NamespacedName, all sets.Set[types.NamespacedName]) bool {
		return all.Delete(follower).Len() == 0
	})
}
