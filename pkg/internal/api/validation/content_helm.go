package validation

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxHelmReleaseName is Helm's own limit. It leaves room for the suffixes that charts add to the name.
const maxHelmReleaseName = 53

func validateHelm(helm *core.HelmContent, namespace string, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		pathInSource(helm.Path, fldPath.Child("path")),
		optionalName(helm.ReleaseName, fldPath.Child("releaseName"), apivalidation.NameIsDNSSubdomain),
		optionalNamespace(helm.ReleaseNamespace, fldPath.Child("releaseNamespace")),
		optionalOneOf(helm.DependencyMode, fldPath.Child("dependencyMode"), core.DependenciesVendored, core.DependenciesResolve),
		positive(helm.HookTimeout, fldPath.Child("hookTimeout")),
	)
	if len(helm.ReleaseName) > maxHelmReleaseName {
		errs = append(errs, field.TooLong(fldPath.Child("releaseName"), "", maxHelmReleaseName))
	}
	if helm.ValuesObject != nil && !bytes.HasPrefix(helm.ValuesObject.Raw, []byte("{")) {
		errs = append(errs, field.TypeInvalid(fldPath.Child("valuesObject"), field.OmitValueType{}, "must be an object"))
	}
	for i, renderer := range helm.PostRenderers {
		errs = append(errs, validatePostRenderer(renderer, fldPath.Child("postRenderers").Index(i))...)
	}
	for i, values := range helm.Values {
		errs = append(errs, validateValues(values, helm.Path, namespace, fldPath.Child("values").Index(i))...)
	}
	return errs
}

// validateSameHookSettings checks that all Helm contents agree on the settings for hooks. The hooks of all contents run as one
// list, so one chart's timeout would otherwise stop the hooks of another chart.
func validateSameHookSettings(spec *core.ReleaseSpec) field.ErrorList {
	var errs field.ErrorList
	first, firstPath := spec.Content.Helm, specPath.Child("content", "helm")
	for i := range spec.Additional {
		helm, fldPath := spec.Additional[i].Content.Helm, specPath.Child("additional").Index(i).Child("content", "helm")
		if helm == nil {
			continue
		}
		if first == nil {
			first, firstPath = helm, fldPath
		}
		differs := func(name string, value any) *field.Error {
			return field.Invalid(fldPath.Child(name), value,
				"must be the same as "+firstPath.Child(name).String()+", because it applies to the hooks of all of the Release's contents")
		}
		if !ptr.Equal(helm.HookTimeout, first.HookTimeout) {
			errs = append(errs, differs("hookTimeout", helm.HookTimeout))
		}
		if helm.WaitBeforePostHooks != first.WaitBeforePostHooks {
			errs = append(errs, differs("waitBeforePostHooks", helm.WaitBeforePostHooks))
		}
	}
	return errs
}

func validateValues(values core.HelmValues, chartDir, namespace string, fldPath *field.Path) field.ErrorList {
	if errs := oneOf(values.Type, fldPath.Child("type"),
		core.ValuesInline, core.ValuesConfigMap, core.ValuesSecret, core.ValuesGitRepository, core.ValuesFile, core.ValuesSet); len(errs) > 0 {
		return errs
	}
	if errs := slices.Concat(
		unionMember(values.Inline != nil, fldPath.Child("inline"), values.Type, core.ValuesInline),
		unionMember(values.ConfigMap != nil, fldPath.Child("configMap"), values.Type, core.ValuesConfigMap),
		unionMember(values.Secret != nil, fldPath.Child("secret"), values.Type, core.ValuesSecret),
		unionMember(values.GitRepository != nil, fldPath.Child("gitRepository"), values.Type, core.ValuesGitRepository),
		unionMember(values.File != nil, fldPath.Child("file"), values.Type, core.ValuesFile),
		unionMember(values.Set != nil, fldPath.Child("set"), values.Type, core.ValuesSet),
	); len(errs) > 0 {
		return errs
	}
	switch fldPath = fldPath.Child(string(values.Type)); {
	case values.ConfigMap != nil:
		return validateValuesKey(values.ConfigMap, namespace, fldPath)
	case values.Secret != nil:
		return validateValuesKey(values.Secret, namespace, fldPath)
	case values.GitRepository != nil:
		return validateGitValues(values.GitRepository, namespace, fldPath)
	case values.File != nil:
		return valuesGlob(chartDir, values.File.Path, fldPath.Child("path"))
	case values.Set != nil:
		return validateSetValue(values.Set, chartDir, namespace, fldPath)
	case !bytes.HasPrefix(values.Inline.Raw, []byte("{")):
		return field.ErrorList{field.TypeInvalid(fldPath, field.OmitValueType{}, "must be an object")}
	}
	return nil
}

func validateValuesKey(key *core.ValuesKey, namespace string, fldPath *field.Path) field.ErrorList {
	if key.Literal && key.TargetPath == "" {
		return field.ErrorList{field.Forbidden(fldPath.Child("literal"), "may be true only when targetPath is set")}
	}
	return append(localReference(key.Name, key.Namespace, namespace, fldPath),
		optionalName(key.Key, fldPath.Child("key"), func(name string, _ bool) []string { return utilvalidation.IsConfigMapKey(name) })...)
}

func validateGitSource(git *core.GitSource, namespace string, fldPath *field.Path) field.ErrorList {
	return append(localReference(git.Name, git.Namespace, namespace, fldPath), validateGitRef(git.Ref, fldPath.Child("ref"))...)
}

func validateGitValues(values *core.GitValues, namespace string, fldPath *field.Path) field.ErrorList {
	errs := validateGitSource(&values.GitSource, namespace, fldPath)
	if len(values.Paths) == 0 {
		errs = append(errs, field.Required(fldPath.Child("paths"), ""))
	}
	for i, name := range values.Paths {
		errs = append(errs, valuesGlob(".", name, fldPath.Child("paths").Index(i))...)
	}
	return errs
}

func validateSetValue(set *core.SetValue, dir, namespace string, fldPath *field.Path) field.ErrorList {
	errs := required(set.Name, fldPath.Child("name"))
	if set.FromFile != "" && set.Value != "" {
		errs = append(errs, field.Forbidden(fldPath.Child("value"), "may not be set together with fromFile"))
	}
	if set.GitRepository != nil {
		dir = "."
		errs = slices.Concat(errs, required(set.FromFile, fldPath.Child("fromFile")), validateGitSource(set.GitRepository, namespace, fldPath.Child("gitRepository")))
	}
	return append(errs, pathFromDir(dir, set.FromFile, fldPath.Child("fromFile"))...)
}

func valuesGlob(dir, pattern string, fldPath *field.Path) field.ErrorList {
	if !doublestar.ValidatePattern(pattern) {
		return field.ErrorList{field.Invalid(fldPath, pattern, "must be a path or a valid glob pattern")}
	}
	return append(required(pattern, fldPath), pathFromDir(dir, pattern, fldPath)...)
}

// pathFromDir validates a path that is relative to the directory dir in a source, or to the root of the source if the path starts
// with a slash.
func pathFromDir(dir, name string, fldPath *field.Path) field.ErrorList {
	if path.IsAbs(name) {
		dir = "."
	}
	if name != "" && !fs.ValidPath(path.Join(".", dir, name)) {
		return field.ErrorList{field.Invalid(fldPath, name, "must stay inside the source")}
	}
	return nil
}
