package engine

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxNotesBytes limits a chart's notes, which do not count towards the size limit of the objects.
const maxNotesBytes = 64 << 10

// planChart marks all files in the chart's directory as inputs, and finds the values and the dependencies that are
// outside that directory.
func (p *planner) planChart() error {
	p.src.markUsed(p.dir)
	src, _, err := openChart(p.src, p.dir)
	if err != nil {
		return err
	}
	if err := p.planValues(src); err != nil {
		return err
	}
	p.result.HelmReleaseName = cmp.Or(p.content.Helm.ReleaseName, chartName(src, p.dir))
	resolves := p.content.Helm.DependencyMode == core.DependenciesResolve
	if !resolves && len(p.src.List(p.dir).BrokenLinks) == 0 {
		return nil
	}
	// Loading the chart also checks its broken symlinks.
	charts := p.result.RenderSpec.chartLoader()
	c, err := charts.load(p.src, p.dir, p.job.Packed)
	if err == nil && resolves {
		p.result.MissingDependencies, err = charts.addLocalDependencies(c, p.src, p.dir)
	}
	return err
}

func (r *RenderSpec) chartLoader() chartLoader {
	return chartLoader{skipCRDs: r.Content.Helm.SkipCRDs, values: r.Values}
}

func (w *worker) renderChart(j *RenderJob) error {
	src := newParentSource(w.request, OwnSource)
	downloads := make([]source, j.Dependencies)
	for i := range downloads {
		downloads[i] = newParentSource(w.request, i)
	}
	c, err := j.chart(withDefaultValuesDecrypted{src, &w.out.decryption}, downloads)
	if err != nil {
		return err
	}
	secrets := &redactor{}
	scope, err := j.renderValues(c, secrets, w.out)
	if err != nil {
		return err
	}
	w.capabilities = capabilityUseOf(c, scope["Values"])
	owner := helmOwner{j.ReleaseUID, j.releaseName(c), j.RenderSpec.App.Namespace}
	// Helm uses the context only for its built-in lookup function, which is replaced here.
	rendered, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": w.lookup(owner, secrets)}}.RenderWithContext(context.Background(), c, scope)
	if err != nil {
		// Remove the quoted values first, so that nothing in a value is mistaken for a message of the library.
		err = errtext.Simplify(errors.New(quotedValue.ReplaceAllString(err.Error(), "$1$2")))
		return explainMissingTemplate(c, secrets.redact(err.Error(), src.used.UnsortedList()...))
	}
	// Like Helm, leave out the notes of subcharts.
	w.notes = text.TruncateTo(strings.TrimSpace(rendered[c.Name()+"/templates/NOTES.txt"]), maxNotesBytes)
	crds := len(w.out.objects)
	if err := addRenderedTemplates(rendered, w.out); err != nil {
		return err
	}
	if err := postRender(j.RenderSpec.Content.Helm.PostRenderers, w.out, crds); err != nil {
		return secrets.redact(err.Error())
	}
	return nil
}

func (j *RenderJob) releaseName(c *chart.Chart) string {
	return cmp.Or(j.RenderSpec.Content.Helm.ReleaseName, c.Name())
}

// chart loads the chart with all its dependencies.
func (j *RenderJob) chart(src source, downloads []source) (*chart.Chart, error) {
	charts, helm := j.RenderSpec.chartLoader(), j.RenderSpec.Content.Helm
	dir, err := CleanPath(helm.Path)
	if err != nil {
		return nil, err
	}
	c, err := charts.load(src, dir, j.RenderSpec.Packed)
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
	return c, cmp.Or(checkInstallable(c), checkDefaultValues(c))
}

// lookup returns the implementation of the lookup template function. It adds the data of each Secret that it finds to secrets.
func (w *worker) lookup(owner helmOwner, secrets *redactor) func(apiVersion, kind, namespace, name string) (map[string]any, error) {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		object := map[string]any{}
		found := w.request(Request{Verb: VerbLookup, Object: ObjectName{apiVersion, kind, namespace, name}})
		if !found.Found {
			return object, nil
		}
		err := utiljson.Unmarshal(found.Data, &object)
		if kind == "Secret" {
			secrets.addObjects(object)
		}
		owner.mark(object)
		return object, err
	}
}

func addRenderedTemplates(rendered map[string]string, out *collector) error {
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		for doc := range splitDocuments([]byte(strings.TrimLeft(rendered[name], " \t"))) {
			// Helm trims white space from each document, and charts rely on that.
			if err := out.addDocument(name+" as rendered", doc.trimmed()); err != nil {
				return err
			}
		}
	}
	return nil
}

// renderValues removes the subcharts that the values disable, adds the crds/ directories of the other charts to out, and returns
// the top-level object that the templates receive (.Values, .Release, .Capabilities and so on).
func (j *RenderJob) renderValues(c *chart.Chart, secrets *redactor, out *collector) (common.Values, error) {
	release := common.ReleaseOptions{
		Name:      j.releaseName(c),
		Namespace: j.RenderSpec.App.Namespace,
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

	values, err := mergeValues(j.RenderSpec.Values, secrets)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, fmt.Errorf("processing the dependencies of chart %q: %w", c.Name(), errtext.Simplify(err))
	}
	if !j.RenderSpec.Content.Helm.SkipCRDs {
		crds, err := addCRDs(c, out)
		if err != nil {
			return nil, err
		}
		// Helm creates these CRDs before it asks the cluster for its APIs, so the templates find them on the first install.
		capabilities.APIVersions = WithAPIsOf(crds, capabilities.APIVersions)
	}
	// Helm's own schema validation would fetch any file or URL that a schema refers to, so validateValues is used instead.
	const skipSchemaValidation = true
	scope, err := commonutil.ToRenderValuesWithSchemaValidation(c, values, release, capabilities, skipSchemaValidation)
	if err != nil {
		return nil, fmt.Errorf("merging the values of chart %q: %w", c.Name(), errtext.Simplify(err))
	}
	if j.RenderSpec.Content.Helm.SkipSchemaValidation || out.decryption.hasStandIns() {
		return scope, nil
	}
	merged, err := scope.Table("Values")
	if err != nil {
		return nil, err
	}
	if err := validateValues(c, merged, out); err != nil {
		return nil, secrets.redact(err.Error(), c.Name())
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

// quotedValue matches the parts of a template error that quote a value, which may be secret: the complete argument of a failed
// tpl call, and a value that range cannot iterate over.
var quotedValue = regexp.MustCompile(`(?s)(cannot parse template|error during tpl function execution)(?: for)? "(?:[^"\\]|\\.)*"|(range can't iterate) over .*`)
