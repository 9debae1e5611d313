package validation

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxSelectedResources limits the size of the Release's status, which lists the selected resources of the current sync.
const maxSelectedResources = 100

// ValidateSyncRequest validates the body of a POST to releases/sync. The namespace is that of the Release.
func ValidateSyncRequest(spec *core.SyncRequestSpec, namespace string) field.ErrorList {
	errs := slices.Concat(
		validateSyncOptions(spec.SyncOptions, specPath.Child("syncOptions")),
		validateNamespaceMetadata(spec.CreateNamespace, specPath.Child("createNamespace")),
		validateRetryBackoff(spec.Retry, specPath.Child("retry")),
		validateInfo(spec.Info, specPath.Child("info")),
		optionalRenderRef(spec.RenderRef, specPath.Child("renderRef")),
	)
	if override, fldPath := spec.OverrideWindow, specPath.Child("overrideWindow", "reason"); override != nil {
		errs = slices.Concat(errs, required(strings.TrimSpace(override.Reason), fldPath), maxLength(override.Reason, maxReasonLength, fldPath))
	}
	overrides := []bool{spec.Revision != "", len(spec.Revisions) > 0, spec.Source != nil, len(spec.Sources) > 0, len(spec.Manifests) > 0}
	if len(slices.DeleteFunc(overrides, func(isSet bool) bool { return !isSet })) > 1 {
		errs = append(errs, field.Forbidden(specPath, "set at most one of revision, revisions, source, sources and manifests"))
	}
	if spec.Source != nil {
		errs = append(errs, validateSourceContent(spec.Source, namespace, specPath.Child("source"))...)
	}
	for i, source := range spec.Sources {
		errs = append(errs, validateSourceContent(&source, namespace, specPath.Child("sources").Index(i))...)
	}
	if len(spec.Resources) > maxSelectedResources {
		return append(errs, field.TooMany(specPath.Child("resources"), len(spec.Resources), maxSelectedResources))
	}
	for i, selector := range spec.Resources {
		fldPath := specPath.Child("resources").Index(i)
		errs = slices.Concat(errs, required(selector.Kind, fldPath.Child("kind")), required(selector.Name, fldPath.Child("name")))
	}
	return errs
}
