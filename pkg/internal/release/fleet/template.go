package fleet

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// rewriter returns the text that replaces a Go template.
type rewriter = func(text string, path *field.Path) string

// RewriteTemplates replaces each Go template that a Fleet expands with the result of rewrite. It passes paths that are relative to
// the template.
func RewriteTemplates(template *core.FleetTemplate, rewrite rewriter) {
	expr.Rewrite(&template.Metadata, field.NewPath("metadata"), rewrite)
	spec, specPath := &template.Spec, field.NewPath("spec")
	values := inlineValues(&spec.Content, specPath.Child("content"))
	for i := range spec.Additional {
		values = append(values, inlineValues(&spec.Additional[i].Content, specPath.Child("additional").Index(i).Child("content"))...)
	}
	// The values are taken out while the rest is rewritten, because expr.Rewrite would visit each of their bytes.
	for _, value := range values {
		value.in.Raw = nil
	}
	expr.Rewrite(spec, specPath, rewrite)
	for _, value := range values {
		value.in.Raw = value.json
		var decoded any
		if bytes.Contains(value.json, []byte("{{")) && json.Unmarshal(value.json, &decoded) == nil {
			// Encoding cannot fail, because the value was just decoded from JSON.
			value.in.Raw, _ = json.Marshal(rewriteJSON(decoded, value.path, rewrite))
		}
	}
}

// rawValues are Helm values that are written in a template.
type rawValues struct {
	in   *runtime.RawExtension
	json []byte
	path *field.Path
}

func inlineValues(content *core.Content, path *field.Path) (all []rawValues) {
	add := func(raw *runtime.RawExtension, path *field.Path) {
		if raw != nil {
			all = append(all, rawValues{raw, raw.Raw, path})
		}
	}
	if helm := content.Helm; helm != nil {
		add(helm.ValuesObject, path.Child("helm", "valuesObject"))
		for i, values := range helm.Values {
			add(values.Inline, path.Child("helm", "values").Index(i).Child("inline"))
		}
	}
	return all
}

func rewriteJSON(value any, path *field.Path, rewrite rewriter) any {
	switch value := value.(type) {
	case string:
		if expr.IsTemplate(value) {
			return rewrite(value, path)
		}
	case []any:
		for i := range value {
			value[i] = rewriteJSON(value[i], path.Index(i), rewrite)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = rewriteJSON(value[key], path.Child(key), rewrite)
		}
	}
	return value
}

// expand expands a template in place for a Cluster. The templates cannot read the labels and annotations of the Fleet or the
// Cluster, because a change to those would reach all stages without being a candidate.
func expand(template *core.FleetTemplate, fleet *core.Fleet, cluster *core.Cluster) (failure error) {
	ofCluster := map[string]string{}
	maps.Copy(ofCluster, cluster.Spec.Metadata)
	ofCluster["name"] = cluster.Name
	expander := expr.Expander(map[string]any{"cluster": ofCluster, "fleet": map[string]string{"name": fleet.Name, "namespace": fleet.Namespace}})
	RewriteTemplates(template, func(text string, path *field.Path) string {
		expanded, err := expander(text)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("spec.template.%s: %w", path, err))
		}
		return expanded
	})
	return failure
}

// AsRelease returns the template as a Release in the Fleet's namespace, without expanding it. The Release has no name and no
// Cluster, and shares its data with the template.
func AsRelease(template *core.FleetTemplate, namespace string) *core.Release {
	release := &core.Release{Spec: template.Spec, Mutations: template.Mutations, Lifecycle: template.Lifecycle}
	release.Namespace, release.Labels, release.Annotations = namespace, template.Metadata.Labels, template.Metadata.Annotations
	return release
}
