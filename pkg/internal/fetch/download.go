package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// download fetches a pack that holds a commit with all its files. Each pack
// stands alone, so there is no local history for a force-push to contradict.
func (g *Git) download(ctx context.Context, src *source, commit plumbing.Hash) (*pack, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, tooSlow(fetchTimeout))
	defer cancel()
	p, err := g.negotiate(ctx, src, commit)
	if err != nil {
		return nil, fmt.Errorf("fetching commit %s: %w", commit, explain(ctx, err))
	}
	return p, nil
}

func (g *Git) negotiate(ctx context.Context, src *source, commit plumbing.Hash) (*pack, error) {
	session, advertised, err := src.connect(ctx)
	if err != nil {
		return nil, err
	}
	tips := advertisedTips(advertised)
	if len(tips) == 0 {
		return nil, errNoCommit
	}

	// Over HTTP, Git serves any reachable commit, whether or not it says so.
	offered := advertised.Capabilities
	request := newRequest(offered, commit)
	if offered.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		if err := request.Capabilities.Set(capability.Shallow); err != nil {
			return nil, err
		}
	}
	response, err := session.UploadPack(ctx, request)
	if errors.Is(unmask(err), errDeclined) && !slices.Contains(tips, commit) {
		if offered.Supports(capability.AllowReachableSHA1InWant) {
			return nil, errNoCommit
		}
		// Other servers give out tips only, and the commit has to be found in their history.
		request = newRequest(offered, tips...)
		response, err = session.UploadPack(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Close() }()

	p, err := receivePack(demultiplex(request.Capabilities, response), g.dir, g.maxSize)
	if err != nil {
		return nil, err
	}
	if found, err := p.index.Contains(commit); err != nil || !found {
		p.close()
		return nil, errNoCommit
	}
	return p, nil
}

// advertisedTips returns the branches and tags as the server named them, with annotated tags not peeled.
func advertisedTips(advertised *packp.AdvRefs) []plumbing.Hash {
	var tips []plumbing.Hash
	for name, hash := range advertised.References {
		if name := plumbing.ReferenceName(name); name.IsBranch() || name.IsTag() {
			tips = append(tips, hash)
		}
	}
	return tips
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
