package renderer

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	// SourceKind and SourceName identify the source object through which the Ref is read.
	SourceKind, SourceName string
	Revision               string
	StartedAt              time.Time
}

// UnpolledSourcesOf returns a Poll without a revision and a time for each ref that a Release reads for its content, its values
// or its mutations. The reader must have the sources of the Release's namespace.
func UnpolledSourcesOf(ctx context.Context, reader client.Reader, release *core.Release) []Poll {
	return pollsOf(ctx, reader, release, externalInputsOf(Request{Release: release}).queries, nil)
}

func pollsOf(ctx context.Context, reader client.Reader, release *core.Release, queries []source.Query, versions map[source.Query]source.Resolved) (polls []Poll) {
	for _, query := range queries {
		if location, found := source.Locate(ctx, reader, release.Namespace, query); found {
			polls = append(polls, Poll{
				Ref: Ref{location, targetRevision(query)}, SourceKind: string(query.Kind), SourceName: query.Name,
				Revision: versions[query].Version.Revision, StartedAt: versions[query].PolledAt,
			})
		}
	}
	return polls
}

// LocationsOf returns the repositories and charts that the polls are about.
func LocationsOf(polls []Poll) sets.Set[source.Location] {
	locations := sets.New[source.Location]()
	for _, poll := range polls {
		locations.Insert(poll.Location)
	}
	return locations
}
