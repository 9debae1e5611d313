package admission

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// lifecycleAuthorization keeps a Release's editor from changing or passing by its hooks through the main resource.
type lifecycleAuthorization struct {
	*rights
}

var (
	_ admission.MutationInterface   = &lifecycleAuthorization{}
	_ admission.ValidationInterface = &lifecycleAuthorization{}
)

// Admit guards the finalizer. It changes nothing, but has to see the write before the strategy puts the finalizer back.
func (l *lifecycleAuthorization) Admit(ctx context.Context, write admission.Attributes, _ admission.ObjectInterfaces) error {
	release, old, ok := mainWrite[core.Release](write)
	if !ok || !slices.Contains(old.Finalizers, core.Finalizer) || slices.Contains(release.Finalizers, core.Finalizer) ||
		!protocol.HasHooks(old, core.PhasePreDelete, core.PhasePostDelete) {
		return nil
	}
	return l.require(ctx, write, subresource(write, "hookaction"),
		"taking "+core.Finalizer+" off a Release with delete hooks takes the right to create releases/hookaction", "create")
}

// Validate guards the hooks. It comes after defaulting, so hooks that are applied again as they were written need no right.
func (l *lifecycleAuthorization) Validate(ctx context.Context, write admission.Attributes, _ admission.ObjectInterfaces) error {
	release, old, ok := mainWrite[core.Release](write)
	if !ok || equality.Semantic.DeepEqual(release.Lifecycle, old.Lifecycle) {
		return nil
	}
	return l.require(ctx, write, subresource(write, "lifecycle"),
		"changing lifecycle takes the right to update or patch releases/lifecycle", "update", "patch")
}

// mainWrite returns the new and the old object of a write to the main resource of T. On create, old is the zero value.
func mainWrite[T any](write admission.Attributes) (obj, old *T, ok bool) {
	obj, ok = any(write.GetObject()).(*T)
	if old, _ = any(write.GetOldObject()).(*T); old == nil {
		old = new(T)
	}
	return obj, old, ok && write.GetSubresource() == ""
}

func subresource(write admission.Attributes, name string) authorizer.AttributesRecord {
	resource := write.GetResource()
	return authorizer.AttributesRecord{
		APIGroup: resource.Group, APIVersion: resource.Version, Resource: resource.Resource, Subresource: name,
		Namespace: write.GetNamespace(), Name: write.GetName(),
	}
}
