// Package fetch reads the files of sources.
//
// Its errors are written to statuses. They hold no credential, no URL and
// nothing that a server wrote, and the same fault always gives the same text.
package fetch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	listTimeout  = time.Minute
	fetchTimeout = 5 * time.Minute
)

// Git reads Git repositories over HTTP and HTTPS. It is safe for concurrent use.
type Git struct {
	dir       string
	maxSize   int64
	packs     *packCache
	snapshots *snapshotCache

	mu      sync.Mutex
	sources map[string]*source
}

// NewGit returns a client that keeps what it fetches on the file system of
// cacheDir. The files have no names, so they go with the process however it ends.
func NewGit(cacheDir string) (*Git, error) {
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the Git cache: %w", err)
	}
	return &Git{
		dir:       cacheDir,
		maxSize:   maxSourceSize,
		packs:     newPackCache(),
		snapshots: newSnapshotCache(),
		sources:   map[string]*source{},
	}, nil
}

// List asks the remote for its branches and tags. An empty repository has none, and is no error.
func (g *Git) List(ctx context.Context, remote Remote) (*Refs, error) {
	src, err := g.source(remote)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, tooSlow(listTimeout))
	defer cancel()
	_, advertised, err := src.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the repository: %w", explain(ctx, err))
	}
	return newRefs(advertised), nil
}

// Read returns the files of a commit that lie at or under each of paths.
func (g *Git) Read(ctx context.Context, remote Remote, commit string, paths []string) (*Snapshot, error) {
	hash, err := parseCommit(commit)
	if err != nil {
		return nil, err
	}
	if paths, err = cleanPaths(paths); err != nil {
		return nil, err
	}
	src, err := g.source(remote)
	if err != nil {
		return nil, err
	}
	key := snapshotKey{commitKey{src, hash}, fmt.Sprintf("%q", paths)}
	if snapshot := g.snapshots.get(key); snapshot != nil {
		return snapshot, nil
	}

	var snapshot *Snapshot
	download := func(ctx context.Context) (*pack, error) { return g.download(ctx, src, hash) }
	err = g.packs.use(ctx, key.commitKey, download, func(p *pack) error {
		// Whoever had the pack before may have read the same paths.
		if snapshot = g.snapshots.get(key); snapshot != nil {
			return nil
		}
		files, err := readFiles(ctx, p.open(), hash, paths, g.maxSize)
		if err != nil {
			return err
		}
		snapshot = newSnapshot(files)
		g.snapshots.add(key, snapshot)
		return nil
	})
	return snapshot, err
}

// Forget drops the connections and the cached content of a source.
func (g *Git) Forget(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forget(key)
}

func (g *Git) forget(key string) {
	if src := g.sources[key]; src != nil {
		delete(g.sources, key)
		src.connections.CloseIdleConnections()
		g.packs.forget(src)
		g.snapshots.forget(src)
	}
}

// source returns the state kept for a remote, afresh if anything about the remote has changed.
func (g *Git) source(remote Remote) (*source, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if src := g.sources[remote.Key]; src != nil && src.remote.equal(remote) {
		return src, nil
	}
	g.forget(remote.Key)
	remote.CABundle = slices.Clone(remote.CABundle)
	src, err := newSource(remote)
	if err != nil {
		return nil, err
	}
	g.sources[remote.Key] = src
	return src, nil
}

// commitKey names the source by identity, so that nothing cached outlives a change to its Remote.
type commitKey struct {
	source *source
	commit plumbing.Hash
}
