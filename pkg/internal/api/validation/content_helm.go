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

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxHelmReleaseName is Helm's limit, which leaves a chart room to add a suffix.
const maxHelmReleaseName = 53

func validateHelm(helm *core.HelmContent, namespace string, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		pathInSource(helm.Path, at.Child("path")),
		optionalName(helm.ReleaseName, at.Child("releaseName"), apivalidation.NameIsDNSSubdomain),
		optionalNamespace(helm.ReleaseNamespace, at.Child("releaseNamespace")),
		optionalOneOf(helm.DependencyMode, at.Child("dependencyMode"), core.DependenciesVendored, core.DependenciesResolve),
	)
	if len(helm.ReleaseName) > maxHelmReleaseName {
		errs = append(errs, field.TooLong(at.Child("releaseName"), "", maxHelmReleaseName))
	}
	for i, values := range helm.Values {
		errs = append(errs, validateValues(values, helm.Path, namespace, at.Child("values").Index(i))...)
	}
	return errs
}

func validateValues(values core.HelmValues, chartDir, namespace string, at *field.Path) field.ErrorList {
	if errs := oneOf(values.Type, at.Child("type"),
		core.ValuesInline, core.ValuesConfigMap, core.ValuesSecret, core.ValuesGitRepository, core.ValuesFile, core.ValuesSet); len(errs) > 0 {
		return errs
	}
	if errs := slices.Concat(
		block(values.Inline != nil, at.Child("inline"), values.Type, core.ValuesInline),
		block(values.ConfigMap != nil, at.Child("configMap"), values.Type, core.ValuesConfigMap),
		block(values.Secret != nil, at.Child("secret"), values.Type, core.ValuesSecret),
		block(values.GitRepository != nil, at.Child("gitRepository"), values.Type, core.ValuesGitRepository),
		block(values.File != nil, at.Child("file"), values.Type, core.ValuesFile),
		block(values.Set != nil, at.Child("set"), values.Type, core.ValuesSet),
	); len(errs) > 0 {
		return errs
	}
	switch at = at.Child(string(values.Type)); {
	case values.ConfigMap != nil:
		return validateValuesKey(values.ConfigMap, namespace, at)
	case values.Secret != nil:
		return validateValuesKey(values.Secret, namespace, at)
	case values.GitRepository != nil:
		return validateGitValues(values.GitRepository, namespace, at)
	case values.File != nil:
		return valuesGlob(chartDir, values.File.Path, at.Child("path"))
	case values.Set != nil:
		return validateSetValue(values.Set, chartDir, namespace, at)
	case !bytes.HasPrefix(values.Inline.Raw, []byte("{")):
		return field.ErrorList{field.TypeInvalid(at, field.OmitValueType{}, "must be an object")}
	}
	return nil
}

func validateValuesKey(key *core.ValuesKey, namespace string, at *field.Path) field.ErrorList {
	return append(reference(key.Name, key.Namespace, namespace, at),
		optionalName(key.Key, at.Child("key"), func(name string, _ bool) []string { return utilvalidation.IsConfigMapKey(name) })...)
}

func valuesRepository(git *core.GitSource, namespace string, at *field.Path) field.ErrorList {
	return append(reference(git.Name, git.Namespace, namespace, at), validateGitRef(git.Ref, at.Child("ref"))...)
}

func validateGitValues(values *core.GitValues, namespace string, at *field.Path) field.ErrorList {
	errs := valuesRepository(&values.GitSource, namespace, at)
	if len(values.Paths) == 0 {
		errs = append(errs, field.Required(at.Child("paths"), ""))
	}
	for i, name := range values.Paths {
		errs = append(errs, valuesGlob(".", name, at.Child("paths").Index(i))...)
	}
	return errs
}

func validateSetValue(set *core.SetValue, dir, namespace string, at *field.Path) field.ErrorList {
	errs := required(set.Name, at.Child("name"))
	if set.FromFile != "" && set.Value != "" {
		errs = append(errs, field.Forbidden(at.Child("value"), "may not be set with fromFile"))
	}
	if set.GitRepository != nil {
		dir = "."
		errs = slices.Concat(errs, required(set.FromFile, at.Child("fromFile")), valuesRepository(set.GitRepository, namespace, at.Child("gitRepository")))
	}
	return append(errs, pathFrom(dir, set.FromFile, at.Child("fromFile"))...)
}

func valuesGlob(dir, pattern string, at *field.Path) field.ErrorList {
	if !doublestar.ValidatePattern(pattern) {
		return field.ErrorList{field.Invalid(at, pattern, "must be a path or a glob")}
	}
	return append(required(pattern, at), pathFrom(dir, pattern, at)...)
}

// pathFrom checks a path that is relative to a directory of the source, or with a leading slash to its root.
func pathFrom(dir, name string, at *field.Path) field.ErrorList {
	if path.IsAbs(name) {
		dir = "."
	}
	if name != "" && !fs.ValidPath(path.Join(".", dir, name)) {
		return field.ErrorList{field.Invalid(at, name, "must stay within the source")}
	}
	return nil
}
