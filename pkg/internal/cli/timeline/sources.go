package timeline

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Sources returns a line for each source of the current sync. It adds a line for each source whose latest render is from
// another revision, as it is after a rollback, or after a commit that has changed no object.
func Sources(release *core.Release) []Event {
	var events []Event
	synced := protocol.CurrentSync(release).Sources
	for _, source := range synced {
		events = append(events, Event{step: "source", text: describeSource(source)})
	}
	if render := release.Status.Render; render != nil {
		for _, source := range render.Sources {
			if !slices.ContainsFunc(synced, func(other core.SourceRevision) bool {
				return other.Kind == source.Kind && other.Name == source.Name && other.Revision == source.Revision
			}) {
				events = append(events, Event{step: "rendered", text: describeSource(source)})
			}
		}
	}
	return events
}

func describeSource(source core.SourceRevision) string {
	description := fmt.Sprintf("%s %s at %s", source.Kind, source.Name, text.ShortRevision(source.Revision))
	if source.Author != "" {
		description += " by " + source.Author
	}
	return text.WithDetail(description, source.Subject)
}
