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

// InTheWayError says that an object can be applied only after the live object of that name has been deleted.
// The Applier deletes nothing itself, because each deletion has to be stored in the Release's status first.
type InTheWayError struct {
	core.ObjectDeletion
	// Terminating is true if the live object is already being deleted.
	Terminating bool
	Finalizers  []string
}

func (e *InTheWayError) Error() string {
	message := fmt.Sprintf("waiting for the earlier %s to finish terminating", deletion.RefOf(e.ObjectDeletion))
	if len(e.Finalizers) > 0 {
		message += "; it has the finalizers " + strings.Join(e.Finalizers, ", ")
	}
	return message
}

func (w *write) inTheWay(live *unstructured.Unstructured, cause core.DeletionCause) error {
	return &InTheWayError{
		ObjectDeletion: deletion.Of(w.ref, live.GetUID(), cause),
		Terminating:    live.GetDeletionTimestamp() != nil, Finalizers: live.GetFinalizers(),
	}
}

// mayReplace asks whether the live object may be deleted so that the desired one can be created.
func (w *write) mayReplace(ctx context.Context, live *unstructured.Unstructured, cause core.DeletionCause) deletion.Decision {
	return deletion.Decide(deletion.Request{
		Cause: cause, Object: w.ref,
		Annotations:      deletion.AnnotationsOf(live).WithProtectionOf(deletion.AnnotationsOf(w.desired)),
		OfAnotherRelease: w.IsOfAnotherRelease(ctx, w.ref, OwnershipOf(live)),
	})
}

// checkSyncHook returns nil if a Sync hook can be applied now: its name is free, or the live object is this sync's,
// or the live object must not be deleted and is updated in place.
func (w *write) checkSyncHook(ctx context.Context) error {
	live, err := Get(ctx, w.Target, w.ref)
	if err != nil || live == nil {
		return err
	}
	if live.GetAnnotations()[annotationSync] == fmt.Sprint(w.Sync) && OwnershipOf(live).OwnerUID == w.Release.UID {
		return nil
	}
	if err := deletion.CheckHookPolicy(w.ref, manifest.IsMarkedAsHook(live.GetAnnotations()), deletion.AnnotationsOf(w.desired)); err != nil {
		return err
	}
	switch decision := w.mayReplace(ctx, live, core.CauseHookReplaced); {
	case decision.Permission == deletion.Allowed || live.GetDeletionTimestamp() != nil:
		return w.inTheWay(live, core.CauseHookReplaced)
	case w.ref.IsJobOrPod():
		// An update would not run it again, and its earlier success would pass for this sync's.
		return fmt.Errorf("the Sync hook %s cannot run again, and is not deleted because %s; delete it, or give the hook a generateName", w.ref, decision.Reason)
	default:
		return nil
	}
}
