// Package chartrepo fetches charts from a Helm chart repository, which is an index.yaml and archives served over HTTP.
package chartrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/oci"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

const (
	// maxIndexBytes limits the size of an index, because the index is kept in memory while it is parsed.
	maxIndexBytes = 128 << 20

	ErrChartURL upstream.SafeError = "the index has no valid http, https or oci URL for this chart"

	errIdentityToken upstream.SafeError = "the credential plugin returned an identity token, which only an OCI registry accepts; use an OCIRegistry"
)

// Repository is a client for a server that provides an index.yaml and packaged charts.
type Repository struct {
	remote    upstream.Remote
	base      *url.URL
	transport *upstream.Transport
	options   *upstream.Options
	// cache contains exactly one value and also acts as a lock: only the goroutine that has received the value may request the
	// index. As a result, many charts that have the same dependency share one download of the index.
	cache chan *cachedIndex
}

// cachedIndex is the most recently read index. It avoids downloading, or at least parsing, an index that has not changed.
type cachedIndex struct {
	index
	requestedAt time.Time
	etag        string
	digest      [sha256.Size]byte
}

// New returns a client of the repository at a location.
func New(remote upstream.Remote, location *url.URL, transport *upstream.Transport, options *upstream.Options) *Repository {
	r := &Repository{remote: remote, base: location.JoinPath("/"), transport: transport, options: options, cache: make(chan *cachedIndex, 1)}
	r.cache <- &cachedIndex{}
	return r
}

// List reads the repository's index.
func (r *Repository) List(ctx context.Context, _ []upstream.Selector) (upstream.Listing, error) {
	calledAt := time.Now()
	var last *cachedIndex
	select {
	case last = <-r.cache:
		defer func() { r.cache <- last }()
	case <-ctx.Done():
		return nil, fmt.Errorf("reading index.yaml: %w", context.Cause(ctx))
	}
	if requestedAt := time.Now(); !last.requestedAt.After(calledAt) {
		current, err := r.readIndex(ctx, last)
		if err != nil {
			return nil, fmt.Errorf("reading index.yaml: %w", upstream.SanitizeError(ctx, err))
		}
		last, current.requestedAt = current, requestedAt
	}
	return last.index, nil
}

// readIndex downloads and parses the index, unless its ETag or its digest shows that it has not changed. It does not use
// Last-Modified, because that header misses a second change within the same second.
func (r *Repository) readIndex(ctx context.Context, last *cachedIndex) (*cachedIndex, error) {
	header := http.Header{}
	if last.etag != "" {
		header.Set("If-None-Match", last.etag)
	}
	response, err := r.get(ctx, r.base.JoinPath("index.yaml"), header)
	if status, _ := errors.AsType[upstream.StatusError](err); status == http.StatusNotModified && last.etag != "" {
		return last, nil
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxIndexBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxIndexBytes {
		return nil, upstream.SafeError(fmt.Sprintf("the index exceeds the limit of %d MiB", maxIndexBytes>>20))
	}
	current := &cachedIndex{etag: response.Header.Get("ETag"), digest: sha256.Sum256(data)}
	if last.digest == current.digest {
		current.index = last.index
	} else {
		current.index, err = parseIndex(data)
	}
	return current, err
}

// Download fetches a chart from the URL in the index, checks its digest, and unpacks it.
func (r *Repository) Download(ctx context.Context, version upstream.Version) (filetree.Content, error) {
	chartURL, err := url.Parse(version.URL)
	if err != nil {
		return nil, ErrChartURL
	}
	location := r.base.ResolveReference(chartURL)
	// As in Helm, the query of the repository's URL is also sent for charts with a relative URL. The query may be a signature.
	if chartURL.Host == "" && chartURL.RawQuery == "" {
		location.RawQuery = r.base.RawQuery
	}
	if location.Scheme == "oci" {
		return r.pull(ctx, location, version)
	}
	if location.Scheme != "http" && location.Scheme != "https" {
		return nil, ErrChartURL
	}
	// Some servers report the gzip compression of a .tgz file as its Content-Encoding. Go would then decompress the file before
	// its digest is computed, so ask for the identity encoding.
	response, err := r.get(ctx, location, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return filetree.Unpack(r.options, version.Revision, true, func(a *filetree.Archive) error {
		digest := sha256.New()
		if err := a.AddTar(io.TeeReader(response.Body, digest)); err != nil {
			return err
		}
		if version.Digest != "" && version.Digest != fmt.Sprintf("sha256:%x", digest.Sum(nil)) {
			return upstream.ErrDigest
		}
		return nil
	})
}

// pull fetches a chart whose URL in the index points to an OCI registry.
func (r *Repository) pull(ctx context.Context, location *url.URL, version upstream.Version) (filetree.Content, error) {
	remote := upstream.Remote{OnlyCharts: true}
	if r.shouldSendCredentials(&url.URL{Scheme: "https", Host: location.Host}) {
		remote.Username, remote.Password, remote.Token = r.remote.Username, r.remote.Password, r.remote.Token
		remote.Login = r.remote.Login
	}
	registry, err := oci.New(remote, &url.URL{Host: location.Host}, r.transport, r.options)
	if err != nil {
		return nil, err
	}
	name, tag, tagged := strings.Cut(strings.TrimPrefix(location.Path, "/"), ":")
	if !tagged {
		tag = version.Revision
	}
	return registry.Pull(ctx, upstream.Version{Name: name, Revision: version.Revision}, oci.TagOf(tag), version.Digest)
}

func (r *Repository) get(ctx context.Context, location *url.URL, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, ErrChartURL
	}
	request.Header = header
	response, err := (&http.Client{Transport: r, CheckRedirect: upstream.CheckRedirect}).Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, upstream.StatusError(response.StatusCode)
	}
	return response, err
}

// RoundTrip adds the credentials to a request if its URL may receive them. It is called again for each redirect.
func (r *Repository) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case !r.shouldSendCredentials(request.URL):
		return r.transport.RoundTrip(request)
	case r.remote.Login != nil:
		return r.remote.Login.Send(request.Context(), func(password credential.Password) (*http.Response, error) {
			if password.RefreshToken != "" {
				return nil, errIdentityToken
			}
			return r.send(request, "", password.Username, password.Password)
		})
	default:
		return r.send(request, r.remote.Token, r.remote.Username, r.remote.Password)
	}
}

func (r *Repository) send(request *http.Request, token, username, password string) (*http.Response, error) {
	request = request.Clone(request.Context())
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if username+password != "" {
		request.SetBasicAuth(username, password)
	}
	return r.transport.RoundTrip(request)
}

// shouldSendCredentials reports whether a request to the URL may carry the repository's credentials. The credentials of an https
// repository are never sent without TLS.
func (r *Repository) shouldSendCredentials(target *url.URL) bool {
	if r.base.Scheme == "https" && target.Scheme != "https" {
		return false
	}
	return r.remote.PassCredentials || strings.EqualFold(target.Hostname(), r.base.Hostname()) && address.Port(target) == address.Port(r.base)
}
