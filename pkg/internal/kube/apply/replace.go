package apply

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// DeletionRequiredError means that an object can be applied only after the live object with the same name has been deleted. The Applier
// does not delete the object itself, because every deletion must first be recorded in the Release's status.
type DeletionRequiredError struct {
	core.ObjectDeletion
	// Terminating is true if the live object is already being deleted.
	Terminating bool
	Finalizers  []string
}

func (e *DeletionRequiredError) Error() string {
	message := fmt.Sprintf("waiting for the earlier %s to finish terminating", deletion.RefOf(e.ObjectDeletion))
	if len(e.Finalizers) > 0 {
		message += "; it has the finalizers " + strings.Join(e.Finalizers, ", ")
	}
	return message
}

func (w *objectWriter) deletionRequired(live *unstructured.Unstructured, cause core.DeletionCause) error {
	return &DeletionRequiredError{
		ObjectDeletion: deletion.NewEntry(w.ref, live.GetUID(), cause),
		Terminating:    live.GetDeletionTimestamp() != nil, Finalizers: live.GetFinalizers(),
	}
}

// decideReplacement decides whether the live object may be deleted, so that the desired object can be created.
func (w *objectWriter) decideReplacement(ctx context.Context, live *unstructured.Unstructured, cause core.DeletionCause) deletion.Decision {
	return deletion.Decide(deletion.Request{
		Cause: cause, Object: w.ref,
		Annotations:           deletion.AnnotationsOf(live).WithProtectionOf(deletion.AnnotationsOf(w.desired)),
		OwnedByAnotherRelease: w.BelongsToAnotherRelease(ctx, w.ref, OwnershipOf(live)),
	})
}

// checkSyncHook returns nil if an Argo CD Sync hook can be applied now. That is the case if no live object has its name, if this
// sync created the live object, or if the live object must not be deleted and can be updated in place.
func (w *objectWriter) checkSyncHook(ctx context.Context) error {
	live, err := Get(ctx, w.Target, w.ref)
	if err != nil || live == nil {
		return err
	}
	if live.GetAnnotations()[annotationSync] == fmt.Sprint(w.Sync) && OwnershipOf(live).OwnerUID == w.Release.UID {
		return nil
	}
	if err := deletion.CheckHookPolicy(w.ref, manifest.HasHookAnnotation(live.GetAnnotations()), deletion.AnnotationsOf(w.desired)); err != nil {
		return err
	}
	switch decision := w.decideReplacement(ctx, live, core.CauseHookReplaced); {
	case decision.Permission == deletion.Allowed || live.GetDeletionTimestamp() != nil:
		return w.deletionRequired(live, core.CauseHookReplaced)
	case w.ref.IsJobOrPod():
		// An update would not run the Job or Pod again, and its earlier success would count as a success in this sync.
		return fmt.Errorf("the Sync hook %s cannot run again: the existing object is not deleted because %s; "+
			"delete the object, or give the hook a generateName", w.ref, decision.Reason)
	default:
		return nil
	}
}
