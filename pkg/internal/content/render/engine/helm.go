package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// planChart keeps the chart's directory, and finds the values and the dependencies that lie outside it.
func (p *planner) planChart() error {
	p.src.keep(p.dir)
	src, _, err := openChart(p.src, p.dir)
	if err != nil {
		return err
	}
	if err := p.planValues(src); err != nil {
		return err
	}
	resolves := p.content.Helm.DependencyMode == core.DependenciesResolve
	if !resolves && len(p.src.List(p.dir).BrokenLinks) == 0 {
		return nil
	}
	// Loading the chart also checks its broken symlinks.
	charts := p.result.Recipe.chartLoader()
	c, err := charts.load(p.src, p.dir, p.job.Packed)
	if err == nil && resolves {
		p.result.Missing, err = charts.addLocalDependencies(c, p.src, p.dir)
	}
	return err
}

func (r *Recipe) chartLoader() chartLoader {
	return chartLoader{skipCRDs: r.Content.Helm.SkipCRDs, values: r.Values}
}

func (w *worker) renderChart(j *RenderJob) error {
	src := newParentSource(w.ask, OwnSource)
	downloads := make([]source, j.Dependencies)
	for i := range downloads {
		downloads[i] = newParentSource(w.ask, i)
	}
	c, err := j.chart(src, downloads)
	if err != nil {
		return err
	}
	secrets := &redactor{}
	scope, err := j.prepare(c, secrets)
	if err != nil {
		return err
	}
	// Helm hands the context only to its own lookup.
	rendered, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": w.lookup(secrets)}}.RenderWithContext(context.Background(), c, scope)
	if err != nil {
		return secrets.clean(quotedValue.ReplaceAllString(err.Error(), "$1$2"), src.used.UnsortedList()...)
	}
	return addChartObjects(c, rendered, j.Recipe.Content.Helm.SkipCRDs, w.out)
}

// chart loads the chart with all its dependencies.
func (j *RenderJob) chart(src source, downloads []source) (*chart.Chart, error) {
	charts, helm := j.Recipe.chartLoader(), j.Recipe.Content.Helm
	dir, err := CleanPath(helm.Path)
	if err != nil {
		return nil, err
	}
	c, err := charts.load(src, dir, j.Recipe.Packed)
	if err != nil {
		return nil, err
	}
	if helm.DependencyMode == core.DependenciesResolve {
		remote, err := charts.addLocalDependencies(c, src, dir)
		if err != nil {
			return nil, err
		}
		if err := charts.addDownloads(c, remote, downloads); err != nil {
			return nil, err
		}
	}
	return c, checkInstallable(c)
}

// lookup returns the template function of that name.
func (w *worker) lookup(secrets *redactor) func(apiVersion, kind, namespace, name string) (map[string]any, error) {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		object := map[string]any{}
		found := w.ask(Question{Verb: VerbLookup, Object: ObjectName{apiVersion, kind, namespace, name}})
		if !found.Found {
			return object, nil
		}
		err := utiljson.Unmarshal(found.Data, &object)
		if kind == "Secret" {
			secrets.addObjects(object)
		}
		return object, err
	}
}

func addChartObjects(c *chart.Chart, rendered map[string]string, skipCRDs bool, out *collector) error {
	if !skipCRDs {
		crds := c.CRDObjects()
		slices.SortFunc(crds, func(a, b chart.CRD) int { return strings.Compare(a.Filename, b.Filename) })
		for _, crd := range crds {
			if err := out.addFile(crd.Filename, crd.File.Data); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		for doc := range splitDocuments([]byte(strings.TrimLeft(rendered[name], " \t"))) {
			// Helm trims each document, and charts have come to rely on it.
			if err := out.addDocument(name+" as rendered", doc.trimmed()); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare drops the subcharts that the values disable, and returns what the templates see.
func (j *RenderJob) prepare(c *chart.Chart, secrets *redactor) (common.Values, error) {
	release := common.ReleaseOptions{
		Name:      cmp.Or(j.Recipe.Content.Helm.ReleaseName, c.Name()),
		Namespace: j.Recipe.App.Namespace,
		Revision:  cmp.Or(j.Revision, 1),
		IsInstall: !j.IsUpgrade,
		IsUpgrade: j.IsUpgrade,
	}
	if err := chartutil.ValidateReleaseName(release.Name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", release.Name, err)
	}
	capabilities, err := j.Capabilities.forHelm()
	if err != nil {
		return nil, err
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("chart %q requires kubeVersion %s, but the cluster runs %s", c.Name(), wanted, capabilities.KubeVersion.Version)
	}

	values, err := mergeValues(j.Recipe.Values, secrets)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, fmt.Errorf("processing the dependencies of chart %q: %w", c.Name(), err)
	}
	// Helm's own validation would fetch whatever a schema refers to.
	const skipSchemaValidation = true
	scope, err := commonutil.ToRenderValuesWithSchemaValidation(c, values, release, capabilities, skipSchemaValidation)
	if err != nil {
		return nil, fmt.Errorf("merging the values of chart %q: %w", c.Name(), err)
	}
	merged, err := scope.Table("Values")
	if err != nil {
		return nil, err
	}
	if err := validateValues(c, merged); err != nil {
		return nil, secrets.clean(err.Error(), c.Name())
	}
	return scope, nil
}

func (c Capabilities) forHelm() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if c.KubeVersion != "" {
		version, err := common.ParseKubeVersion(c.KubeVersion)
		if err != nil {
			return nil, fmt.Errorf("reading the cluster's version: %w", err)
		}
		capabilities.KubeVersion = *version
	}
	if len(c.APIVersions) > 0 {
		capabilities.APIVersions = c.APIVersions
	}
	return capabilities, nil
}

// quotedValue matches where the engine quotes a value, which may be secret: the whole argument of a failed tpl, or what range cannot walk.
var quotedValue = regexp.MustCompile(`(?s)(cannot parse template|error during tpl function execution)(?: for)? "(?:[^"\\]|\\.)*"|(range can't iterate) over .*`)
