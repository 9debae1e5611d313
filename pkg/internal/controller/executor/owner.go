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

// findOwner notes whose object has the name of a hook, and whether that Release still wants it.
func (p *pass) findOwner(release *core.Release, object *hook.Workload, marks apply.Ownership) error {
	isApplied := marks.OwnerUID != ""
	if isApplied {
		object.Release = marks.Owner
	}
	// Whether a Release of another installation still exists cannot be seen from here.
	if object.ReleaseUID == release.UID || object.Release.Name == "" || isApplied && marks.Installation != p.destination.Target.Installation {
		return nil
	}
	// The cache may not show a Release that was created a moment ago.
	var owner core.Release
	err := p.GetAPIReader().Get(p.ctx, object.Release, &owner)
	switch {
	case apierrors.IsNotFound(err) || err == nil && owner.UID != object.ReleaseUID:
		object.Abandoned = true
		return nil
	case err != nil || !isApplied:
		return err
	}
	content, err := p.revisions.Read(p.ctx, &owner, protocol.CurrentSync(&owner).Number)
	if err != nil {
		return fmt.Errorf("reading the render of Release %s, which owns %s: %w", object.Release, object.Ref, err)
	}
	object.Abandoned = content.HasDropped(object.Ref)
	return nil
}

// removeOwner keeps the Release that has dropped an object from pruning it once it is a hook's.
func (p *pass) removeOwner(object hook.Step) error {
	client, err := p.destination.Target.Client(object.Ref)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:null},"annotations":{%q:null}}}`, object.UID, core.LabelOwnerUID, core.AnnotationOwner)
	_, err = client.Patch(p.ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: hook.FieldManager})
	return err
}
