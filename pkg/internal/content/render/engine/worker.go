package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
)

var errNoContent = errors.New("the content has no block of its type")

// worker does one job, in a child.
type worker struct {
	ask     asker
	out     *collector
	scratch string
	// workspace is nil until a plugin's command runs.
	workspace *plugin.Workspace
}

// render does what planning has left undone.
func (w *worker) render(j *RenderJob) error {
	switch content := j.Recipe.Content; {
	case content.Helm != nil:
		return w.renderChart(j)
	case content.Manifests != nil:
		return directory{ManifestsContent: content.Manifests}.render(newParentSource(w.ask, OwnSource), w.out)
	case content.Plugin != nil:
		return w.renderPlugin(j)
	}
	return errNoContent
}

func (w *worker) search(j *SearchJob) bool {
	src := newParentSource(w.ask, OwnSource)
	return slices.ContainsFunc(j.Files, func(name string) bool {
		data, _ := src.Read(name)
		return slices.ContainsFunc(j.Words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
	})
}
