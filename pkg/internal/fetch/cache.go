package fetch

import (
	"context"
	"fmt"
	"os"
	"sync"
)

const (
	// maxContents bounds open files, and maxCacheWeight the disk.
	maxContents    = 256
	maxCacheWeight = 1 << 30
	// indexWeight is added for each object, so that maxCacheWeight bounds the indexes in memory as well.
	indexWeight = 2 << 10
)

// content is all the files of one version of a source, on disk. It serves one reader at a time.
type content interface {
	open() (tree, error)
	// weight is what it counts for in the cache.
	weight() int64
	close()
}

type contentKey struct {
	source  *source
	version Version
}

// namelessFile returns a file that lasts as long as it is open, so that a crash leaves nothing to repair.
func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "content-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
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
	// turn is empty until the fetch has ended. From then on, whoever holds its one token may read.
	turn chan struct{}

	content  content
	err      error
	users    int
	lastUsed uint64
}

func newContentCache() *contentCache {
	return &contentCache{maxContents: maxContents, maxWeight: maxCacheWeight, entries: map[contentKey]*contentEntry{}}
}

// use calls read with the content of a version, which fetch brings if need be. A
// fetch goes on for as long as any caller is waiting for it.
func (c *contentCache) use(ctx context.Context, key contentKey, fetch func(context.Context) (content, error), read func(content) error) error {
	entry := c.acquire(ctx, key, fetch)
	defer c.release(entry)
	select {
	case <-ctx.Done():
		return fmt.Errorf("fetching %s: %w", key.version, ctx.Err())
	case token := <-entry.turn:
		defer func() { entry.turn <- token }()
	}
	if entry.err != nil {
		return entry.err
	}
	return read(entry.content)
}

func (c *contentCache) acquire(ctx context.Context, key contentKey, fetch func(context.Context) (content, error)) *contentEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		entry = &contentEntry{key: key, cancel: cancel, turn: make(chan struct{}, 1)}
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

func (c *contentCache) finish(entry *contentEntry, fetched content, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.content, entry.err = fetched, err
	if err != nil || entry.users == 0 {
		c.drop(entry)
	}
	entry.turn <- struct{}{}
}

func (c *contentCache) release(entry *contentEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.users--; entry.users > 0 {
		return
	}
	if entry.content == nil || c.entries[entry.key] != entry {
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
		if entry.content != nil {
			entry.content.close()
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
			weight += entry.content.weight()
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
