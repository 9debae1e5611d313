package engine

import (
	"cmp"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

// planner turns the content as it is written in a Release into the final content to render, and records which files are inputs.
type planner struct {
	*worker
	job       *PlanJob
	src       *parentSource
	content   *core.Content
	variables buildvar.Values
	// dir is the content's first path.
	dir string
	// values are the layers of Helm values. They are kept separately from content while overrides can still add and
	// remove layers.
	values []indexedValues
	result Result
}

func (w *worker) plan(j *PlanJob) (Result, error) {
	p := &planner{worker: w, job: j, src: newParentSource(w.request, OwnSource)}
	p.result.RenderSpec = RenderSpec{Content: j.Content, App: j.App, Packed: j.Packed}
	p.content = &p.result.RenderSpec.Content.Content
	given := PathsOf(p.content)[0]
	p.variables = j.App.Values(given)
	var err error
	if p.dir, err = CleanPath(given); err != nil {
		return Result{}, err
	}
	if p.content.Helm != nil {
		p.values = indexValues(p.content.Helm.Values)
	}
	if err := p.applyArgoCDCompatibility(); err != nil {
		return Result{}, err
	}
	if err := p.planEngine(); err != nil {
		return Result{}, err
	}
	p.result.UsedFiles, p.result.RenderSpec.Warnings = sets.List(p.src.used), p.out.warnings
	return p.result, nil
}

// PathsOf returns the paths that a content names. It always returns at least one path, which may be empty.
func PathsOf(content *core.Content) []string {
	var single string
	switch {
	case content.Manifests != nil && len(content.Manifests.Paths) > 0:
		return content.Manifests.Paths
	case content.Helm != nil:
		single = content.Helm.Path
	case content.Kustomize != nil:
		single = content.Kustomize.Path
	case content.Jsonnet != nil:
		single = content.Jsonnet.Path
	case content.Plugin != nil:
		single = content.Plugin.Path
	case content.Auto != nil:
		single = content.Auto.Path
	}
	return []string{single}
}

func (p *planner) applyArgoCDCompatibility() error {
	if p.content.Type == core.ContentAuto {
		p.content.Compatibility = core.CompatibilityArgoCD
	}
	if p.content.Compatibility != core.CompatibilityArgoCD {
		return nil
	}
	if err := p.applyOverrides(); err != nil {
		return err
	}
	if p.content.Type == core.ContentAuto {
		if err := p.detectType(); err != nil {
			return err
		}
	}
	if helm := p.content.Helm; helm != nil {
		helm.ReleaseName = cmp.Or(helm.ReleaseName, p.job.App.Name)
	}
	return nil
}

// detectType resolves the content type auto, based on the files in the content's directory.
func (p *planner) detectType() error {
	if err := checkDirectory(p.src, p.dir); err != nil {
		return err
	}
	found, err := p.discoverPlugin()
	has := func(name string) bool { return hasFile(p.src, path.Join(p.dir, name)) }
	switch {
	case err != nil:
		return err
	case found != nil:
		p.setType(core.ContentPlugin)
		p.result.RenderSpec.Plugin = found
	case slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), has):
		p.setType(core.ContentKustomize)
	case has("Chart.yaml"):
		p.setType(core.ContentHelm)
	default:
		p.setType(core.ContentManifests)
	}
	return nil
}

// setType replaces the content type auto with a concrete type.
func (p *planner) setType(contentType core.ContentType) {
	p.content.Type, p.content.Auto = contentType, nil
	switch contentType {
	case core.ContentPlugin:
		p.content.Plugin = &core.PluginContent{Path: PathsOf(&p.job.Content.Content)[0]}
	case core.ContentKustomize:
		p.content.Kustomize = &core.KustomizeContent{Path: p.dir}
	case core.ContentHelm:
		p.content.Helm = &core.HelmContent{Path: p.dir, DependencyMode: core.DependenciesResolve}
	default:
		p.content.Manifests = &core.ManifestsContent{Paths: []string{p.dir}}
	}
}

// planEngine finds the files that the render reads. For Kustomize and Jsonnet, the only way to find them is to run the build. The
// result of that build depends on nothing else, so it is kept as the render.
func (p *planner) planEngine() error {
	var err error
	switch content := p.content; {
	case content.Helm != nil:
		return p.planChart()
	case content.Plugin != nil:
		return p.planPlugin()
	case content.Manifests != nil:
		reader := manifestReader{content.Manifests, content.Compatibility == core.CompatibilityArgoCD}
		if !reader.readsJsonnet() {
			return p.markPathsUsed(reader)
		}
		expandJsonnet(reader.Jsonnet, p.variables)
		err = reader.render(p.src, p.out)
	case content.Jsonnet != nil:
		expandJsonnet(&content.Jsonnet.JsonnetOptions, p.variables)
		err = renderJsonnet(p.src, p.dir, path.Dir(p.dir), &content.Jsonnet.JsonnetOptions, p.out)
	case content.Kustomize != nil:
		expandKustomize(content.Kustomize, p.variables)
		err = p.planKustomization()
	default:
		err = errNoContent
	}
	p.result.RenderSpec.Rendered, p.result.RenderSpec.Objects = true, p.out.objects
	return err
}

// markPathsUsed makes every file under the content's paths an input, whether or not the render reads the file. Do not narrow this
// set: a different digest of the inputs would render the Releases again after an upgrade of convoy.
func (p *planner) markPathsUsed(reader manifestReader) error {
	for _, given := range PathsOf(p.content) {
		name, err := CleanPath(given)
		if err != nil {
			return err
		}
		if err := reader.checkLinks(p.src, name); err != nil {
			return err
		}
		p.src.markUsed(name)
	}
	return nil
}
