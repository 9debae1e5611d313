package argocd

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// tools returns the names of the source's fields that select a rendering tool. As in Argo CD, an empty helm, kustomize or
// directory field does not select a tool, but an empty plugin field does.
func (s appSource) tools() []string {
	var names []string
	for name, isSet := range map[string]bool{
		"helm": !isEmpty(s.Helm), "kustomize": !isEmpty(s.Kustomize), "directory": !isEmpty(s.Directory), "plugin": s.Plugin != nil,
	} {
		if isSet {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isEmpty reports whether block has its zero value. An empty list or map counts as not set.
func isEmpty[T any](block T) bool {
	return equality.Semantic.DeepEqual(block, *new(T))
}

func (t *translation) content(s sourceWithPath, refs sourceRefs) core.Content {
	dir := s.Path
	if s.Chart != "" {
		dir = ""
	} else if dir != "" && !filepath.IsLocal(dir) {
		t.fail(s.fldPath.Child("path"), "must be a relative path inside the repository")
	}
	content := core.Content{Compatibility: core.CompatibilityArgoCD}
	switch tools := strings.Join(s.tools(), " and "); {
	case tools == "helm" || tools == "" && s.Chart != "":
		content.Type, content.Helm = core.ContentHelm, t.helm(s, dir, refs)
	case tools == "kustomize":
		content.Type, content.Kustomize = core.ContentKustomize, t.kustomize(s.Kustomize, dir, s.fldPath.Child("kustomize"))
	case tools == "directory":
		content.Type, content.Manifests = core.ContentManifests, t.directory(s.Directory, dir, s.fldPath.Child("directory"))
	case tools == "plugin":
		content.Type, content.Plugin = core.ContentPlugin, t.plugin(s.Plugin, dir, s.fldPath.Child("plugin"))
	case tools != "":
		t.fail(s.fldPath, "only one tool can be set, but the source sets %s", tools)
	case dir == "":
		return core.Content{Type: core.ContentAuto}
	default:
		return core.Content{Type: core.ContentAuto, Auto: &core.AutoContent{Path: dir}}
	}
	return content
}

func (t *translation) kustomize(options kustomizeOptions, dir string, fldPath *field.Path) *core.KustomizeContent {
	if options.Version != "" {
		t.omit(fldPath.Child("version"), "convoy always uses its built-in Kustomize; to use another version, render with a plugin")
	}
	content := &core.KustomizeContent{
		Path: dir, Namespace: options.Namespace, NamePrefix: options.NamePrefix, NameSuffix: options.NameSuffix,
		Replicas: options.Replicas, Patches: options.Patches, Components: options.Components,

		CommonLabels:          t.convertVariablesInMap(options.CommonLabels, fldPath.Child("commonLabels")),
		LabelWithoutSelector:  options.LabelWithoutSelector,
		LabelIncludeTemplates: options.LabelIncludeTemplates,
		ForceCommonLabels:     options.ForceCommonLabels,

		CommonAnnotations:         options.CommonAnnotations,
		CommonAnnotationsEnvsubst: options.CommonAnnotationsEnvsubst,
		ForceCommonAnnotations:    options.ForceCommonAnnotations,
	}
	if options.CommonAnnotationsEnvsubst {
		content.CommonAnnotations = t.convertVariablesInMap(options.CommonAnnotations, fldPath.Child("commonAnnotations"))
	}
	for i, image := range options.Images {
		content.Images = append(content.Images, t.convertVariables(image, fldPath.Child("images").Index(i)))
	}
	return content
}

func (t *translation) convertVariablesInMap(entries map[string]string, fldPath *field.Path) map[string]string {
	result := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		result[key] = t.convertVariables(entries[key], fldPath.Key(key))
	}
	return result
}

func (t *translation) directory(options directoryOptions, dir string, fldPath *field.Path) *core.ManifestsContent {
	content := &core.ManifestsContent{Recurse: options.Recurse, Include: options.Include, Exclude: options.Exclude}
	if dir != "" {
		content.Paths = []string{dir}
	}
	variables := func(given []core.JsonnetVariable, fldPath *field.Path) []core.JsonnetVariable {
		result := slices.Clone(given)
		for i := range result {
			result[i].Value = t.convertVariables(result[i].Value, fldPath.Index(i).Child("value"))
		}
		return result
	}
	if jsonnet, fldPath := options.Jsonnet, fldPath.Child("jsonnet"); !isEmpty(jsonnet) {
		content.Jsonnet = &core.JsonnetOptions{
			TLA: variables(jsonnet.TLAs, fldPath.Child("tlas")), ExtVars: variables(jsonnet.ExtVars, fldPath.Child("extVars")), Libs: jsonnet.Libs,
		}
	}
	return content
}

func (t *translation) plugin(invocation *pluginInvocation, dir string, fldPath *field.Path) *core.PluginContent {
	t.warn(fldPath, "an administrator must install this plugin in convoy-controller-manager and add it to the --plugin-config file")
	content := &core.PluginContent{Name: invocation.Name, Path: dir, Parameters: invocation.Parameters}
	for i, entry := range invocation.Env {
		entry.Value = t.convertVariables(entry.Value, fldPath.Child("env").Index(i).Child("value"), pluginVariables...)
		content.Env = append(content.Env, entry)
	}
	return content
}
