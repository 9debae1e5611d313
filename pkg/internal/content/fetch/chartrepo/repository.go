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
)

const (
	// maxIndex bounds an index, which is held in memory while it is read.
	maxIndex = 128 << 20

	ErrChartURL upstream.Refusal = "the index gives no http, https or oci URL for it"
)

// Repository talks to a server of index.yaml and packaged charts.
type Repository struct {
	remote  upstream.Remote
	base    *url.URL
	web     *upstream.Web
	options *upstream.Options
	// last holds one value, and whoever has taken it may ask the server. So many charts that name one dependency share a download.
	last chan *knownIndex
}

// knownIndex saves downloading, or at least parsing, an index that has not changed.
type knownIndex struct {
	index
	askedAt time.Time
	etag    string
	digest  [sha256.Size]byte
}

// New returns a client of the repository at a location.
func New(remote upstream.Remote, location *url.URL, web *upstream.Web, options *upstream.Options) *Repository {
	r := &Repository{remote: remote, base: location.JoinPath("/"), web: web, options: options, last: make(chan *knownIndex, 1)}
	r.last <- &knownIndex{}
	return r
}

// List reads the repository's index.
func (r *Repository) List(ctx context.Context, _ []upstream.Selector) (upstream.Listing, error) {
	wantedAt := time.Now()
	var last *knownIndex
	select {
	case last = <-r.last:
		defer func() { r.last <- last }()
	case <-ctx.Done():
		return nil, fmt.Errorf("reading index.yaml: %w", context.Cause(ctx))
	}
	if askedAt := time.Now(); !last.askedAt.After(wantedAt) {
		known, err := r.readIndex(ctx, last)
		if err != nil {
			return nil, fmt.Errorf("reading index.yaml: %w", upstream.Explain(ctx, err))
		}
		last, known.askedAt = known, askedAt
	}
	return last.index, nil
}

// readIndex does not go by Last-Modified, which misses a change within the same second.
func (r *Repository) readIndex(ctx context.Context, last *knownIndex) (*knownIndex, error) {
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
	data, err := io.ReadAll(io.LimitReader(response.Body, maxIndex+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxIndex {
		return nil, upstream.Refusal(fmt.Sprintf("the index exceeds the limit of %d MiB", maxIndex>>20))
	}
	known := &knownIndex{etag: response.Header.Get("ETag"), digest: sha256.Sum256(data)}
	if last.digest == known.digest {
		known.index = last.index
	} else {
		known.index, err = parseIndex(data)
	}
	return known, err
}

// Download fetches a chart from where the index places it, checks its digest, and unpacks it.
func (r *Repository) Download(ctx context.Context, version upstream.Version) (filetree.Content, error) {
	given, err := url.Parse(version.URL)
	if err != nil {
		return nil, ErrChartURL
	}
	location := r.base.ResolveReference(given)
	// As in Helm, the repository's query, which may be a signature, goes with its own files.
	if given.Host == "" && given.RawQuery == "" {
		location.RawQuery = r.base.RawQuery
	}
	if location.Scheme == "oci" {
		return r.pull(ctx, location, version)
	}
	if location.Scheme != "http" && location.Scheme != "https" {
		return nil, ErrChartURL
	}
	// A server may call a .tgz's own compression its encoding, and Go would then undo it before the digest is taken.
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

// pull fetches a chart that the index places in an OCI registry.
func (r *Repository) pull(ctx context.Context, location *url.URL, version upstream.Version) (filetree.Content, error) {
	remote := upstream.Remote{OnlyCharts: true}
	if r.getsCredentials(&url.URL{Scheme: "https", Host: location.Host}) {
		remote.Username, remote.Password, remote.Token = r.remote.Username, r.remote.Password, r.remote.Token
	}
	holder, err := oci.New(remote, &url.URL{Host: location.Host}, r.web, r.options)
	if err != nil {
		return nil, err
	}
	name, tag, tagged := strings.Cut(strings.TrimPrefix(location.Path, "/"), ":")
	if !tagged {
		tag = version.Revision
	}
	return holder.Pull(ctx, upstream.Version{Name: name, Revision: version.Revision}, oci.TagOf(tag), version.Digest)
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

// RoundTrip decides on the credentials for each step of a redirect.
func (r *Repository) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.getsCredentials(request.URL) {
		request = request.Clone(request.Context())
		if r.remote.Token != "" {
			request.Header.Set("Authorization", "Bearer "+r.remote.Token)
		} else if r.remote.Username+r.remote.Password != "" {
			request.SetBasicAuth(r.remote.Username, r.remote.Password)
		}
	}
	return r.web.RoundTrip(request)
}

// getsCredentials never lets credentials that were meant for TLS travel without it.
func (r *Repository) getsCredentials(target *url.URL) bool {
	if r.base.Scheme == "https" && target.Scheme != "https" {
		return false
	}
	return r.remote.PassCredentials || strings.EqualFold(target.Hostname(), r.base.Hostname()) && address.Port(target) == address.Port(r.base)
}
