package validation

import (
	"fmt"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ValidateReleasePolicy validates a ReleasePolicy, except for its metadata and status.
func ValidateReleasePolicy(releasePolicy *extensions.ReleasePolicy) field.ErrorList {
	var strict metavalidation.LabelSelectorValidationOptions
	spec, hooksPath := &releasePolicy.Spec, specPath.Child("lifecycle")
	errs := slices.Concat(
		metavalidation.ValidateLabelSelector(spec.NamespaceSelector, strict, specPath.Child("namespaceSelector")),
		metavalidation.ValidateLabelSelector(spec.ReleaseSelector, strict, specPath.Child("releaseSelector")),
		validateHooks(&spec.Lifecycle, hooksPath),
		validateWindows(spec.Windows, specPath.Child("windows")),
		validateRunAs(spec, hooksPath),
	)
	if spec.NamespaceSelector == nil {
		errs = append(errs, field.Required(specPath.Child("namespaceSelector"), "use {} to select all namespaces"))
	}
	if size := policy.Size(&spec.Lifecycle); size > policy.MaxSize {
		errs = append(errs, field.Invalid(hooksPath, field.OmitValueType{}, fmt.Sprintf(
			"the hooks take %d bytes in the status of each Release, but the limit is %d bytes; move scripts into an image or a ConfigMap", size, policy.MaxSize)))
	}
	return errs
}

func validateRunAs(spec *extensions.ReleasePolicySpec, hooksPath *field.Path) field.ErrorList {
	account, fldPath := spec.RunAs, specPath.Child("runAs")
	if account == nil {
		return nil
	}
	errs := slices.Concat(
		required(account.Namespace, fldPath.Child("namespace")), optionalNamespace(account.Namespace, fldPath.Child("namespace")),
		required(account.ServiceAccountName, fldPath.Child("serviceAccountName")),
		optionalName(account.ServiceAccountName, fldPath.Child("serviceAccountName"), apivalidation.ValidateServiceAccountName),
	)
	sameAs := func(value, want string, fldPath *field.Path) {
		if value != "" && value != want {
			errs = append(errs, field.Invalid(fldPath, value, fmt.Sprintf("must be empty or %q, because spec.runAs is set", want)))
		}
	}
	for _, phase := range protocol.Phases {
		for i, hook := range protocol.Hooks(&spec.Lifecycle, phase) {
			at := hooksPath.Child(protocol.FieldName(phase)).Index(i)
			if job := hook.JobTemplate; job != nil {
				sameAs(job.Metadata.Namespace, account.Namespace, at.Child("jobTemplate", "metadata", "namespace"))
				sameAs(job.Spec.Template.Spec.ServiceAccountName, account.ServiceAccountName, at.Child("jobTemplate", "spec", "template", "spec", "serviceAccountName"))
			}
			if pod := hook.PodTemplate; pod != nil {
				sameAs(pod.Metadata.Namespace, account.Namespace, at.Child("podTemplate", "metadata", "namespace"))
				sameAs(pod.Spec.ServiceAccountName, account.ServiceAccountName, at.Child("podTemplate", "spec", "serviceAccountName"))
			}
		}
	}
	return errs
}
