package validation

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	maxApprovals    = 10
	maxApprovers    = 100
	maxReasonLength = 1024
)

// validateGate validates the fields of gates and approvals. The defaults have been set.
func validateGate(hook *core.LifecycleHookSpec, phase core.HookPhase, fldPath *field.Path) (errs field.ErrorList) {
	switch {
	case hook.Type == core.HookApproval && !protocol.MayHaveGates(phase):
		errs = append(errs, field.Invalid(fldPath.Child("type"), hook.Type, "may be used only for preSync and preDelete hooks"))
	case hook.Gate && !protocol.MayHaveGates(phase):
		errs = append(errs, field.Forbidden(fldPath.Child("gate"), "may be set only on preSync and preDelete hooks"))
	case hook.Gate && hook.OnFailure == core.FailureContinue:
		errs = append(errs, field.Invalid(fldPath.Child("onFailure"), hook.OnFailure, "must be Fail for a gate; change or remove the field"))
	}
	approval, fldPath := hook.Approval, fldPath.Child("approval")
	switch {
	case approval == nil:
		return errs
	case hook.Type != core.HookApproval:
		return append(errs, field.Forbidden(fldPath, "may be set only when type is Approval"))
	}
	return append(errs, validateApproval(approval, fldPath)...)
}

func validateApproval(approval *core.ApprovalSpec, fldPath *field.Path) (errs field.ErrorList) {
	if count := len(approval.Groups) + len(approval.Users); count > maxApprovers {
		return field.ErrorList{field.TooMany(fldPath, count, maxApprovers)}
	}
	for i, group := range approval.Groups {
		errs = append(errs, required(group, fldPath.Child("groups").Index(i))...)
	}
	for i, user := range approval.Users {
		errs = append(errs, required(user, fldPath.Child("users").Index(i))...)
	}
	switch count, users := ptr.Deref(approval.Count, 1), sets.New(approval.Users...).Len(); {
	case count < 1 || count > maxApprovals:
		errs = append(errs, field.Invalid(fldPath.Child("count"), count, fmt.Sprintf("must be between 1 and %d", maxApprovals)))
	case len(approval.Groups) == 0 && users > 0 && users < int(count):
		errs = append(errs, field.Invalid(fldPath.Child("count"), count, "must not exceed the number of users, unless groups are listed too"))
	}
	return errs
}

// ValidateApprovalRequest validates the body of a POST to releases/approval.
func ValidateApprovalRequest(request *core.ApprovalRequest) field.ErrorList {
	return slices.Concat(
		oneOf(request.Spec.Action, specPath.Child("action"), core.ActionApprove, core.ActionReject),
		oneOf(request.Spec.Run.Phase, specPath.Child("run", "phase"), core.PhasePreSync, core.PhasePreDelete),
		required(request.Spec.Run.Name, specPath.Child("run", "name")),
		optionalRenderRef(request.Spec.RenderRef, specPath.Child("renderRef")),
		maxLength(request.Spec.Reason, maxReasonLength, specPath.Child("reason")),
	)
}
