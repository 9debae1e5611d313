package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ValidateReleaseRevision validates a ReleaseRevision's spec.
func ValidateReleaseRevision(revision *core.ReleaseRevision) field.ErrorList {
	errs := slices.Concat(
		required(revision.Spec.ReleaseName, specPath.Child("releaseName")),
		required(revision.Spec.Encoding, specPath.Child("encoding")),
		atLeast(&revision.Spec.Parts, 1, specPath.Child("parts")),
	)
	if revision.Spec.Number != 0 {
		errs = append(errs, required(revision.Spec.RenderRef, specPath.Child("renderRef"))...)
	}
	return errs
}

// ValidateReleaseRevisionUpdate rejects any change to the spec. The error does not include the value, because a stored render may
// contain Secrets.
func ValidateReleaseRevisionUpdate(revision, old *core.ReleaseRevision) field.ErrorList {
	if !equality.Semantic.DeepEqual(revision.Spec, old.Spec) {
		return field.ErrorList{field.Forbidden(specPath, "cannot be changed")}
	}
	return nil
}

// ValidateHookRun validates a HookRun's spec.
func ValidateHookRun(run *core.HookRun) field.ErrorList {
	return slices.Concat(
		required(run.Spec.ReleaseName, specPath.Child("releaseName")),
		oneOf(run.Spec.Run.Phase, specPath.Child("run", "phase"), protocol.RunPhases...),
		required(run.Spec.Run.Name, specPath.Child("run", "name")),
		oneOf(run.Spec.State, specPath.Child("state"), core.HookSucceeded, core.HookFailed, core.HookTimedOut, core.HookSkipped),
	)
}
