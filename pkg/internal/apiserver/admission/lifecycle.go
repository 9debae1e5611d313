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

// lifecycleAuthorization prevents a user who may edit a Release from changing or bypassing its hooks through the main resource.
type lifecycleAuthorization struct {
	*permissionChecker
}

var (
	_ admission.MutationInterface   = &lifecycleAuthorization{}
	_ admission.ValidationInterface = &lifecycleAuthorization{}
)

// Admit checks who may remove convoy's finalizer, because removing it would skip the delete hooks. Admit changes nothing. It runs
// in the mutating phase only because it must see the request before the registry's strategy adds the finalizer again.
func (l *lifecycleAuthorization) Admit(ctx context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	release, old, ok := mainResourceObjects[core.Release](attrs)
	if !ok || !slices.Contains(old.Finalizers, core.Finalizer) || slices.Contains(release.Finalizers, core.Finalizer) ||
		!protocol.HasHooks(old, core.PhasePreDelete, core.PhasePostDelete) {
		return nil
	}
	return l.require(ctx, attrs, subresourceAttributes(attrs, "hookaction"),
		"removing "+core.Finalizer+" from a Release with delete hooks requires permission to create releases/hookaction", "create")
}

// Validate checks who may change the hooks. It runs after defaulting, so applying the same hooks again without their default
// values is not a change and requires no permission.
func (l *lifecycleAuthorization) Validate(ctx context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	release, old, ok := mainResourceObjects[core.Release](attrs)
	if !ok || equality.Semantic.DeepEqual(release.Lifecycle, old.Lifecycle) {
		return nil
	}
	return l.require(ctx, attrs, subresourceAttributes(attrs, "lifecycle"),
		"changing the hooks in lifecycle requires permission to update or patch releases/lifecycle", "update", "patch")
}

// mainResourceObjects returns the new and the old object of a request. ok is false if the object is not a T, or if the request is
// for a subresource. On create, old points to the zero value.
func mainResourceObjects[T any](attrs admission.Attributes) (obj, old *T, ok bool) {
	obj, ok = any(attrs.GetObject()).(*T)
	if old, _ = any(attrs.GetOldObject()).(*T); old == nil {
		old = new(T)
	}
	return obj, old, ok && attrs.GetSubresource() == ""
}

// subresourceAttributes describes a subresource of the request's object to the authorizer. An empty name means the main resource.
func subresourceAttributes(attrs admission.Attributes, name string) authorizer.AttributesRecord {
	resource := attrs.GetResource()
	return authorizer.AttributesRecord{
		APIGroup: resource.Group, APIVersion: resource.Version, Resource: resource.Resource, Subresource: name,
		Namespace: attrs.GetNamespace(), Name: attrs.GetName(),
	}
}
