package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

var errNoContent = errors.New("the content is missing the field that its type requires, such as helm for type helm")

// worker runs one job in a child process.
type worker struct {
	request requestFunc
	out     *collector
	scratch string
	// capabilities says what the render may have read of the cluster's capabilities.
	capabilities revision.CapabilityUse
	// notes is a chart's rendered NOTES.txt.
	notes string
	// workspace is nil until a plugin's command runs.
	workspace *plugin.Workspace
}

// render renders the types of content that planning has not already rendered.
func (w *worker) render(j *RenderJob) error {
	switch content := j.RenderSpec.Content; {
	case content.Helm != nil:
		return w.renderChart(j)
	case content.Manifests != nil:
		return manifestReader{ManifestsContent: content.Manifests}.render(newParentSource(w.request, OwnSource), w.out)
	case content.Plugin != nil:
		// The plugin gets all capabilities in its environment.
		w.capabilities = revision.CapabilityUse{KubeVersion: true, AllAPIs: true}
		return w.renderPlugin(j)
	}
	return errNoContent
}

func (w *worker) search(j *SearchJob) bool {
	src := newParentSource(w.request, OwnSource)
	return slices.ContainsFunc(j.Files, func(name string) bool {
		data, _ := src.Read(name)
		return slices.ContainsFunc(j.Words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
	})
}
