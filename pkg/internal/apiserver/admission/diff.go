package admission

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
)

// DiffAccess says what the render of a DiffRequest may read. The zero value is the restricted render, so the restriction also
// holds if the admission plugin is turned off.
type DiffAccess struct {
	// Unrestricted is true if the user may update the Release. Such a user can deploy any content, and so can already read
	// everything that a render can read.
	Unrestricted bool
}

type diffAccessKey struct{}

// WithDiffAccess returns a context with which the admission of a DiffRequest fills in access.
func WithDiffAccess(ctx context.Context, access *DiffAccess) context.Context {
	return context.WithValue(ctx, diffAccessKey{}, access)
}

func (s *syncAuthorization) decideDiffAccess(ctx context.Context, attrs admission.Attributes) error {
	access, isWanted := ctx.Value(diffAccessKey{}).(*DiffAccess)
	if !isWanted {
		return nil
	}
	err := s.require(ctx, attrs, subresourceAttributes(attrs, ""), "an unrestricted diff requires permission to update the Release", "update", "patch")
	access.Unrestricted = err == nil
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
