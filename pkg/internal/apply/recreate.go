package apply

import (
	"context"
	"errors"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/manifest"
)

// unchangeable matches how Kubernetes words the refusal of a change that a new object could have.
var unchangeable = regexp.MustCompile(`(?i)immutable|(may not|cannot|can't|can not) (be )?(change|update|modif)|updates? to .* forbidden`)

// callsForRecreation is true if the object may be recreated, an immutable field stands in the way of the change,
// and the target would take the new object. Without that last proof, a typo could delete what cannot be made again.
func (w *write) callsForRecreation(ctx context.Context, err error) bool {
	return w.options.Recreate && !slices.ContainsFunc(manifest.Irreplaceable, w.ref.Is) && !isKept(w.desired) &&
		IsOfImmutableField(err) && w.couldBeCreated(ctx)
}

func (w *write) couldBeCreated(ctx context.Context) bool {
	err := w.tryCreate(ctx, metav1.FieldValidationIgnore)
	return err == nil || apierrors.IsAlreadyExists(err)
}

// IsOfImmutableField is true of the refusal to change a field that only a new object can have otherwise.
func IsOfImmutableField(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return false
	}
	// An admission policy's refusal names no field.
	return slices.ContainsFunc(refusal.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return cause.Field != "" && unchangeable.MatchString(cause.Message)
	})
}
