package validation

import (
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
)

const maxDependencies = 100

func validateDependencies(release *core.Release, listPath *field.Path) field.ErrorList {
	if count := len(release.Spec.DependsOn); count > maxDependencies {
		return field.ErrorList{field.TooMany(listPath, count, maxDependencies)}
	}
	var errs field.ErrorList
	keys := dependency.Keys(release)
	for i, key := range keys {
		fldPath := listPath.Index(i)
		errs = slices.Concat(errs, required(key.Name, fldPath.Child("name")), optionalName(key.Name, fldPath.Child("name"), apivalidation.NameIsDNSSubdomain),
			optionalNamespace(release.Spec.DependsOn[i].Namespace, fldPath.Child("namespace")))
		switch {
		case key.Name == release.Name && key.Namespace == release.Namespace:
			errs = append(errs, field.Invalid(fldPath.Child("name"), key.Name, "a Release cannot depend on itself"))
		case slices.Contains(keys[:i], key):
			errs = append(errs, field.Duplicate(fldPath.Child("name"), key.Name))
		}
	}
	return errs
}
