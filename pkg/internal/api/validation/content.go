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

func validateContent(content *core.Content, namespace string, fldPath *field.Path) field.ErrorList {
	errs := oneOf(content.Type, fldPath.Child("type"),
		core.ContentHelm, core.ContentManifests, core.ContentKustomize, core.ContentJsonnet, core.ContentPlugin, core.ContentAuto)
	if len(errs) == 0 {
		errs = slices.Concat(
			unionMember(content.Helm != nil, fldPath.Child("helm"), content.Type, core.ContentHelm),
			unionMember(content.Manifests != nil, fldPath.Child("manifests"), content.Type, core.ContentManifests),
			unionMember(content.Kustomize != nil, fldPath.Child("kustomize"), content.Type, core.ContentKustomize),
			unionMember(content.Jsonnet != nil, fldPath.Child("jsonnet"), content.Type, core.ContentJsonnet),
			unionMember(content.Plugin != nil, fldPath.Child("plugin"), content.Type, core.ContentPlugin),
		)
		if content.Auto != nil {
			errs = append(errs, unionMember(true, fldPath.Child("auto"), content.Type, core.ContentAuto)...)
		}
	}
	errs = append(errs, optionalOneOf(content.Compatibility, fldPath.Child("compatibility"), core.CompatibilityArgoCD, core.CompatibilityFlux)...)
	if content.Compatibility == core.CompatibilityFlux && content.Type != core.ContentKustomize {
		errs = append(errs, field.Forbidden(fldPath.Child("compatibility"), "may be Flux only when type is kustomize"))
	}
	if content.Helm != nil {
		errs = append(errs, validateHelm(content.Helm, namespace, fldPath.Child("helm"))...)
	}
	if content.Manifests != nil {
		errs = append(errs, validateManifests(content.Manifests, fldPath.Child("manifests"))...)
	}
	if content.Kustomize != nil {
		errs = append(errs, validateKustomize(content.Kustomize, fldPath.Child("kustomize"))...)
	}
	if content.Jsonnet != nil {
		errs = append(errs, validateJsonnet(content.Jsonnet, fldPath.Child("jsonnet"))...)
	}
	if content.Plugin != nil {
		errs = append(errs, validatePlugin(content.Plugin, fldPath.Child("plugin"))...)
	}
	if content.Auto != nil {
		errs = append(errs, pathInSource(content.Auto.Path, fldPath.Child("auto", "path"))...)
	}
	return errs
}

func validateManifests(manifests *core.ManifestsContent, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		optionalNamespace(manifests.TargetNamespace, fldPath.Child("targetNamespace")),
		directoryGlob(manifests.Include, fldPath.Child("include")),
		directoryGlob(manifests.Exclude, fldPath.Child("exclude")),
	)
	for i, name := range manifests.Paths {
		errs = append(errs, pathInSource(name, fldPath.Child("paths").Index(i))...)
	}
	if manifests.Jsonnet != nil {
		errs = append(errs, validateJsonnetOptions(manifests.Jsonnet, fldPath.Child("jsonnet"))...)
	}
	return errs
}

func directoryGlob(pattern string, fldPath *field.Path) field.ErrorList {
	if _, err := option.Glob(pattern); err != nil {
		return field.ErrorList{field.Invalid(fldPath, pattern, "must be a valid glob pattern: "+err.Error())}
	}
	return nil
}

func validateJsonnet(jsonnet *core.JsonnetContent, fldPath *field.Path) field.ErrorList {
	return slices.Concat(
		required(jsonnet.Path, fldPath.Child("path")),
		pathInSource(jsonnet.Path, fldPath.Child("path")),
		optionalNamespace(jsonnet.TargetNamespace, fldPath.Child("targetNamespace")),
		validateJsonnetOptions(&jsonnet.JsonnetOptions, fldPath),
	)
}

func validateJsonnetOptions(options *core.JsonnetOptions, fldPath *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, argument := range options.TLA {
		errs = append(errs, required(argument.Name, fldPath.Child("tla").Index(i).Child("name"))...)
	}
	for i, variable := range options.ExtVars {
		errs = append(errs, required(variable.Name, fldPath.Child("extVars").Index(i).Child("name"))...)
	}
	for i, lib := range options.Libs {
		errs = append(errs, pathInSource(lib, fldPath.Child("libs").Index(i))...)
	}
	return errs
}

func validateKustomize(kustomize *core.KustomizeContent, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		pathInSource(kustomize.Path, fldPath.Child("path")),
		optionalNamespace(kustomize.TargetNamespace, fldPath.Child("targetNamespace")),
		optionalNamespace(kustomize.Namespace, fldPath.Child("namespace")),
		validatePostBuild(kustomize.PostBuild, fldPath.Child("postBuild")),
	)
	if kustomize.Namespace != "" && kustomize.Namespace != cmp.Or(kustomize.TargetNamespace, kustomize.Namespace) {
		errs = append(errs, field.Invalid(fldPath.Child("namespace"), kustomize.Namespace, "must be equal to targetNamespace when both are set"))
	}
	if kustomize.LabelIncludeTemplates && !kustomize.LabelWithoutSelector {
		errs = append(errs, field.Forbidden(fldPath.Child("labelIncludeTemplates"), "may be true only when labelWithoutSelector is true"))
	}
	for i, image := range kustomize.Images {
		if _, err := option.ParseImage(image); err != nil {
			errs = append(errs, field.Invalid(fldPath.Child("images").Index(i), image, err.Error()))
		}
	}
	for i, replicas := range kustomize.Replicas {
		errs = append(errs, required(replicas.Name, fldPath.Child("replicas").Index(i).Child("name"))...)
		if _, err := option.Count(replicas.Count); err != nil {
			errs = append(errs, field.Invalid(fldPath.Child("replicas").Index(i).Child("count"), replicas.Count.String(), err.Error()))
		}
	}
	for i, patch := range kustomize.Patches {
		errs = append(errs, validateKustomizePatch(patch, kustomize.Path, fldPath.Child("patches").Index(i))...)
	}
	for i, component := range kustomize.Components {
		errs = append(errs, required(component, fldPath.Child("components").Index(i))...)
		errs = append(errs, pathFromDir(kustomize.Path, component, fldPath.Child("components").Index(i))...)
	}
	return errs
}

func validateKustomizePatch(patch core.KustomizePatch, dir string, fldPath *field.Path) field.ErrorList {
	errs := pathFromDir(dir, patch.Path, fldPath.Child("path"))
	if (patch.Patch == "") == (patch.Path == "") {
		errs = append(errs, field.Invalid(fldPath, field.OmitValueType{}, "set exactly one of patch and path"))
	}
	for _, name := range slices.Sorted(maps.Keys(patch.Options)) {
		errs = append(errs, oneOf(name, fldPath.Child("options"), "allowNameChange", "allowKindChange")...)
	}
	return errs
}

var environmentName = regexp.MustCompile(`^[^=\x00]+$`)

func validatePlugin(plugin *core.PluginContent, fldPath *field.Path) field.ErrorList {
	errs := pathInSource(plugin.Path, fldPath.Child("path"))
	for i, entry := range plugin.Env {
		if !environmentName.MatchString(entry.Name) {
			errs = append(errs, field.Invalid(fldPath.Child("env").Index(i).Child("name"), entry.Name, `must not be empty or contain "="`))
		}
	}
	for i, parameter := range plugin.Parameters {
		errs = append(errs, required(parameter.Name, fldPath.Child("parameters").Index(i).Child("name"))...)
	}
	return errs
}
