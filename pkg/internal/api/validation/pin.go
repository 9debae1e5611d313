package validation

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const maxPinReasonLength = 1000

var renderRefPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// ValidatePin validates the format of a Release's pin. The controller checks later whether the pinned render is still stored.
func ValidatePin(release *core.Release) field.ErrorList {
	pin, fldPath := release.Pin, field.NewPath("pin")
	if pin == nil {
		return nil
	}
	errs := required(pin.RenderRef, fldPath.Child("renderRef"))
	if pin.RenderRef != "" && !renderRefPattern.MatchString(pin.RenderRef) {
		errs = append(errs, field.Invalid(fldPath.Child("renderRef"), pin.RenderRef,
			`must be "sha256:" followed by 64 lower-case hexadecimal digits; `+
				fmt.Sprintf("to list the stored renders, run: kubectl convoy release history %s -n %s -o yaml", release.Name, release.Namespace)))
	}
	if len(pin.Reason) > maxPinReasonLength {
		errs = append(errs, field.TooLong(fldPath.Child("reason"), "", maxPinReasonLength))
	}
	return errs
}

func optionalRenderRef(renderRef string, fldPath *field.Path) field.ErrorList {
	if renderRef != "" && !renderRefPattern.MatchString(renderRef) {
		return field.ErrorList{field.Invalid(fldPath, renderRef, `must be "sha256:" followed by 64 lower-case hexadecimal digits, as in status.render.renderRef`)}
	}
	return nil
}
