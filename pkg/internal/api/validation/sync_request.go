package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxChosen keeps the status small, which holds the chosen resources while their sync is the current one.
const maxChosen = 100

// ValidateSyncRequest checks a request to a Release of a namespace.
func ValidateSyncRequest(spec *core.SyncRequestSpec, namespace string) field.ErrorList {
	errs := slices.Concat(
		validateSyncOptions(spec.SyncOptions, specPath.Child("syncOptions")),
		validateNamespaceMetadata(spec.CreateNamespace, specPath.Child("createNamespace")),
		validateRetryBackoff(spec.Retry, specPath.Child("retry")),
		validateInfo(spec.Info, specPath.Child("info")),
	)
	given := []bool{spec.Revision != "", len(spec.Revisions) > 0, spec.Source != nil, len(spec.Sources) > 0, len(spec.Manifests) > 0}
	if len(slices.DeleteFunc(given, func(isSet bool) bool { return !isSet })) > 1 {
		errs = append(errs, field.Forbidden(specPath, "set at most one of revision, revisions, source, sources and manifests"))
	}
	if spec.Source != nil {
		errs = append(errs, validateSourceContent(spec.Source, namespace, specPath.Child("source"))...)
	}
	for i, source := range spec.Sources {
		errs = append(errs, validateSourceContent(&source, namespace, specPath.Child("sources").Index(i))...)
	}
	if len(spec.Resources) > maxChosen {
		return append(errs, field.TooMany(specPath.Child("resources"), len(spec.Resources), maxChosen))
	}
	for i, selector := range spec.Resources {
		at := specPath.Child("resources").Index(i)
		errs = slices.Concat(errs, required(selector.Kind, at.Child("kind")), required(selector.Name, at.Child("name")))
	}
	return errs
}
