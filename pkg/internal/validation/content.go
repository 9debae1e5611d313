package validation

import (
	"bytes"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxHelmReleaseName is Helm's limit, which leaves a chart room to add a suffix.
const maxHelmReleaseName = 53

func validateContent(content *core.Content, _ string, at *field.Path) field.ErrorList {
	errs := oneOf(content.Type, at.Child("type"), core.ContentHelm, core.ContentManifests)
	if len(errs) == 0 {
		errs = append(
			block(content.Helm != nil, at.Child("helm"), content.Type, core.ContentHelm),
			block(content.Manifests != nil, at.Child("manifests"), content.Type, core.ContentManifests)...)
	}
	if content.Helm != nil {
		errs = append(errs, validateHelm(content.Helm, at.Child("helm"))...)
	}
	if manifests := content.Manifests; manifests != nil {
		errs = append(errs, optionalNamespace(manifests.TargetNamespace, at.Child("manifests", "targetNamespace"))...)
		for i, name := range manifests.Paths {
			errs = append(errs, pathInSource(name, at.Child("manifests", "paths").Index(i))...)
		}
	}
	return errs
}

func validateHelm(helm *core.HelmContent, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		pathInSource(helm.Path, at.Child("path")),
		optionalName(helm.ReleaseName, at.Child("releaseName"), apivalidation.NameIsDNSSubdomain),
		optionalNamespace(helm.ReleaseNamespace, at.Child("releaseNamespace")),
		optionalOneOf(helm.DependencyMode, at.Child("dependencyMode"), core.DependenciesVendored),
	)
	if len(helm.ReleaseName) > maxHelmReleaseName {
		errs = append(errs, field.TooLong(at.Child("releaseName"), "", maxHelmReleaseName))
	}
	for i, values := range helm.Values {
		errs = append(errs, validateValues(values, at.Child("values").Index(i))...)
	}
	return errs
}

func validateValues(values core.HelmValues, at *field.Path) field.ErrorList {
	if errs := oneOf(values.Type, at.Child("type"), core.ValuesInline); len(errs) > 0 {
		return errs
	}
	if values.Inline != nil && !bytes.HasPrefix(values.Inline.Raw, []byte("{")) {
		return field.ErrorList{field.TypeInvalid(at.Child("inline"), field.OmitValueType{}, "must be an object")}
	}
	return block(values.Inline != nil, at.Child("inline"), values.Type, core.ValuesInline)
}
