// Package fetch downloads the files of sources: Git repositories, Helm chart repositories and OCI registries. It chooses the
// protocol for each source and caches the downloads. The packages git, chartrepo and oci implement the protocols.
//
// The errors of this package are written to the status of API objects. They contain no credentials, no URLs and no text from the
// server, and the same failure always produces the same message.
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
	// DefaultMaxSize is the default limit on the unpacked size of one version of a source, in bytes.
	DefaultMaxSize = 512 << 20

	listTimeout  = time.Minute
	fetchTimeout = 5 * time.Minute
)

// protocol is a client for one source. Each kind of source has its own implementation.
type protocol interface {
	List(ctx context.Context, wanted []upstream.Selector) (upstream.Listing, error)
	// Download fetches all files of a version.
	Download(ctx context.Context, version upstream.Version) (filetree.Content, error)
}

// source is a Remote together with its connections. The download cache is keyed by the pointer to the source, and a change to the
// Remote creates a new source, so nothing that was cached before the change is served after it.
type source struct {
	protocol
	remote    upstream.Remote
	transport *upstream.Transport
}

// Client reads sources. It is safe for concurrent use.
type Client struct {
	options   upstream.Options
	downloads *downloadCache

	mu      sync.Mutex
	sources map[string]*source
}

// NewClient returns a Client with empty caches.
func NewClient(options upstream.Options) (*Client, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the cache directory for sources: %w", err)
	}
	options.MaxSize = cmp.Or(options.MaxSize, DefaultMaxSize)
	return &Client{options: options, downloads: newDownloadCache(), sources: map[string]*source{}}, nil
}

// List returns the versions that a source offers. For an OCI registry, it looks up only the wanted selectors. An
// empty source is not an error.
func (c *Client) List(ctx context.Context, remote upstream.Remote, wanted ...upstream.Selector) (upstream.Listing, error) {
	src, err := c.source(remote)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, upstream.TooSlow(listTimeout))
	defer cancel()
	return src.List(ctx, wanted)
}

// Download fetches a version to disk, unless it is already cached. The returned Download can be read until ctx ends.
func (c *Client) Download(ctx context.Context, remote upstream.Remote, version upstream.Version) (*filetree.Download, error) {
	src, err := c.source(remote)
	if err != nil {
		return nil, err
	}
	return c.downloads.get(ctx, downloadKey{src, version}, func(ctx context.Context) (*filetree.Download, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, upstream.TooSlow(fetchTimeout))
		defer cancel()
		var download *filetree.Download
		err := panics.Catch(func() error {
			fetched, err := src.Download(ctx, version)
			if err != nil {
				return upstream.SanitizeError(ctx, err)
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

// RetryAt returns the time until which a server of the source with the given Remote.Key has asked not to be sent requests. Until
// then, List and Download fail without a request to that server. The time may be in the past, or zero.
func (c *Client) RetryAt(key string) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if src := c.sources[key]; src != nil {
		return src.transport.RetryAt()
	}
	return time.Time{}
}

// Forget closes the connections of the source with the given Remote.Key, and removes its downloads from the cache.
func (c *Client) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(key)
}

func (c *Client) forget(key string) {
	if src := c.sources[key]; src != nil {
		delete(c.sources, key)
		src.transport.Close()
		c.downloads.forget(src)
	}
}

// source returns the connections and the protocol client for a remote. It creates them again if any field of the
// remote has changed.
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
	if src.transport, err = upstream.NewTransport(remote, &options.Hosts); err != nil {
		return nil, err
	}
	if remote.Login, err = newLogin(remote, location, src.transport); err != nil {
		return nil, err
	}
	isHTTP := location.Scheme == "http" || location.Scheme == "https"
	if isHTTP && location.User != nil {
		if remote.Username+remote.Password+remote.Token == "" {
			remote.Username = location.User.Username()
			remote.Password, _ = location.User.Password()
		}
		location.User = nil
	}
	switch {
	case remote.Kind == upstream.GitRepository && isHTTP:
		src.protocol, err = git.NewOverHTTP(remote, location, src.transport, options)
	case remote.Kind == upstream.GitRepository && location.Scheme == "ssh":
		src.protocol, err = git.NewOverSSH(remote, location, options)
	case remote.Kind == upstream.HelmRegistry && isHTTP:
		src.protocol = chartrepo.New(remote, location, src.transport, options)
	case remote.Kind == upstream.OCIRegistry && location.Scheme == "oci":
		src.protocol, err = oci.New(remote, location, src.transport, options)
	default:
		err = upstream.ErrURL
	}
	return src, err
}
