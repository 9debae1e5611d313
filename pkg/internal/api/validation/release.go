package validation

import (
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ValidateRelease validates a Release, except for its metadata and status.
func ValidateRelease(release *core.Release) field.ErrorList {
	spec := &release.Spec
	errs := slices.Concat(
		ValidateLifecycle(release),
		ValidateMutations(release),
		ValidatePin(release),
		localReference(spec.ClusterRef.Name, spec.ClusterRef.Namespace, release.Namespace, specPath.Child("clusterRef")),
		validateSource(&spec.Source, release.Namespace, specPath.Child("source")),
		validateContent(&spec.Content, release.Namespace, specPath.Child("content")),
		validateSameHookSettings(spec),
		validateDependencies(release, specPath.Child("dependsOn")),
		validateDecryption(spec.Decryption, release.Namespace, specPath.Child("decryption")),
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

func validateSourceContent(entry *core.SourceContent, namespace string, fldPath *field.Path) field.ErrorList {
	return append(validateSource(&entry.Source, namespace, fldPath.Child("source")), validateContent(&entry.Content, namespace, fldPath.Child("content"))...)
}

// ValidateReleaseUpdate rejects a change of the Release's Cluster, because the objects in the Release's inventory exist only in
// that Cluster.
func ValidateReleaseUpdate(release, old *core.Release) field.ErrorList {
	return apivalidation.ValidateImmutableField(release.Spec.ClusterRef.Name, old.Spec.ClusterRef.Name, specPath.Child("clusterRef", "name"))
}

func validateHealthAssessment(health *core.HealthAssessment, fldPath *field.Path) field.ErrorList {
	var strict metavalidation.LabelSelectorValidationOptions
	return slices.Concat(
		metavalidation.ValidateLabelSelector(health.GlobalRuleSetSelector, strict, fldPath.Child("globalRuleSetSelector")),
		metavalidation.ValidateLabelSelector(health.LocalRuleSetSelector, strict, fldPath.Child("localRuleSetSelector")),
		positive(health.Deadline, fldPath.Child("deadline")),
	)
}
