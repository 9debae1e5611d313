package renderer

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// sourceRevisions returns each revision of a source that the job's Release refers to, once, beginning with spec.source.
// It downloads nothing.
func (j *job) sourceRevisions() []core.SourceRevision {
	var downloaded []core.SourceRevision
	wanted := make([]core.SourceRevision, len(j.queries))
	for i, query := range j.queries {
		wanted[i] = core.SourceRevision{Kind: string(query.Kind), Name: query.Name, Revision: j.versions[query].Version.Revision}
		if value, found := j.downloaded.Load(query); found {
			description := value.(filetree.Description)
			wanted[i].Revision, wanted[i].Subject, wanted[i].Author = description.Revision, description.Subject, description.Author
			downloaded = append(downloaded, wanted[i])
		}
	}
	// A job that fails does not download the remaining sources. The status still describes those that have not changed.
	return describeRevisions(wanted, append(downloaded, ptr.Deref(j.Release.Status.Render, core.RenderStatus{}).Sources...))
}

// describeRevisions replaces each wanted revision with the first known entry for the same commit, and removes duplicates.
func describeRevisions(wanted, known []core.SourceRevision) []core.SourceRevision {
	var described []core.SourceRevision
	for _, entry := range wanted {
		isSameCommit := func(other core.SourceRevision) bool {
			// The hash is abbreviated if the Release abbreviates it and the commit has not been downloaded.
			return other.Kind == entry.Kind && other.Name == entry.Name && strings.HasPrefix(other.Revision, entry.Revision)
		}
		if i := slices.IndexFunc(known, isSameCommit); i >= 0 && entry.Kind == string(upstream.GitRepository) {
			entry = known[i]
		}
		if !slices.Contains(described, entry) {
			described = append(described, entry)
		}
	}
	return described
}
