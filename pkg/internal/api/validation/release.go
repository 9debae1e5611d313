package validation

import (
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ValidateRelease checks all of a Release but its metadata and status.
func ValidateRelease(release *core.Release) field.ErrorList {
	spec := &release.Spec
	errs := slices.Concat(
		ValidateLifecycle(release),
		ValidateMutations(release),
		ValidatePin(release),
		reference(spec.ClusterRef.Name, spec.ClusterRef.Namespace, release.Namespace, specPath.Child("clusterRef")),
		validateSource(&spec.Source, release.Namespace, specPath.Child("source")),
		validateContent(&spec.Content, release.Namespace, specPath.Child("content")),
		optionalNamespace(spec.TargetNamespace, specPath.Child("targetNamespace")),
		validateSyncPolicy(&spec.SyncPolicy, specPath.Child("syncPolicy")),
		validateHealthAssessment(&spec.HealthAssessment, specPath.Child("healthAssessment")),
		validateFailurePolicy(spec, specPath.Child("failurePolicy")),
		validateIgnoreDifferences(spec.IgnoreDifferences, specPath.Child("ignoreDifferences")),
		validateInfo(spec.Info, specPath.Child("info")),
		atLeast(spec.RetentionPolicy.KeepHistory, 0, specPath.Child("retentionPolicy", "keepHistory")),
		atLeast(spec.RetentionPolicy.KeepHookWorkloads, 0, specPath.Child("retentionPolicy", "keepHookWorkloads")),
	)
	for i, additional := range spec.Additional {
		errs = append(errs, validateSourceContent(&additional, release.Namespace, specPath.Child("additional").Index(i))...)
	}
	return errs
}

func validateSourceContent(both *core.SourceContent, namespace string, at *field.Path) field.ErrorList {
	return append(validateSource(&both.Source, namespace, at.Child("source")), validateContent(&both.Content, namespace, at.Child("content"))...)
}

// ValidateReleaseUpdate keeps a Release on its Cluster, where its inventory is.
func ValidateReleaseUpdate(release, old *core.Release) field.ErrorList {
	return apivalidation.ValidateImmutableField(release.Spec.ClusterRef.Name, old.Spec.ClusterRef.Name, specPath.Child("clusterRef", "name"))
}

func validateHealthAssessment(health *core.HealthAssessment, at *field.Path) field.ErrorList {
	var strict metavalidation.LabelSelectorValidationOptions
	return slices.Concat(
		metavalidation.ValidateLabelSelector(health.GlobalRuleSetSelector, strict, at.Child("globalRuleSetSelector")),
		metavalidation.ValidateLabelSelector(health.LocalRuleSetSelector, strict, at.Child("localRuleSetSelector")),
		positive(health.Deadline, at.Child("deadline")),
	)
}
