package fetch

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

	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

const (
	// maxIndex bounds an index, which is held in memory while it is read.
	maxIndex = 128 << 20

	errChartURL refusal = "the index gives no http, https or oci URL for it"
	errDigest   refusal = "it does not have the digest that it was listed with"
)

// chartRepository talks to a server of index.yaml and packaged charts.
type chartRepository struct {
	remote  Remote
	base    *url.URL
	web     *web
	options *Options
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

func newChartRepository(remote Remote, location *url.URL, web *web, options *Options) *chartRepository {
	r := &chartRepository{remote: remote, base: location.JoinPath("/"), web: web, options: options, last: make(chan *knownIndex, 1)}
	r.last <- &knownIndex{}
	return r
}

func (r *chartRepository) list(ctx context.Context, _ []Selector) (Listing, error) {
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
			return nil, fmt.Errorf("reading index.yaml: %w", explain(ctx, err))
		}
		last, known.askedAt = known, askedAt
	}
	return last.index, nil
}

// readIndex does not go by Last-Modified, which misses a change within the same second.
func (r *chartRepository) readIndex(ctx context.Context, last *knownIndex) (*knownIndex, error) {
	header := http.Header{}
	if last.etag != "" {
		header.Set("If-None-Match", last.etag)
	}
	response, err := r.get(ctx, r.base.JoinPath("index.yaml"), header)
	if status, _ := errors.AsType[statusError](err); status == http.StatusNotModified && last.etag != "" {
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
		return nil, refusal(fmt.Sprintf("the index exceeds the limit of %d MiB", maxIndex>>20))
	}
	known := &knownIndex{etag: response.Header.Get("ETag"), digest: sha256.Sum256(data)}
	if last.digest == known.digest {
		known.index = last.index
	} else {
		known.index, err = parseIndex(data)
	}
	return known, err
}

func (r *chartRepository) download(ctx context.Context, version Version) (content, error) {
	given, err := url.Parse(version.url)
	if err != nil {
		return nil, errChartURL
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
		return nil, errChartURL
	}
	// A server may call a .tgz's own compression its encoding, and Go would then undo it before the digest is taken.
	response, err := r.get(ctx, location, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return unpack(r.options, version.Revision, true, func(a *archive) error {
		digest := sha256.New()
		if err := a.addTar(io.TeeReader(response.Body, digest)); err != nil {
			return err
		}
		if version.Digest != "" && version.Digest != fmt.Sprintf("sha256:%x", digest.Sum(nil)) {
			return errDigest
		}
		return nil
	})
}

// pull fetches a chart that the index places in an OCI registry.
func (r *chartRepository) pull(ctx context.Context, location *url.URL, version Version) (content, error) {
	remote := Remote{OnlyCharts: true}
	if r.getsCredentials(&url.URL{Scheme: "https", Host: location.Host}) {
		remote.Username, remote.Password, remote.Token = r.remote.Username, r.remote.Password, r.remote.Token
	}
	holder, err := newRegistry(remote, &url.URL{Host: location.Host}, r.web, r.options)
	if err != nil {
		return nil, err
	}
	name, tag, tagged := strings.Cut(strings.TrimPrefix(location.Path, "/"), ":")
	if !tagged {
		tag = version.Revision
	}
	return holder.pull(ctx, Version{Name: name, Revision: version.Revision}, tagOf(tag), version.Digest)
}

func (r *chartRepository) get(ctx context.Context, location *url.URL, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, errChartURL
	}
	request.Header = header
	response, err := (&http.Client{Transport: r, CheckRedirect: checkRedirect}).Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	return response, err
}

// RoundTrip decides on the credentials for each step of a redirect.
func (r *chartRepository) RoundTrip(request *http.Request) (*http.Response, error) {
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
func (r *chartRepository) getsCredentials(target *url.URL) bool {
	if r.base.Scheme == "https" && target.Scheme != "https" {
		return false
	}
	return r.remote.PassCredentials || strings.EqualFold(target.Hostname(), r.base.Hostname()) && address.Port(target) == address.Port(r.base)
}
