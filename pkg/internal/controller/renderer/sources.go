package renderer

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
)

// Ref identifies a ref of a repository, or a range of versions of a chart or an artifact.
type Ref struct {
	source.Location
	Name string
}

// MayBeSameRef reports whether two refs may point to the same revision. It is not known which branch HEAD stands for.
func (r Ref) MayBeSameRef(other Ref) bool {
	return r.Location == other.Location && (r.Name == other.Name || r.Name == headRef || other.Name == headRef)
}

// Poll is what a poll has found for a Ref.
type Poll struct {
	Ref
	Revision  string
	StartedAt time.Time
}

// UnpolledSourcesOf returns a Poll without a revision and a time for each ref that a Release reads for its content, its values
// or its mutations.
func (r *Renderer) UnpolledSourcesOf(ctx context.Context, release *core.Release) []Poll {
	return r.pollsOf(ctx, release, externalInputsOf(Request{Release: release}).queries, nil)
}

func (r *Renderer) pollsOf(ctx context.Context, release *core.Release, queries []source.Query, versions map[source.Query]source.Resolved) (polls []Poll) {
	for _, query := range queries {
		if location, found := r.poller.Locate(ctx, release.Namespace, query); found {
			polls = append(polls, Poll{Ref{location, targetRevision(query)}, versions[query].Version.Revision, versions[query].PolledAt})
		}
	}
	return polls
}

// SourcesOf returns the locations of all repositories and charts that a Release reads.
func (r *Renderer) SourcesOf(ctx context.Context, release *core.Release) sets.Set[source.Location] {
	locations := sets.New[source.Location]()
	for _, poll := range r.UnpolledSourcesOf(ctx, release) {
		locations.Insert(poll.Location)
	}
	return locations
}
