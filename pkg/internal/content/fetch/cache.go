package fetch

import (
	"context"
	"fmt"
	"sync"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	// maxContents bounds open files, and maxCacheWeight the disk.
	maxContents    = 256
	maxCacheWeight = 1 << 30
)

type contentKey struct {
	source  *source
	version upstream.Version
}

// contentCache shares contents, and the fetches that bring them, among their readers.
// Its lock is never held across a fetch or a read.
type contentCache struct {
	maxContents int
	maxWeight   int64

	mu      sync.Mutex
	entries map[contentKey]*contentEntry
	clock   uint64
}

type contentEntry struct {
	key    contentKey
	cancel context.CancelFunc
	// done is closed when the fetch has ended.
	done chan struct{}

	download *filetree.Download
	err      error
	users    int
	lastUsed uint64
}

func newContentCache() *contentCache {
	return &contentCache{maxContents: maxContents, maxWeight: maxCacheWeight, entries: map[contentKey]*contentEntry{}}
}

// hold returns the download of a version, which fetch brings if need be, and keeps it on disk until ctx ends.
// A fetch goes on for as long as any caller is waiting for it.
func (c *contentCache) hold(ctx context.Context, key contentKey, fetch func(context.Context) (*filetree.Download, error)) (*filetree.Download, error) {
	entry := c.acquire(ctx, key, fetch)
	select {
	case <-ctx.Done():
		c.release(entry)
		return nil, fmt.Errorf("fetching %s: %w", key.version, ctx.Err())
	case <-entry.done:
	}
	if entry.err != nil {
		c.release(entry)
		return nil, entry.err
	}
	context.AfterFunc(ctx, func() { c.release(entry) })
	return entry.download, nil
}

func (c *contentCache) acquire(ctx context.Context, key contentKey, fetch func(context.Context) (*filetree.Download, error)) *contentEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		entry = &contentEntry{key: key, cancel: cancel, done: make(chan struct{})}
		c.entries[key] = entry
		go func() {
			fetched, err := fetch(ctx)
			c.finish(entry, fetched, err)
		}()
	}
	c.clock++
	entry.lastUsed = c.clock
	entry.users++
	return entry
}

func (c *contentCache) finish(entry *contentEntry, fetched *filetree.Download, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.download, entry.err = fetched, err
	if err != nil || entry.users == 0 {
		c.drop(entry)
	}
	close(entry.done)
}

func (c *contentCache) release(entry *contentEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.users--; entry.users > 0 {
		return
	}
	if entry.download == nil || c.entries[entry.key] != entry {
		c.drop(entry)
	}
	c.evict()
}

// drop takes an entry out of the cache. If it has users, the last of them drops it again, and that frees it.
func (c *contentCache) drop(entry *contentEntry) {
	if c.entries[entry.key] == entry {
		delete(c.entries, entry.key)
	}
	if entry.users == 0 {
		entry.cancel()
		if entry.download != nil {
			entry.download.Close()
		}
	}
}

// evict drops idle contents, the least recently used first, until they are within the bounds.
func (c *contentCache) evict() {
	for {
		var oldest *contentEntry
		count, weight := 0, int64(0)
		for _, entry := range c.entries {
			if entry.users > 0 {
				continue
			}
			count++
			weight += entry.download.Size()
			if oldest == nil || entry.lastUsed < oldest.lastUsed {
				oldest = entry
			}
		}
		if count <= 1 || (count <= c.maxContents && weight <= c.maxWeight) {
			return
		}
		c.drop(oldest)
	}
}

func (c *contentCache) forget(src *source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		if key.source == src {
			c.drop(entry)
		}
	}
}
