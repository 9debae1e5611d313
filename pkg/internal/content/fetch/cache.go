package fetch

import (
	"context"
	"fmt"
	"sync"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	// maxCachedDownloads limits the number of idle downloads, and therefore the number of open files. maxCacheBytes limits the
	// disk space that idle downloads use.
	maxCachedDownloads = 256
	maxCacheBytes      = 1 << 30
)

type downloadKey struct {
	source  *source
	version upstream.Version
}

// downloadCache lets all readers of the same version of a source share one download, both while it is being fetched and
// afterwards. The lock is never held during a fetch or a read.
type downloadCache struct {
	maxDownloads int
	maxBytes     int64

	mu      sync.Mutex
	entries map[downloadKey]*cacheEntry
	clock   uint64
}

type cacheEntry struct {
	key    downloadKey
	cancel context.CancelFunc
	// done is closed when the fetch has ended.
	done chan struct{}

	download *filetree.Download
	err      error
	users    int
	lastUsed uint64
}

func newDownloadCache() *downloadCache {
	return &downloadCache{maxDownloads: maxCachedDownloads, maxBytes: maxCacheBytes, entries: map[downloadKey]*cacheEntry{}}
}

// get returns the download of a version, and calls fetch if the version is not cached. The download stays on disk at least until
// ctx ends. A fetch continues for as long as any caller is waiting for it.
func (c *downloadCache) get(ctx context.Context, key downloadKey, fetch func(context.Context) (*filetree.Download, error)) (*filetree.Download, error) {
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

func (c *downloadCache) acquire(ctx context.Context, key downloadKey, fetch func(context.Context) (*filetree.Download, error)) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		entry = &cacheEntry{key: key, cancel: cancel, done: make(chan struct{})}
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

func (c *downloadCache) finish(entry *cacheEntry, fetched *filetree.Download, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.download, entry.err = fetched, err
	if err != nil || entry.users == 0 {
		c.remove(entry)
	}
	close(entry.done)
}

func (c *downloadCache) release(entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.users--; entry.users > 0 {
		return
	}
	if entry.download == nil || c.entries[entry.key] != entry {
		c.remove(entry)
	}
	c.evict()
}

// remove takes an entry out of the cache, and frees the download if nobody is using it. If the entry still has users, release
// calls remove again when the last user is done.
func (c *downloadCache) remove(entry *cacheEntry) {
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

// evict removes idle downloads, least recently used first, until the rest are within the limits. It always keeps the most
// recently used idle download.
func (c *downloadCache) evict() {
	for {
		var oldest *cacheEntry
		count, size := 0, int64(0)
		for _, entry := range c.entries {
			if entry.users > 0 {
				continue
			}
			count++
			size += entry.download.Size()
			if oldest == nil || entry.lastUsed < oldest.lastUsed {
				oldest = entry
			}
		}
		if count <= 1 || (count <= c.maxDownloads && size <= c.maxBytes) {
			return
		}
		c.remove(oldest)
	}
}

func (c *downloadCache) forget(src *source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		if key.source == src {
			c.remove(entry)
		}
	}
}
