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

// tools returns the names of the blocks that choose a tool. As in Argo CD, an empty one chooses nothing, but for plugin.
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

// isEmpty takes an empty list or map for an absent one.
func isEmpty[T any](block T) bool {
	return equality.Semantic.DeepEqual(block, *new(T))
}

func (t *translation) content(s placedSource, refs references) core.Content {
	dir := s.Path
	if s.Chart != "" {
		dir = ""
	} else if dir != "" && !filepath.IsLocal(dir) {
		t.fail(s.at.Child("path"), "must be relative to the repository's root, and stay within it")
	}
	content := core.Content{Compatibility: core.CompatibilityArgoCD}
	switch tools := strings.Join(s.tools(), " and "); {
	case tools == "helm" || tools == "" && s.Chart != "":
		content.Type, content.Helm = core.ContentHelm, t.helm(s, dir, refs)
	case tools == "kustomize":
		content.Type, content.Kustomize = core.ContentKustomize, t.kustomize(s.Kustomize, dir, s.at.Child("kustomize"))
	case tools == "directory":
		content.Type, content.Manifests = core.ContentManifests, t.directory(s.Directory, dir, s.at.Child("directory"))
	case tools == "plugin":
		content.Type, content.Plugin = core.ContentPlugin, t.plugin(s.Plugin, dir, s.at.Child("plugin"))
	case tools != "":
		t.fail(s.at, "it sets %s, and may set only one", tools)
	case dir == "":
		return core.Content{Type: core.ContentAuto}
	default:
		return core.Content{Type: core.ContentAuto, Auto: &core.AutoContent{Path: dir}}
	}
	return content
}

func (t *translation) kustomize(options kustomizeOptions, dir string, at *field.Path) *core.KustomizeContent {
	if options.Version != "" {
		t.notice(at.Child("version"), "there is one built-in Kustomize; a plugin can run another")
	}
	content := &core.KustomizeContent{
		Path: dir, Namespace: options.Namespace, NamePrefix: options.NamePrefix, NameSuffix: options.NameSuffix,
		Replicas: options.Replicas, Patches: options.Patches, Components: options.Components,

		CommonLabels:          t.substitutedMap(options.CommonLabels, at.Child("commonLabels")),
		LabelWithoutSelector:  options.LabelWithoutSelector,
		LabelIncludeTemplates: options.LabelIncludeTemplates,
		ForceCommonLabels:     options.ForceCommonLabels,

		CommonAnnotations:         options.CommonAnnotations,
		CommonAnnotationsEnvsubst: options.CommonAnnotationsEnvsubst,
		ForceCommonAnnotations:    options.ForceCommonAnnotations,
	}
	if options.CommonAnnotationsEnvsubst {
		content.CommonAnnotations = t.substitutedMap(options.CommonAnnotations, at.Child("commonAnnotations"))
	}
	for i, image := range options.Images {
		content.Images = append(content.Images, t.substituted(image, at.Child("images").Index(i)))
	}
	return content
}

func (t *translation) substitutedMap(entries map[string]string, at *field.Path) map[string]string {
	result := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		result[key] = t.substituted(entries[key], at.Key(key))
	}
	return result
}

func (t *translation) directory(options directoryOptions, dir string, at *field.Path) *core.ManifestsContent {
	content := &core.ManifestsContent{Recurse: options.Recurse, Include: options.Include, Exclude: options.Exclude}
	if dir != "" {
		content.Paths = []string{dir}
	}
	variables := func(given []core.JsonnetVariable, at *field.Path) []core.JsonnetVariable {
		result := slices.Clone(given)
		for i := range result {
			result[i].Value = t.substituted(result[i].Value, at.Index(i).Child("value"))
		}
		return result
	}
	if jsonnet, at := options.Jsonnet, at.Child("jsonnet"); !isEmpty(jsonnet) {
		content.Jsonnet = &core.JsonnetOptions{
			TLA: variables(jsonnet.TLAs, at.Child("tlas")), ExtVars: variables(jsonnet.ExtVars, at.Child("extVars")), Libs: jsonnet.Libs,
		}
	}
	return content
}

func (t *translation) plugin(invocation *pluginInvocation, dir string, at *field.Path) *core.PluginContent {
	t.warn(at, "the plugin must be in the configuration of convoy's controller manager")
	content := &core.PluginContent{Name: invocation.Name, Path: dir, Parameters: invocation.Parameters}
	for i, entry := range invocation.Env {
		entry.Value = t.substituted(entry.Value, at.Child("env").Index(i).Child("value"), pluginVariables...)
		content.Env = append(content.Env, entry)
	}
	return content
}
