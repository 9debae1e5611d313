package validation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/window"
)

const (
	maxWindows            = 50
	maxWindowReasonLength = 200
)

func validateWindows(windows []core.SyncWindow, listPath *field.Path) field.ErrorList {
	if len(windows) > maxWindows {
		return field.ErrorList{field.TooMany(listPath, len(windows), maxWindows)}
	}
	var errs field.ErrorList
	for i, spec := range windows {
		fldPath := listPath.Index(i)
		errs = slices.Concat(errs, oneOf(spec.Type, fldPath.Child("type"), core.WindowAllow, core.WindowDeny),
			maxLength(spec.Reason, maxWindowReasonLength, fldPath.Child("reason")))
		switch isSingle := spec.From != nil || spec.Until != nil; {
		case isSingle && (spec.Schedule != "" || spec.Duration != nil || spec.TimeZone != ""):
			errs = append(errs, field.Forbidden(fldPath, "set either schedule, duration and timeZone, or from and until"))
		case !isSingle:
			errs = append(errs, validateRecurringWindow(spec, fldPath)...)
		case spec.From != nil && spec.Until != nil && !spec.From.Before(spec.Until):
			errs = append(errs, field.Invalid(fldPath.Child("until"), spec.Until, "must be after from"))
		}
	}
	return errs
}

func validateRecurringWindow(spec core.SyncWindow, fldPath *field.Path) (errs field.ErrorList) {
	if spec.Schedule == "" {
		errs = append(errs, field.Required(fldPath.Child("schedule"), "a window needs a schedule and a duration, or from or until"))
	} else if err := window.CheckSchedule(spec.Schedule); err != nil {
		errs = append(errs, field.Invalid(fldPath.Child("schedule"), spec.Schedule, `must be a cron expression such as "0 15 * * 5": `+err.Error()))
	}
	if spec.Duration == nil {
		errs = append(errs, field.Required(fldPath.Child("duration"), "must be set for a window with a schedule"))
	} else if spec.Duration.Duration < time.Second {
		errs = append(errs, field.Invalid(fldPath.Child("duration"), spec.Duration.Duration.String(), "must be at least 1s"))
	}
	if _, err := window.LoadZone(spec.TimeZone); err != nil {
		errs = append(errs, field.Invalid(fldPath.Child("timeZone"), spec.TimeZone, err.Error()))
	}
	return errs
}
