// Package git fetches commits from a Git repository, over HTTP or SSH.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	ErrNotGit          upstream.SafeError = "the server did not respond with Git's smart HTTP protocol; check the URL"
	ErrNoCommit        upstream.SafeError = "the commit was not found on any branch or tag of the repository"
	errRequestRejected upstream.SafeError = "the server rejected the request for this commit"
)

// Repository is a client for a Git repository. Every pack that it fetches is self-contained and no local history is kept, so a
// force-push needs no special handling.
type Repository struct {
	// connect opens a session and reads the refs and capabilities that the server advertises.
	connect func(context.Context) (gitSession, *packp.AdvRefs, error)
	options *upstream.Options
}

// gitSession serves one request for a pack.
type gitSession interface {
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

// List reads the repository's refs.
func (g *Repository) List(ctx context.Context, _ []upstream.Selector) (upstream.Listing, error) {
	session, advertised, err := g.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the repository: %w", upstream.SanitizeError(ctx, err))
	}
	defer session.Close()
	return newRefs(advertised), nil
}

// Download fetches the files of one commit.
func (g *Repository) Download(ctx context.Context, version upstream.Version) (filetree.Content, error) {
	p, err := g.fetchCommit(ctx, version.Revision)
	if errors.Is(err, errOnlyInHistory) {
		p, err = g.fetchHistory(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := p.selectCommit(version.Revision); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

var errOnlyInHistory = errors.New("the commit has to be found in the history")

// fetchCommit fetches a commit and its files, without its parents. It returns errOnlyInHistory if the commit cannot
// be requested directly.
func (g *Repository) fetchCommit(ctx context.Context, hash string) (*pack, error) {
	session, advertised, err := g.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	tips := newRefs(advertised).withHashPrefix(hash)
	switch {
	case len(advertised.References) == 0:
		return nil, ErrNoCommit
	case len(tips) == 1:
		hash = tips[0].String()
	case !plumbing.IsHash(hash):
		return nil, errOnlyInHistory
	}

	// Request the commit even if no ref points to it. Over HTTP, Git serves any reachable commit, whether or not it
	// advertises that capability.
	offered := advertised.Capabilities
	request := newRequest(offered, plumbing.NewHash(hash))
	if offered.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		if err := request.Capabilities.Set(capability.Shallow); err != nil {
			return nil, err
		}
	}
	p, err := g.receive(ctx, session, request)
	switch {
	case !errors.Is(upstream.UnwrapGitError(err), errRequestRejected) || slices.Contains(advertisedTips(advertised), request.Wants[0]):
		return p, err
	case offered.Supports(capability.AllowReachableSHA1InWant):
		return nil, ErrNoCommit
	default:
		return nil, errOnlyInHistory
	}
}

// fetchHistory fetches the full history of all branches and tags.
func (g *Repository) fetchHistory(ctx context.Context) (*pack, error) {
	session, advertised, err := g.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	tips := advertisedTips(advertised)
	if len(tips) == 0 {
		return nil, ErrNoCommit
	}
	return g.receive(ctx, session, newRequest(advertised.Capabilities, tips...))
}

func (g *Repository) receive(ctx context.Context, session gitSession, request *packp.UploadPackRequest) (*pack, error) {
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	return receivePack(demultiplex(request.Capabilities, response), g.options.Dir, g.options.MaxSize)
}

// advertisedTips returns the hashes that the server advertised for its branches and tags. For an annotated tag, this is the hash
// of the tag object and not of the commit.
func advertisedTips(advertised *packp.AdvRefs) []plumbing.Hash {
	tips := map[plumbing.Hash]bool{}
	for name, hash := range advertised.References {
		if strings.HasPrefix(name, branches) || strings.HasPrefix(name, tags) {
			tips[hash] = true
		}
	}
	return slices.Collect(maps.Keys(tips))
}

func newRequest(offered *capability.List, wants ...plumbing.Hash) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = wants
	return request
}

// demultiplex separates the pack from the progress messages that keep a slow fetch alive.
func demultiplex(agreed *capability.List, response io.Reader) io.Reader {
	switch {
	case agreed.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, response)
	case agreed.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, response)
	}
	return response
}
