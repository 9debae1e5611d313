package renderer

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
)

// SourcesOf returns the locations of all repositories and charts that a Release reads for its content, its values
// or its mutations.
func (r *Renderer) SourcesOf(ctx context.Context, release *core.Release) sets.Set[source.Location] {
	locations := sets.New[source.Location]()
	for _, query := range externalInputsOf(Request{Release: release}).queries {
		if location, found := r.poller.Locate(ctx, release.Namespace, query); found {
			locations.Insert(location)
		}
	}
	return locations
}
