package fetch

import (
	"context"
	"fmt"
	"sync"
)

const (
	// maxPacks bounds open files, and maxPackWeight the disk.
	maxPacks      = 256
	maxPackWeight = 1 << 30
	// indexWeight is added for each object, so that maxPackWeight bounds the indexes in memory as well.
	indexWeight = 2 << 10
)

// packCache shares packs, and the fetches that bring them, among their readers.
// Its lock is never held across a fetch or a read.
type packCache struct {
	maxPacks  int
	maxWeight int64

	mu      sync.Mutex
	entries map[commitKey]*packEntry
	clock   uint64
}

type packEntry struct {
	key    commitKey
	cancel context.CancelFunc
	// turn is empty until the fetch has ended. From then on, whoever holds its one token may read.
	turn chan struct{}

	pack     *pack
	err      error
	users    int
	lastUsed uint64
}

func newPackCache() *packCache {
	return &packCache{maxPacks: maxPacks, maxWeight: maxPackWeight, entries: map[commitKey]*packEntry{}}
}

// use calls read with the pack of a commit, which fetch brings if need be. A
// fetch goes on for as long as any caller is waiting for it.
func (c *packCache) use(ctx context.Context, key commitKey, fetch func(context.Context) (*pack, error), read func(*pack) error) error {
	entry := c.acquire(ctx, key, fetch)
	defer c.release(entry)
	select {
	case <-ctx.Done():
		return fmt.Errorf("fetching commit %s: %w", key.commit, ctx.Err())
	case token := <-entry.turn:
		defer func() { entry.turn <- token }()
	}
	if entry.err != nil {
		return entry.err
	}
	return read(entry.pack)
}

func (c *packCache) acquire(ctx context.Context, key commitKey, fetch func(context.Context) (*pack, error)) *packEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		entry = &packEntry{key: key, cancel: cancel, turn: make(chan struct{}, 1)}
		c.entries[key] = entry
		go func() {
			p, err := fetch(ctx)
			c.finish(entry, p, err)
		}()
	}
	c.clock++
	entry.lastUsed = c.clock
	entry.users++
	return entry
}

func (c *packCache) finish(entry *packEntry, p *pack, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.pack, entry.err = p, err
	if err != nil || entry.users == 0 {
		c.drop(entry)
	}
	entry.turn <- struct{}{}
}

func (c *packCache) release(entry *packEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.users--; entry.users > 0 {
		return
	}
	if entry.pack == nil || c.entries[entry.key] != entry {
		c.drop(entry)
	}
	c.evict()
}

// drop takes an entry out of the cache. If it has users, the last of them drops it again, and that frees it.
func (c *packCache) drop(entry *packEntry) {
	if c.entries[entry.key] == entry {
		delete(c.entries, entry.key)
	}
	if entry.users == 0 {
		entry.cancel()
		if entry.pack != nil {
			entry.pack.close()
		}
	}
}

// evict drops idle packs, the least recently used first, until they are within the bounds.
func (c *packCache) evict() {
	for {
		var oldest *packEntry
		count, weight := 0, int64(0)
		for _, entry := range c.entries {
			if entry.users > 0 {
				continue
			}
			count++
			weight += entry.pack.weight
			if oldest == nil || entry.lastUsed < oldest.lastUsed {
				oldest = entry
			}
		}
		if count <= 1 || (count <= c.maxPacks && weight <= c.maxWeight) {
			return
		}
		c.drop(oldest)
	}
}

func (c *packCache) forget(src *source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		if key.source == src {
			c.drop(entry)
		}
	}
}
