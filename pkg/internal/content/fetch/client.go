// Package fetch reads the files of sources: Git repositories, chart repositories and OCI registries.
//
// Its errors are written to statuses. They hold no credential, no URL and
// nothing that a server wrote, and the same fault always gives the same text.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

const (
	// DefaultMaxSize is the most that a version of a source may hold, unpacked.
	DefaultMaxSize = 512 << 20

	listTimeout  = time.Minute
	fetchTimeout = 5 * time.Minute
)

// Options are an administrator's settings.
type Options struct {
	// Dir is where downloads are kept. The files have no names, so they go with the process however it ends.
	Dir     string
	MaxSize int64
	Hosts   address.Hosts
}

// Selector picks a version of a source: by Ref in Git, and by Name and Version in a registry.
type Selector struct {
	Ref           Ref
	Name, Version string
}

// Version is what a Selector came to. Equal Versions of one source have the same files.
type Version struct {
	// Revision is a commit or a version, as people know it. An abbreviated hash stays so until it is read.
	Revision string
	// Name and Digest identify an artifact in a registry. An index may give no digest.
	Name, Digest string
	// url is where the index says that a chart is.
	url string
}

// Listing is what a source held when it was listed.
type Listing interface {
	Resolve(Selector) (Version, error)
}

// ErrUnasked is a Listing's answer to a Selector that it would have had to be made for.
var ErrUnasked = errors.New("the listing was not made for this selector")

// protocol is a way to talk to one source.
type protocol interface {
	list(ctx context.Context, wanted []Selector) (Listing, error)
	// download brings all the files of a version.
	download(ctx context.Context, version Version) (content, error)
}

// source is a Remote with its connections. The caches know it by identity, so that nothing in them outlives a change to its Remote.
type source struct {
	protocol
	remote Remote
	web    *web
}

// Client reads sources. It is safe for concurrent use.
type Client struct {
	options  Options
	contents *contentCache

	mu      sync.Mutex
	sources map[string]*source
}

// NewClient returns a Client with empty caches.
func NewClient(options Options) (*Client, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the cache of sources: %w", err)
	}
	options.MaxSize = cmp.Or(options.MaxSize, DefaultMaxSize)
	return &Client{options: options, contents: newContentCache(), sources: map[string]*source{}}, nil
}

// List asks a source what it holds. An OCI registry is asked for what is wanted only. An empty source is no error.
func (c *Client) List(ctx context.Context, remote Remote, wanted ...Selector) (Listing, error) {
	src, err := c.source(remote)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, tooSlow(listTimeout))
	defer cancel()
	return src.list(ctx, wanted)
}

// Download brings a version to disk, unless it is there already. The Download can be read until ctx ends.
func (c *Client) Download(ctx context.Context, remote Remote, version Version) (*Download, error) {
	src, err := c.source(remote)
	if err != nil {
		return nil, err
	}
	return c.contents.hold(ctx, contentKey{src, version}, func(ctx context.Context) (*Download, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, tooSlow(fetchTimeout))
		defer cancel()
		download := &Download{version: version, limit: c.options.MaxSize}
		err := panics.Catch(func() (err error) {
			if download.content, err = src.download(ctx, version); err != nil {
				return explain(ctx, err)
			}
			download.Revision, download.Packaged = download.content.describe()
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("fetching %s: %w", version, err)
		}
		return download, nil
	})
}

func (v Version) String() string {
	if v.Name == "" {
		return "commit " + v.Revision
	}
	return fmt.Sprintf("version %s of %q", v.Revision, v.Name)
}

// Forget drops the connections and the cached content of a source.
func (c *Client) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(key)
}

func (c *Client) forget(key string) {
	if src := c.sources[key]; src != nil {
		delete(c.sources, key)
		src.web.connections.CloseIdleConnections()
		c.contents.forget(src)
	}
}

// source returns the state kept for a remote, afresh if anything about the remote has changed.
func (c *Client) source(remote Remote) (*source, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if src := c.sources[remote.Key]; src != nil && src.remote == remote {
		return src, nil
	}
	c.forget(remote.Key)
	src, err := newSource(remote, &c.options)
	if err != nil {
		return nil, err
	}
	c.sources[remote.Key] = src
	return src, nil
}
