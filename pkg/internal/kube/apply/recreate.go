package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
)

// unchangeable matches how Kubernetes words the refusal of a change that a new object could have.
var unchangeable = regexp.MustCompile(`(?i)immutable|(may not|cannot|can't|can not) (be )?(change|update|modif)|updates? to .* forbidden`)

// orRecreate explains the error of a write. It returns an InTheWayError instead if an immutable field stands in the way
// of the change, the object may be recreated, and the target would take the new object. Without that last proof, a typo
// could delete what cannot be made again.
func (w *write) orRecreate(ctx context.Context, err error) error {
	if !w.options.Recreate || !IsOfImmutableField(err) || !w.couldBeCreated(ctx) {
		return w.explain(err)
	}
	live, getErr := Get(ctx, w.Target, w.ref)
	if live == nil {
		return cmp.Or(getErr, w.explain(err))
	}
	if decision := w.mayReplace(ctx, live, core.CauseRecreated); decision.Permission != deletion.Allowed {
		return fmt.Errorf("%w; it is not recreated because %s", w.explain(err), decision.Reason)
	}
	return w.inTheWay(live, core.CauseRecreated)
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
