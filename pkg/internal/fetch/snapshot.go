package fetch

import (
	"container/list"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// maxSnapshotWeight bounds the memory of cached snapshots.
const maxSnapshotWeight = 32 << 20

// Snapshot is a set of files from a source. It is shared between callers, who must not modify it.
type Snapshot struct {
	// Revision is that of the Version, with an abbreviated hash in full.
	Revision string
	// Packaged is true of a chart that came as an archive.
	Packaged bool
	// Files is keyed by slash-separated path from the root of the source.
	Files map[string][]byte
	// Executable holds the files that have that mode.
	Executable map[string]bool
}

// Digest depends on the paths and contents of files alone. It decides whether a Release renders again, so its form must never change.
func Digest(files map[string][]byte) string {
	var listing []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		listing = fmt.Appendf(listing, "%x %s\x00", sha256.Sum256(files[name]), name)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(listing))
}

type snapshotKey struct {
	contentKey
	paths string
}

// snapshotCache keeps the most recently used snapshots, up to a total size.
type snapshotCache struct {
	maxWeight int

	mu      sync.Mutex
	entries map[snapshotKey]*list.Element
	byUse   list.List
	weight  int
}

type snapshotEntry struct {
	key      snapshotKey
	snapshot *Snapshot
	weight   int
}

func newSnapshotCache() *snapshotCache {
	return &snapshotCache{maxWeight: maxSnapshotWeight, entries: map[snapshotKey]*list.Element{}}
}

func (c *snapshotCache) get(key snapshotKey) *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.byUse.MoveToFront(element)
	return element.Value.(snapshotEntry).snapshot
}

func (c *snapshotCache) add(key snapshotKey, snapshot *Snapshot) {
	const overhead = 128
	weight := overhead + len(key.paths)
	for name, content := range snapshot.Files {
		weight += overhead + len(name) + len(content)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if weight > c.maxWeight || c.entries[key] != nil {
		return
	}
	c.entries[key] = c.byUse.PushFront(snapshotEntry{key, snapshot, weight})
	c.weight += weight
	for c.weight > c.maxWeight {
		c.remove(c.byUse.Back())
	}
}

func (c *snapshotCache) forget(src *source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.entries {
		if key.source == src {
			c.remove(element)
		}
	}
}

func (c *snapshotCache) remove(element *list.Element) {
	entry := c.byUse.Remove(element).(snapshotEntry)
	delete(c.entries, entry.key)
	c.weight -= entry.weight
}
