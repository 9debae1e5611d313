package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxSelectorFieldLength is longer than any name that Kubernetes accepts for a workload. It keeps a TreeTask small.
const maxSelectorFieldLength = 512

// ValidateTreeRequest validates the body of a POST to releases/treerequest.
func ValidateTreeRequest(request *core.TreeRequest) field.ErrorList {
	object, fldPath := request.Spec.Object, specPath.Child("object")
	switch {
	case request.Continue != "":
		return validateContinue(request.Continue, object == nil)
	case object == nil:
		return nil
	}
	return slices.Concat(
		required(object.Kind, fldPath.Child("kind")),
		required(object.Name, fldPath.Child("name")),
		maxLength(object.Group, maxSelectorFieldLength, fldPath.Child("group")),
		maxLength(object.Kind, maxSelectorFieldLength, fldPath.Child("kind")),
		maxLength(object.Namespace, maxSelectorFieldLength, fldPath.Child("namespace")),
		maxLength(object.Name, maxSelectorFieldLength, fldPath.Child("name")),
	)
}

// ValidateTreeTask validates a TreeTask. Its request has already been validated as a TreeRequest.
func ValidateTreeTask(task *core.TreeTask) field.ErrorList {
	return validateTask(task.Spec.ReleaseName, task.Spec.ReleaseUID, task.Spec.User)
}
