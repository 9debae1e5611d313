// Package fetch reads the files of sources: Git repositories, chart repositories and OCI registries. It chooses the
// protocol for each source and caches the downloads. The packages git, chartrepo and oci hold the protocols.
//
// Its errors are written to statuses. They hold no credential, no URL and
// nothing that a server wrote, and the same fault always gives the same text.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/chartrepo"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/git"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/oci"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

const (
	// DefaultMaxSize is the most that a version of a source may hold, unpacked.
	DefaultMaxSize = 512 << 20

	listTimeout  = time.Minute
	fetchTimeout = 5 * time.Minute
)

// protocol is a way to talk to one source.
type protocol interface {
	List(ctx context.Context, wanted []upstream.Selector) (upstream.Listing, error)
	// Download brings all the files of a version.
	Download(ctx context.Context, version upstream.Version) (filetree.Content, error)
}

// source is a Remote with its connections. The caches know it by identity, so that nothing in them outlives a change to its Remote.
type source struct {
	protocol
	remote upstream.Remote
	web    *upstream.Web
}

// Client reads sources. It is safe for concurrent use.
type Client struct {
	options  upstream.Options
	contents *contentCache

	mu      sync.Mutex
	sources map[string]*source
}

// NewClient returns a Client with empty caches.
func NewClient(options upstream.Options) (*Client, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the cache of sources: %w", err)
	}
	options.MaxSize = cmp.Or(options.MaxSize, DefaultMaxSize)
	return &Client{options: options, contents: newContentCache(), sources: map[string]*source{}}, nil
}

// List asks a source what it holds. An OCI registry is asked for what is wanted only. An empty source is not an error.
func (c *Client) List(ctx context.Context, remote upstream.Remote, wanted ...upstream.Selector) (upstream.Listing, error) {
	src, err := c.source(remote)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, upstream.TooSlow(listTimeout))
	defer cancel()
	return src.List(ctx, wanted)
}

// Download brings a version to disk, unless it is there already. The Download can be read until ctx ends.
func (c *Client) Download(ctx context.Context, remote upstream.Remote, version upstream.Version) (*filetree.Download, error) {
	src, err := c.source(remote)
	if err != nil {
		return nil, err
	}
	return c.contents.hold(ctx, contentKey{src, version}, func(ctx context.Context) (*filetree.Download, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, upstream.TooSlow(fetchTimeout))
		defer cancel()
		var download *filetree.Download
		err := panics.Catch(func() error {
			fetched, err := src.Download(ctx, version)
			if err != nil {
				return upstream.Explain(ctx, err)
			}
			download = filetree.NewDownload(fetched, version, c.options.MaxSize)
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("fetching %s: %w", version, err)
		}
		return download, nil
	})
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
		src.web.Close()
		c.contents.forget(src)
	}
}

// source returns the state kept for a remote, afresh if anything about the remote has changed.
func (c *Client) source(remote upstream.Remote) (*source, error) {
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

func newSource(remote upstream.Remote, options *upstream.Options) (*source, error) {
	location, err := address.Parse(remote.URL)
	if err != nil {
		return nil, upstream.ErrURL
	}
	src := &source{remote: remote}
	if src.web, err = upstream.NewWeb(remote, &options.Hosts); err != nil {
		return nil, err
	}
	isWeb := location.Scheme == "http" || location.Scheme == "https"
	if isWeb && location.User != nil {
		if remote.Username+remote.Password+remote.Token == "" {
			remote.Username = location.User.Username()
			remote.Password, _ = location.User.Password()
		}
		location.User = nil
	}
	switch {
	case remote.Kind == upstream.GitRepository && isWeb:
		src.protocol, err = git.NewOverHTTP(remote, location, src.web, options)
	case remote.Kind == upstream.GitRepository && location.Scheme == "ssh":
		src.protocol, err = git.NewOverSSH(remote, location, options)
	case remote.Kind == upstream.HelmRegistry && isWeb:
		src.protocol = chartrepo.New(remote, location, src.web, options)
	case remote.Kind == upstream.OCIRegistry && location.Scheme == "oci":
		src.protocol, err = oci.New(remote, location, src.web, options)
	default:
		err = upstream.ErrURL
	}
	return src, err
}
