package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Table defines the columns and rows that kubectl get and the kubectl plugin print for a subresource.
type Table[T any] struct {
	Columns []string
	Rows    func(T) [][]string
}

const none = "<none>"

// PreviewTable has a row for each object.
var PreviewTable = Table[*core.ReleasePreview]{[]string{"Kind", "Object"}, func(preview *core.ReleasePreview) [][]string {
	var rows [][]string
	for _, raw := range preview.Objects {
		var obj struct {
			Kind     string
			Metadata struct{ Namespace, Name, GenerateName string }
		}
		// Preview encoded this object, so decoding cannot fail.
		_ = json.Unmarshal(raw.Raw, &obj)
		rows = append(rows, []string{obj.Kind, path.Join(obj.Metadata.Namespace, cmp.Or(obj.Metadata.Name, obj.Metadata.GenerateName))})
	}
	return rows
}}

// DiffTable has a row for each object that would change.
var DiffTable = Table[*core.ReleaseDiff]{[]string{"Kind", "Object", "Change"}, func(diff *core.ReleaseDiff) [][]string {
	var rows [][]string
	for _, object := range diff.Objects {
		rows = append(rows, []string{object.Kind, path.Join(object.Namespace, object.Name), string(object.Change)})
	}
	return rows
}}

// HealthTable has a row for each object.
var HealthTable = Table[*core.ReleaseHealth]{[]string{"Kind", "Object", "Health", "Drifted", "Message"}, func(health *core.ReleaseHealth) [][]string {
	var rows [][]string
	for _, object := range health.Objects {
		rows = append(rows, []string{object.Kind, path.Join(object.Namespace, object.Name), string(object.Health), fmt.Sprint(object.Drifted), object.Message})
	}
	return rows
}}

// HistoryTable has a row for each sync.
var HistoryTable = Table[*core.ReleaseHistory]{
	[]string{"Sync", "Kind", "Revision", "Render", "Result", "By", "Age", "Healthy", "Message"},
	func(history *core.ReleaseHistory) [][]string {
		var rows [][]string
		var previous []core.SourceRevision
		for i, sync := range history.Syncs {
			rows = append(rows, []string{
				fmt.Sprint(sync.Number), cmp.Or(string(sync.Kind), none), cmp.Or(text.ShortRevision(sync.Revision), none), text.ShortRevision(sync.RenderRef),
				Result(history.Syncs, i), cmp.Or(sync.RequestedBy, none), age(sync.StartedAt), BecameHealthy(sync), historyMessage(sync, previous),
			})
			previous = sync.Sources
		}
		return rows
	},
}

// Result says in one word how syncs[i] has ended. The last element of syncs is the current sync.
func Result(syncs []core.SyncStatus, i int) string {
	switch sync := syncs[i]; {
	case WasRolledBack(syncs, i):
		return "RolledBack"
	case sync.Stage == "":
		return "Unknown"
	case sync.Stage == core.StageDone:
		return "Succeeded"
	case sync.Failure != nil:
		return "Failed"
	case i == len(syncs)-1:
		return "Running"
	}
	return "Superseded"
}

// BecameHealthy returns True, False or Unknown. It does not answer for a sync of selected objects, because convoy never counts
// such a sync as the last healthy one.
func BecameHealthy(sync core.SyncStatus) string {
	switch {
	case sync.BecameHealthy == nil || protocol.IsPartial(sync.Overrides):
		return "Unknown"
	case *sync.BecameHealthy:
		return "True"
	default:
		return "False"
	}
}

// historyMessage describes a sync. previous contains the sources of the sync before it.
func historyMessage(sync core.SyncStatus, previous []core.SourceRevision) string {
	var parts []string
	if sync.Failure != nil {
		parts = append(parts, text.WithDetail(string(sync.Failure.Stage), sync.Failure.Message))
	}
	if sync.Pin != nil {
		parts = append(parts, text.WithDetail("pinned by "+sync.Pin.PinnedBy, sync.Pin.Reason))
	}
	parts = append(parts, SyncNotes(sync.SyncSummary)...)
	parts = append(parts, describeNewSources(sync.SyncSummary, previous)...)
	if sync.Deleted != nil {
		parts = append(parts, describeDeleted(sync.Deleted))
	}
	return strings.Join(parts, "; ")
}

// describeNewSources describes the revisions that a sync has and the previous sync does not have. It does not repeat the
// revision of spec.source, which has its own column.
func describeNewSources(sync core.SyncSummary, previous []core.SourceRevision) []string {
	var described []string
	for i, source := range sync.Sources {
		var words []string
		if i > 0 || source.Revision != sync.Revision {
			words = append(words, source.Name+"@"+text.ShortRevision(source.Revision))
		}
		if source.Subject != "" {
			words = append(words, `"`+source.Subject+`"`)
		}
		if source.Author != "" {
			words = append(words, "by "+source.Author)
		}
		if len(words) > 0 && !slices.Contains(previous, source) {
			described = append(described, strings.Join(words, " "))
		}
	}
	return described
}

// describeDeleted lists the first few deleted objects and counts the rest. The YAML and JSON output contains the
// complete stored list.
func describeDeleted(deleted *core.ObjectDeletions) string {
	const shown = 3
	var names []string
	for _, object := range deleted.Objects[:min(len(deleted.Objects), shown)] {
		names = append(names, deletion.Describe(object))
	}
	if more := int(deleted.Count) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return "deleted " + strings.Join(names, ", ")
}

// SyncNotes returns short notes on how a sync differs from a normal one, such as a rollback or the options of its request.
func SyncNotes(sync core.SyncSummary) []string {
	var found []string
	if sync.RollbackCause != "" {
		found = append(found, "rolled back: "+sync.RollbackCause)
	}
	if overrides := sync.Overrides; overrides != nil {
		if protocol.IsPartial(overrides) {
			found = append(found, "selected resources only")
		} else if overrides.NoHooks {
			found = append(found, "no hooks")
		}
		if overrides.Force {
			found = append(found, "forced")
		}
		if override := overrides.OverrideWindow; override != nil {
			found = append(found, "windows overridden: "+override.Reason)
		}
		for _, info := range overrides.Info {
			found = append(found, text.WithDetail(info.Name, info.Value))
		}
	}
	return found
}

func age(since *metav1.Time) string {
	if since == nil {
		return none
	}
	return metatable.ConvertToHumanReadableDateType(*since)
}
