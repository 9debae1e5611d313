package executor

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// findOwner looks up the Release that owns an existing object with the same name as a hook. It sets the object's Release field,
// and sets Abandoned if that Release no longer exists or no longer renders the object.
func (r *reconciliation) findOwner(release *core.Release, object *hook.Workload, ownership apply.Ownership) error {
	isApplied := ownership.OwnerUID != ""
	if isApplied {
		object.Release = ownership.Owner
	}
	// If another installation of convoy applied the object, there is no way to check whether its Release still exists.
	if object.ReleaseUID == release.UID || object.Release.Name == "" || isApplied && ownership.Installation != r.destination.Target.Installation {
		return nil
	}
	// Bypass the cache, which may not contain a Release that was created a moment ago.
	var owner core.Release
	err := r.GetAPIReader().Get(r.ctx, object.Release, &owner)
	switch {
	case apierrors.IsNotFound(err) || err == nil && owner.UID != object.ReleaseUID:
		object.Abandoned = true
		return nil
	case err != nil || !isApplied:
		return err
	}
	content, err := r.revisions.Read(r.ctx, &owner, protocol.CurrentSync(&owner).Number)
	if err != nil {
		return fmt.Errorf("reading the render of Release %s, which owns %s: %w", object.Release, object.Ref, err)
	}
	object.Abandoned = content.HasDropped(object.Ref)
	return nil
}

// removeOwner removes the owner label and annotation from an object that a hook takes over. Otherwise the Release that no longer
// renders the object would prune it.
func (r *reconciliation) removeOwner(object hook.Step) error {
	client, err := r.destination.Target.Client(object.Ref)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:null},"annotations":{%q:null}}}`, object.UID, core.LabelOwnerUID, core.AnnotationOwner)
	_, err = client.Patch(r.ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: hook.FieldManager})
	return err
}
