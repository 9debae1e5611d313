package validation

import (
	"path"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/ignore"
)

// The size of info is limited because a sync's info is copied into the Release's status, and into the history in each later
// ReleaseRevision.
const (
	maxInfoEntries = 32
	maxInfoLength  = 2048
)

func validateSyncPolicy(policy *core.SyncPolicy, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		validateWindows(ptr.Deref(policy.Windows, nil), fldPath.Child("windows")),
		positive(policy.Interval, fldPath.Child("interval")),
		validateNamespaceMetadata(policy.CreateNamespace, fldPath.Child("createNamespace")),
		validateSyncOptions(&policy.Options, fldPath.Child("options")),
		validateRetryBackoff(&policy.RetryBackoff, fldPath.Child("retryBackoff")),
	)
	if policy.WaveStrategy != nil {
		errs = append(errs, validateWaveStrategy(policy.WaveStrategy, fldPath.Child("waveStrategy"))...)
	}
	return errs
}

func validateRetryBackoff(backoff *core.RetryBackoff, fldPath *field.Path) field.ErrorList {
	if backoff == nil {
		return nil
	}
	return slices.Concat(
		positive(backoff.Initial, fldPath.Child("initial")),
		positive(backoff.Max, fldPath.Child("max")),
		atLeast(backoff.Factor, 1, fldPath.Child("factor")),
		atLeast(backoff.Limit, 0, fldPath.Child("limit")),
	)
}

func validateNamespaceMetadata(metadata *core.NamespaceMetadata, fldPath *field.Path) field.ErrorList {
	if metadata == nil {
		return nil
	}
	return append(metavalidation.ValidateLabels(metadata.Labels, fldPath.Child("labels")),
		apivalidation.ValidateAnnotations(metadata.Annotations, fldPath.Child("annotations"))...)
}

func validateSyncOptions(options *core.SyncOptions, fldPath *field.Path) field.ErrorList {
	if options == nil {
		return nil
	}
	return optionalOneOf(options.PrunePropagation, fldPath.Child("prunePropagation"),
		metav1.DeletePropagationForeground, metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan)
}

func validateFailurePolicy(spec *core.ReleaseSpec, fldPath *field.Path) field.ErrorList {
	rollback := spec.FailurePolicy.Rollback
	errs := optionalOneOf(rollback, fldPath.Child("rollback"), core.RollbackNever, core.RollbackOnReleaseFailure, core.RollbackOnWaveFailure)
	if len(errs) == 0 && rollback != "" && rollback != core.RollbackNever && spec.HealthAssessment.Deadline == nil {
		errs = append(errs, field.Required(specPath.Child("healthAssessment", "deadline"), "must be set when spec.failurePolicy.rollback is "+string(rollback)))
	}
	return errs
}

func validateInfo(info []core.NameValue, fldPath *field.Path) field.ErrorList {
	if len(info) > maxInfoEntries {
		return field.ErrorList{field.TooMany(fldPath, len(info), maxInfoEntries)}
	}
	var errs field.ErrorList
	for i, item := range info {
		errs = append(errs, required(item.Name, fldPath.Index(i).Child("name"))...)
		if len(item.Name)+len(item.Value) > maxInfoLength {
			errs = append(errs, field.TooLong(fldPath.Index(i), "", maxInfoLength))
		}
	}
	return errs
}

func validateIgnoreDifferences(rules []core.IgnoreDifferences, listPath *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, rule := range rules {
		fldPath := listPath.Index(i)
		errs = slices.Concat(errs, required(rule.Kind, fldPath.Child("kind")),
			wellFormedGlob(rule.Kind, fldPath.Child("kind")), wellFormedGlob(rule.Group, fldPath.Child("group")))
		if len(rule.JSONPointers)+len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) == 0 {
			errs = append(errs, field.Required(fldPath, "set at least one of jsonPointers, jqPathExpressions and managedFieldsManagers"))
		}
		for j, pointer := range rule.JSONPointers {
			if !strings.HasPrefix(pointer, "/") {
				errs = append(errs, field.Invalid(fldPath.Child("jsonPointers").Index(j), pointer, "must be a JSON pointer that starts with /, such as /spec/replicas"))
			}
		}
		for j, expression := range rule.JQPathExpressions {
			if err := ignore.CheckJQ(expression); err != nil {
				errs = append(errs, field.Invalid(fldPath.Child("jqPathExpressions").Index(j), expression, err.Error()))
			}
		}
	}
	return errs
}

func wellFormedGlob(pattern string, fldPath *field.Path) field.ErrorList {
	if _, err := path.Match(pattern, ""); err != nil {
		return field.ErrorList{field.Invalid(fldPath, pattern, "must be a valid glob pattern: "+err.Error())}
	}
	return nil
}
