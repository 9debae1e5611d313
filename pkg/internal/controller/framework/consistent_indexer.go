package framework

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// storeCheckInterval is the time between two checks of whether a store has received all events of a relist.
const storeCheckInterval = time.Millisecond

// consistentIndexer keeps the controllers from reading a cache that has received only a part of a relist. Such a cache is in a
// state that never existed on the server. For example, it can lack both a deleted Release and the new Release that has replaced
// it, and a third Release would then delete a Namespace that is still in use.
//
// It covers the methods that controller-runtime's cache reads with.
type consistentIndexer struct {
	cache.Indexer
	relisting sync.RWMutex
}

// holdReadsUntil calls sendEvents. Reads wait from then until the store has the given resourceVersion, or the context ends.
func (c *consistentIndexer) holdReadsUntil(ctx context.Context, version string, sendEvents func()) {
	c.relisting.Lock()
	defer c.relisting.Unlock()
	sendEvents()
	// The poll returns an error only when the informer stops.
	_ = wait.PollUntilContextCancel(ctx, storeCheckInterval, true, func(context.Context) (bool, error) {
		return c.LastStoreSyncResourceVersion() == version, nil
	})
}

func (c *consistentIndexer) GetByKey(key string) (any, bool, error) {
	c.relisting.RLock()
	defer c.relisting.RUnlock()
	return c.Indexer.GetByKey(key)
}

func (c *consistentIndexer) List() []any {
	c.relisting.RLock()
	defer c.relisting.RUnlock()
	return c.Indexer.List()
}

func (c *consistentIndexer) ByIndex(index, value string) ([]any, error) {
	c.relisting.RLock()
	defer c.relisting.RUnlock()
	return c.Indexer.ByIndex(index, value)
}

// consistentInformer is an informer whose objects are read through a consistentIndexer.
type consistentInformer struct {
	cache.SharedIndexInformer
	indexer *consistentIndexer
}

func (i consistentInformer) GetIndexer() cache.Indexer {
	return i.indexer
}
