// Package view derives what releases/preview, diff, health and history serve from a Release's status and its stored revisions.
package view

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// CausePending marks the refusal of a view that will be there once the controller has seen the latest edit.
const CausePending metav1.CauseType = "RenderPending"

// Stored is a Release, and a way to get its ReleaseRevisions by name.
type Stored struct {
	Release *core.Release
	Get     func(name string) (*core.ReleaseRevision, error)
}

// Preview returns what the Release's inputs produce now.
func (s Stored) Preview() (*core.ReleasePreview, error) {
	content, err := s.rendered()
	if err != nil {
		return nil, err
	}
	preview := &core.ReleasePreview{ObjectMeta: s.meta(), RenderRef: content.Render.Ref, Revision: s.Release.Status.Render.Revision}
	add := func(ref manifest.Ref, body manifest.Body) error {
		obj, err := body.Decode()
		if err != nil {
			return damaged(ref)
		}
		if ref.Name != "" {
			obj.SetName(ref.Name)
		}
		diff.Mask(obj)
		raw, err := obj.MarshalJSON()
		preview.Objects = append(preview.Objects, runtime.RawExtension{Raw: raw})
		return err
	}
	for _, object := range content.Objects() {
		if err := add(object.Ref, object.Body); err != nil {
			return nil, err
		}
	}
	for _, hook := range content.Render.Hooks {
		if err := add(hook.Ref, hook.Body); err != nil {
			return nil, err
		}
	}
	return preview, nil
}

// History returns the syncs whose renders are kept.
func (s Stored) History() (*core.ReleaseHistory, error) {
	history := &core.ReleaseHistory{ObjectMeta: s.meta()}
	current, err := s.read(protocol.CurrentSync(s.Release).Number)
	if err != nil {
		return nil, err
	}
	for _, past := range current.History {
		head, err := s.Get(revision.Name(s.Release, past.Number, 0))
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, err
		case past.Sync != nil:
			history.Syncs = append(history.Syncs, *past.Sync)
		default:
			history.Syncs = append(history.Syncs, s.syncOf(head))
		}
	}
	if sync := s.Release.Status.LastAttempted; sync != nil {
		current := *sync
		current.Deleted = deletion.OfCurrentSync(&s.Release.Status)
		history.Syncs = append(history.Syncs, current)
	}
	return history, nil
}

// syncOf returns what is still known of a sync whose successor kept no record of it.
func (s Stored) syncOf(head *core.ReleaseRevision) core.SyncStatus {
	if successful := s.Release.Status.LastSuccessful; successful != nil && successful.Number == head.Spec.Number {
		return core.SyncStatus{SyncSummary: *successful, Stage: core.StageDone}
	}
	return core.SyncStatus{SyncSummary: core.SyncSummary{Number: head.Spec.Number, RenderRef: head.Spec.RenderRef, Revision: head.Spec.Revision}}
}

// checkRender says why the status names no render of the Release as it now is.
func (s Stored) checkRender() error {
	switch release, render, current := s.Release, s.Release.Status.Render, protocol.CurrentSync(s.Release); {
	case release.DeletionTimestamp != nil:
		return s.unavailable(errors.New("it is being deleted"))
	case render == nil || render.ObservedGeneration != release.Generation:
		return s.unavailable(fmt.Errorf("generation %d has yet to be rendered", release.Generation), metav1.StatusCause{Type: CausePending})
	case render.Failure != nil:
		return s.unavailable(fmt.Errorf("there is no render (%s): %s", render.Failure.Reason, render.Failure.Message))
	case render.Origin == "" && release.Pin == nil && render.Number == current.Number && current.RequestedBy != "":
		// The status still names what a request put in the render's place: other content, or a mix with chosen resources.
		return s.unavailable(fmt.Errorf("it has yet to be rendered again after sync %d", current.Number), metav1.StatusCause{Type: CausePending})
	}
	return nil
}

// rendered returns the revision that holds the render which the status names.
func (s Stored) rendered() (*revision.Content, error) {
	if err := s.checkRender(); err != nil {
		return nil, err
	}
	render := s.Release.Status.Render
	content, err := s.read(render.Number)
	if err != nil || content.Render.Ref == render.RenderRef {
		return content, err
	}
	// A rollback, or a request for other content, has left the render to an earlier sync.
	for _, past := range slices.Backward(content.History) {
		head, err := s.Get(revision.Name(s.Release, past.Number, 0))
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, err
		case head.Spec.RenderRef == render.RenderRef:
			return s.read(past.Number)
		}
	}
	return nil, s.unavailable(fmt.Errorf("the render %s is not stored", render.RenderRef))
}

// read returns empty content for number 0, which is no sync.
func (s Stored) read(number int64) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	content, err := revision.Read(s.Release, number, s.Get)
	if apierrors.IsNotFound(err) {
		return nil, s.gone(number)
	}
	return content, err
}

func (s Stored) gone(number int64) error {
	return s.unavailable(fmt.Errorf("the ReleaseRevision of sync %d is gone", number))
}

// WasRolledBack is true of the sync of a history that the failurePolicy went back from, whatever stage it had reached.
func WasRolledBack(syncs []core.SyncStatus, i int) bool {
	return i+1 < len(syncs) && syncs[i+1].Number == syncs[i].Number+1 && syncs[i+1].RollbackCause != ""
}

// unavailable is a conflict with the Release's state. A 404 would say that the Release is gone.
func (s Stored) unavailable(why error, causes ...metav1.StatusCause) error {
	refusal := apierrors.NewConflict(core.Resource("releases"), s.Release.Name, why)
	refusal.ErrStatus.Message, refusal.ErrStatus.Details.Causes = fmt.Sprintf("Release %q: %v", s.Release.Name, why), causes
	return refusal
}

// damaged leaves out the decoder's error, which may quote a Secret.
func damaged(ref manifest.Ref) error {
	return fmt.Errorf("the stored %s is damaged", ref)
}

func (s Stored) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Release.Namespace, Name: s.Release.Name, UID: s.Release.UID}
}
