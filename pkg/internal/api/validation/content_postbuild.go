package validation

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/option"
)

func validatePostBuild(postBuild *core.PostBuild, fldPath *field.Path) field.ErrorList {
	if postBuild == nil {
		return nil
	}
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(postBuild.Substitute)) {
		if err := option.CheckVariableName(name); err != nil {
			errs = append(errs, field.Invalid(fldPath.Child("substitute"), name, err.Error()))
		}
	}
	for i, from := range postBuild.SubstituteFrom {
		fromPath := fldPath.Child("substituteFrom").Index(i)
		errs = slices.Concat(errs, localReference(from.Name, "", "", fromPath),
			oneOf(from.Kind, fromPath.Child("kind"), core.VariablesFromConfigMap, core.VariablesFromSecret))
	}
	return errs
}

func validatePostRenderer(renderer core.PostRenderer, fldPath *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, patch := range renderer.Patches {
		if patch.Path != "" {
			errs = append(errs, field.Forbidden(fldPath.Child("patches").Index(i).Child("path"), "a post-renderer cannot read files; put the text in patch"))
		}
	}
	return append(errs, validateKustomize(&core.KustomizeContent{Patches: renderer.Patches, Images: renderer.Images}, fldPath)...)
}
