package validation

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const maxPinReason = 1000

var renderRefForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// ValidatePin checks the form of a Release's pin. Whether its render is kept is for the controller to say.
func ValidatePin(release *core.Release) field.ErrorList {
	pin, at := release.Pin, field.NewPath("pin")
	if pin == nil {
		return nil
	}
	errs := required(pin.RenderRef, at.Child("renderRef"))
	if pin.RenderRef != "" && !renderRefForm.MatchString(pin.RenderRef) {
		errs = append(errs, field.Invalid(at.Child("renderRef"), pin.RenderRef, "must be sha256: and 64 hexadecimal digits, as in the Release's history"))
	}
	if len(pin.Reason) > maxPinReason {
		errs = append(errs, field.TooLong(at.Child("reason"), "", maxPinReason))
	}
	return errs
}
