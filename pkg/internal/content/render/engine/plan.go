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

// planner turns the content that a Release states into the one that is rendered.
type planner struct {
	*worker
	job       *PlanJob
	src       *parentSource
	content   *core.Content
	variables buildvar.Values
	// dir is the content's first path.
	dir string
	// values are the chart's, while overrides may still add and remove some.
	values []indexedValues
	result Result
}

func (w *worker) plan(j *PlanJob) (Result, error) {
	p := &planner{worker: w, job: j, src: newParentSource(w.ask, OwnSource)}
	p.result.Recipe = Recipe{Content: j.Content, App: j.App, Packed: j.Packed}
	p.content = &p.result.Recipe.Content.Content
	given := PathsOf(p.content)[0]
	p.variables = j.App.Values(given)
	var err error
	if p.dir, err = CleanPath(given); err != nil {
		return Result{}, err
	}
	if p.content.Helm != nil {
		p.values = indexValues(p.content.Helm.Values)
	}
	if err := p.followArgoCD(); err != nil {
		return Result{}, err
	}
	if err := p.planEngine(); err != nil {
		return Result{}, err
	}
	p.result.Used, p.result.Recipe.Warnings = sets.List(p.src.used), p.out.warnings
	return p.result, nil
}

// PathsOf returns the paths that a content names, which are at least one.
func PathsOf(content *core.Content) []string {
	var one string
	switch {
	case content.Manifests != nil && len(content.Manifests.Paths) > 0:
		return content.Manifests.Paths
	case content.Helm != nil:
		one = content.Helm.Path
	case content.Kustomize != nil:
		one = content.Kustomize.Path
	case content.Jsonnet != nil:
		one = content.Jsonnet.Path
	case content.Plugin != nil:
		one = content.Plugin.Path
	case content.Auto != nil:
		one = content.Auto.Path
	}
	return []string{one}
}

func (p *planner) followArgoCD() error {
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
		if err := p.detect(); err != nil {
			return err
		}
	}
	if helm := p.content.Helm; helm != nil {
		helm.ReleaseName = cmp.Or(helm.ReleaseName, p.job.App.Name)
	}
	return nil
}

// detect settles the type auto by the files in its directory.
func (p *planner) detect() error {
	if err := checkDirectory(p.src, p.dir); err != nil {
		return err
	}
	found, err := p.discoverPlugin()
	has := func(name string) bool { return hasFile(p.src, path.Join(p.dir, name)) }
	switch {
	case err != nil:
		return err
	case found != nil:
		p.settle(core.ContentPlugin)
		p.result.Recipe.Plugin = found
	case slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), has):
		p.settle(core.ContentKustomize)
	case has("Chart.yaml"):
		p.settle(core.ContentHelm)
	default:
		p.settle(core.ContentManifests)
	}
	return nil
}

// settle gives content of the type auto its real type.
func (p *planner) settle(as core.ContentType) {
	p.content.Type, p.content.Auto = as, nil
	switch as {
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

// planEngine finds the files that the render reads. Only running Kustomize or Jsonnet tells which those are,
// and as their results depend on nothing else, that run is the render.
func (p *planner) planEngine() error {
	var err error
	switch content := p.content; {
	case content.Helm != nil:
		return p.planChart()
	case content.Plugin != nil:
		return p.planPlugin()
	case content.Manifests != nil:
		d := directory{content.Manifests, content.Compatibility == core.CompatibilityArgoCD}
		if !d.readsJsonnet() {
			return p.keepPaths(d)
		}
		expandJsonnet(d.Jsonnet, p.variables)
		err = d.render(p.src, p.out)
	case content.Jsonnet != nil:
		expandJsonnet(&content.Jsonnet.JsonnetOptions, p.variables)
		err = renderJsonnet(p.src, p.dir, path.Dir(p.dir), &content.Jsonnet.JsonnetOptions, p.out)
	case content.Kustomize != nil:
		expandKustomize(content.Kustomize, p.variables)
		err = renderKustomization(p.src, p.dir, content.Kustomize, p.out)
	default:
		err = errNoContent
	}
	p.result.Recipe.Rendered, p.result.Recipe.Objects = true, p.out.objects
	return err
}

// keepPaths makes every file under the content's paths an input, whether or not the render reads it. The digest of
// the inputs has always covered them all, and another digest would have an upgrade of convoy render again.
func (p *planner) keepPaths(d directory) error {
	for _, given := range PathsOf(p.content) {
		name, err := CleanPath(given)
		if err != nil {
			return err
		}
		if err := d.checkLinks(p.src, name); err != nil {
			return err
		}
		p.src.keep(name)
	}
	return nil
}
