package validation

import (
	"path"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/ignore"
)

// The info of a sync is copied into the status and into each later revision's history.
const (
	maxInfo       = 32
	maxInfoLength = 2048
)

func validateSyncPolicy(policy *core.SyncPolicy, at *field.Path) field.ErrorList {
	return slices.Concat(
		positive(policy.Interval, at.Child("interval")),
		validateNamespaceMetadata(policy.CreateNamespace, at.Child("createNamespace")),
		validateSyncOptions(&policy.Options, at.Child("options")),
		validateRetryBackoff(&policy.RetryBackoff, at.Child("retryBackoff")),
	)
}

func validateRetryBackoff(backoff *core.RetryBackoff, at *field.Path) field.ErrorList {
	if backoff == nil {
		return nil
	}
	return slices.Concat(
		positive(backoff.Initial, at.Child("initial")),
		positive(backoff.Max, at.Child("max")),
		atLeast(backoff.Factor, 1, at.Child("factor")),
		atLeast(backoff.Limit, 0, at.Child("limit")),
	)
}

func validateNamespaceMetadata(metadata *core.NamespaceMetadata, at *field.Path) field.ErrorList {
	if metadata == nil {
		return nil
	}
	return append(metavalidation.ValidateLabels(metadata.Labels, at.Child("labels")), apivalidation.ValidateAnnotations(metadata.Annotations, at.Child("annotations"))...)
}

func validateSyncOptions(options *core.SyncOptions, at *field.Path) field.ErrorList {
	if options == nil {
		return nil
	}
	return optionalOneOf(options.PrunePropagation, at.Child("prunePropagation"),
		metav1.DeletePropagationForeground, metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan)
}

func validateFailurePolicy(spec *core.ReleaseSpec, at *field.Path) field.ErrorList {
	rollback := spec.FailurePolicy.Rollback
	errs := optionalOneOf(rollback, at.Child("rollback"), core.RollbackNever, core.RollbackOnReleaseFailure, core.RollbackOnWaveFailure)
	if len(errs) == 0 && rollback != "" && rollback != core.RollbackNever && spec.HealthAssessment.Deadline == nil {
		errs = append(errs, field.Required(specPath.Child("healthAssessment", "deadline"), "failurePolicy.rollback is "+string(rollback)))
	}
	return errs
}

func validateInfo(info []core.NameValue, at *field.Path) field.ErrorList {
	if len(info) > maxInfo {
		return field.ErrorList{field.TooMany(at, len(info), maxInfo)}
	}
	var errs field.ErrorList
	for i, item := range info {
		errs = append(errs, required(item.Name, at.Index(i).Child("name"))...)
		if len(item.Name)+len(item.Value) > maxInfoLength {
			errs = append(errs, field.TooLong(at.Index(i), "", maxInfoLength))
		}
	}
	return errs
}

func validateIgnoreDifferences(rules []core.IgnoreDifferences, all *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, rule := range rules {
		at := all.Index(i)
		errs = slices.Concat(errs, required(rule.Kind, at.Child("kind")), wellFormedGlob(rule.Kind, at.Child("kind")), wellFormedGlob(rule.Group, at.Child("group")))
		if len(rule.JSONPointers)+len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) == 0 {
			errs = append(errs, field.Required(at, "name fields by jsonPointers, jqPathExpressions or managedFieldsManagers"))
		}
		for j, pointer := range rule.JSONPointers {
			if !strings.HasPrefix(pointer, "/") {
				errs = append(errs, field.Invalid(at.Child("jsonPointers").Index(j), pointer, "must begin with /, as /spec/replicas does"))
			}
		}
		for j, expression := range rule.JQPathExpressions {
			if err := ignore.CheckJQ(expression); err != nil {
				errs = append(errs, field.Invalid(at.Child("jqPathExpressions").Index(j), expression, err.Error()))
			}
		}
	}
	return errs
}

func wellFormedGlob(pattern string, at *field.Path) field.ErrorList {
	if _, err := path.Match(pattern, ""); err != nil {
		return field.ErrorList{field.Invalid(at, pattern, err.Error())}
	}
	return nil
}
