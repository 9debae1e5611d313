package validation

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/option"
)

func validateContent(content *core.Content, namespace string, at *field.Path) field.ErrorList {
	errs := oneOf(content.Type, at.Child("type"),
		core.ContentHelm, core.ContentManifests, core.ContentKustomize, core.ContentJsonnet, core.ContentPlugin, core.ContentAuto)
	if len(errs) == 0 {
		errs = slices.Concat(
			block(content.Helm != nil, at.Child("helm"), content.Type, core.ContentHelm),
			block(content.Manifests != nil, at.Child("manifests"), content.Type, core.ContentManifests),
			block(content.Kustomize != nil, at.Child("kustomize"), content.Type, core.ContentKustomize),
			block(content.Jsonnet != nil, at.Child("jsonnet"), content.Type, core.ContentJsonnet),
			block(content.Plugin != nil, at.Child("plugin"), content.Type, core.ContentPlugin),
		)
		if content.Auto != nil {
			errs = append(errs, block(true, at.Child("auto"), content.Type, core.ContentAuto)...)
		}
	}
	errs = append(errs, optionalOneOf(content.Compatibility, at.Child("compatibility"), core.CompatibilityArgoCD)...)
	if content.Helm != nil {
		errs = append(errs, validateHelm(content.Helm, namespace, at.Child("helm"))...)
	}
	if content.Manifests != nil {
		errs = append(errs, validateManifests(content.Manifests, at.Child("manifests"))...)
	}
	if content.Kustomize != nil {
		errs = append(errs, validateKustomize(content.Kustomize, at.Child("kustomize"))...)
	}
	if content.Jsonnet != nil {
		errs = append(errs, validateJsonnet(content.Jsonnet, at.Child("jsonnet"))...)
	}
	if content.Plugin != nil {
		errs = append(errs, validatePlugin(content.Plugin, at.Child("plugin"))...)
	}
	if content.Auto != nil {
		errs = append(errs, pathInSource(content.Auto.Path, at.Child("auto", "path"))...)
	}
	return errs
}

func validateManifests(manifests *core.ManifestsContent, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		optionalNamespace(manifests.TargetNamespace, at.Child("targetNamespace")),
		directoryGlob(manifests.Include, at.Child("include")),
		directoryGlob(manifests.Exclude, at.Child("exclude")),
	)
	for i, name := range manifests.Paths {
		errs = append(errs, pathInSource(name, at.Child("paths").Index(i))...)
	}
	if manifests.Jsonnet != nil {
		errs = append(errs, validateJsonnetOptions(manifests.Jsonnet, at.Child("jsonnet"))...)
	}
	return errs
}

func directoryGlob(pattern string, at *field.Path) field.ErrorList {
	if _, err := option.Glob(pattern); err != nil {
		return field.ErrorList{field.Invalid(at, pattern, "must be a glob: "+err.Error())}
	}
	return nil
}

func validateJsonnet(jsonnet *core.JsonnetContent, at *field.Path) field.ErrorList {
	return slices.Concat(
		required(jsonnet.Path, at.Child("path")),
		pathInSource(jsonnet.Path, at.Child("path")),
		optionalNamespace(jsonnet.TargetNamespace, at.Child("targetNamespace")),
		validateJsonnetOptions(&jsonnet.JsonnetOptions, at),
	)
}

func validateJsonnetOptions(options *core.JsonnetOptions, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, argument := range options.TLA {
		errs = append(errs, required(argument.Name, at.Child("tla").Index(i).Child("name"))...)
	}
	for i, variable := range options.ExtVars {
		errs = append(errs, required(variable.Name, at.Child("extVars").Index(i).Child("name"))...)
	}
	for i, lib := range options.Libs {
		errs = append(errs, pathInSource(lib, at.Child("libs").Index(i))...)
	}
	return errs
}

func validateKustomize(kustomize *core.KustomizeContent, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		pathInSource(kustomize.Path, at.Child("path")),
		optionalNamespace(kustomize.TargetNamespace, at.Child("targetNamespace")),
		optionalNamespace(kustomize.Namespace, at.Child("namespace")),
	)
	if kustomize.Namespace != "" && kustomize.Namespace != cmp.Or(kustomize.TargetNamespace, kustomize.Namespace) {
		errs = append(errs, field.Invalid(at.Child("namespace"), kustomize.Namespace, "may not differ from targetNamespace"))
	}
	if kustomize.LabelIncludeTemplates && !kustomize.LabelWithoutSelector {
		errs = append(errs, field.Forbidden(at.Child("labelIncludeTemplates"), "may be set only with labelWithoutSelector"))
	}
	for i, image := range kustomize.Images {
		if _, err := option.ParseImage(image); err != nil {
			errs = append(errs, field.Invalid(at.Child("images").Index(i), image, err.Error()))
		}
	}
	for i, replicas := range kustomize.Replicas {
		errs = append(errs, required(replicas.Name, at.Child("replicas").Index(i).Child("name"))...)
		if _, err := option.Count(replicas.Count); err != nil {
			errs = append(errs, field.Invalid(at.Child("replicas").Index(i).Child("count"), replicas.Count.String(), err.Error()))
		}
	}
	for i, patch := range kustomize.Patches {
		errs = append(errs, validateKustomizePatch(patch, kustomize.Path, at.Child("patches").Index(i))...)
	}
	for i, component := range kustomize.Components {
		errs = append(errs, required(component, at.Child("components").Index(i))...)
		errs = append(errs, pathFrom(kustomize.Path, component, at.Child("components").Index(i))...)
	}
	return errs
}

func validateKustomizePatch(patch core.KustomizePatch, dir string, at *field.Path) field.ErrorList {
	errs := pathFrom(dir, patch.Path, at.Child("path"))
	if (patch.Patch == "") == (patch.Path == "") {
		errs = append(errs, field.Invalid(at, field.OmitValueType{}, "set exactly one of patch and path"))
	}
	for _, name := range slices.Sorted(maps.Keys(patch.Options)) {
		errs = append(errs, oneOf(name, at.Child("options"), "allowNameChange", "allowKindChange")...)
	}
	return errs
}

var environmentName = regexp.MustCompile(`^[^=\x00]+$`)

func validatePlugin(plugin *core.PluginContent, at *field.Path) field.ErrorList {
	errs := pathInSource(plugin.Path, at.Child("path"))
	for i, entry := range plugin.Env {
		if !environmentName.MatchString(entry.Name) {
			errs = append(errs, field.Invalid(at.Child("env").Index(i).Child("name"), entry.Name, "must not be empty or hold ="))
		}
	}
	for i, parameter := range plugin.Parameters {
		errs = append(errs, required(parameter.Name, at.Child("parameters").Index(i).Child("name"))...)
	}
	return errs
}
