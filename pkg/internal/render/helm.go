package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
)

func (h *Helm) render(files map[string][]byte, out *collector) error {
	c, err := loadChart(files, h.Path)
	if err != nil {
		return err
	}
	if err := checkInstallable(c); err != nil {
		return err
	}
	scope, err := h.prepare(c)
	if err != nil {
		return err
	}
	// Helm hands the context only to lookup, which has no cluster here.
	rendered, err := engine.Engine{}.RenderWithContext(context.Background(), c, scope)
	if err != nil {
		return templateError(err)
	}

	if !h.SkipCRDs {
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
func (h *Helm) prepare(c *chart.Chart) (common.Values, error) {
	release := common.ReleaseOptions{
		Name:      cmp.Or(h.ReleaseName, c.Name()),
		Namespace: h.Namespace,
		Revision:  cmp.Or(h.Revision, 1),
		IsInstall: !h.IsUpgrade,
		IsUpgrade: h.IsUpgrade,
	}
	if err := chartutil.ValidateReleaseName(release.Name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", release.Name, err)
	}
	capabilities, err := h.Capabilities.forHelm()
	if err != nil {
		return nil, err
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("chart %q requires kubeVersion %s, but the cluster runs %s", c.Name(), wanted, capabilities.KubeVersion.Version)
	}

	values, err := mergeValues(h.Values)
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
	return scope, validateValues(c, merged)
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

// mergeValues reads numbers as floats, as Helm does those of a values file: charts test for that type.
func mergeValues(layers []json.RawMessage) (map[string]any, error) {
	merged := map[string]any{}
	for i, layer := range layers {
		var values map[string]any
		if len(layer) > 0 && json.Unmarshal(layer, &values) != nil {
			return nil, fmt.Errorf("values[%d] is not a JSON object", i)
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

// tplArgument matches where Helm quotes the whole argument of a failed tpl, which is a value and may be secret.
var tplArgument = regexp.MustCompile(`(cannot parse template|error during tpl function execution)(?: for)? "(?:[^"\\]|\\.)*"`)

func templateError(err error) error {
	message := tplArgument.ReplaceAllString(err.Error(), "$1")
	return errors.New(strings.Join(strings.Fields(message), " "))
}
