package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
)

// immutableFieldMessage matches the ways in which Kubernetes' validation says that a field of an existing object
// cannot be changed.
var immutableFieldMessage = regexp.MustCompile("(?i)" + strings.Join([]string{
	`immutable`,
	`(may not|must not|cannot|can't|can not) (be )?(change|update|modif)`,
	`updates? to .* forbidden`,
	// These fields can change in only one direction, or not be added or removed. Most of them belong to a Pod.
	`may not (add|remove|be removed)\b`,
	`can ?not be (unset|cleared)`,
	`only (additions|deletion is allowed)|no additions/deletions`,
	`less than or equal to previous value`,
	// A CRD's validation rule that has no message is quoted.
	`failed rule: (self == oldSelf|oldSelf == self)$`,
}, "|"))

// recreateOrWrapError handles the error of a write. It returns a DeletionRequiredError if all of these are true: the write
// changes an immutable field, the recreate option is on, a dry run shows that the new object can be created, and the deletion
// rule allows it. Without the dry run, a typo in a manifest could delete an object that then cannot be created again. In all
// other cases it returns an ordinary error that names the object.
func (w *objectWriter) recreateOrWrapError(ctx context.Context, err error) error {
	if !w.options.Recreate || !IsImmutableFieldError(err) || !w.canBeCreated(ctx) {
		return w.wrapError(err)
	}
	live, getErr := Get(ctx, w.Target, w.ref)
	if live == nil {
		return cmp.Or(getErr, w.wrapError(err))
	}
	if decision := w.decideReplacement(ctx, live, core.CauseRecreated); decision.Permission != deletion.Allowed {
		return fmt.Errorf("%w; the object is not recreated because %s", w.wrapError(err), decision.Reason)
	}
	return w.deletionRequired(live, core.CauseRecreated)
}

func (w *objectWriter) canBeCreated(ctx context.Context) bool {
	err := w.dryRunCreate(ctx, metav1.FieldValidationIgnore)
	return err == nil || apierrors.IsAlreadyExists(err)
}

// IsImmutableFieldError reports whether the API server rejected a write because it changes an immutable field.
func IsImmutableFieldError(err error) bool {
	statusErr, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || statusErr.ErrStatus.Details == nil {
		return false
	}
	// A cause without a field comes from an admission policy, whose message may contain the same words.
	return slices.ContainsFunc(statusErr.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return cause.Field != "" && immutableFieldMessage.MatchString(cause.Message)
	})
}
