// Package view computes the responses of the subresources releases/preview, releases/diff, releases/health and releases/history.
// It uses only the Release's status and its ReleaseRevisions, and never contacts a source or a target cluster.
package view

import (
	"cmp"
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

// CausePending is the cause in an error that means that the latest edit of the Release has not been rendered yet.
// A client can retry the request.
const CausePending metav1.CauseType = "RenderPending"

// Stored gives access to what is stored about a Release: the Release itself, and its ReleaseRevisions by name.
type Stored struct {
	Release *core.Release
	Get     func(name string) (*core.ReleaseRevision, error)
}

// Preview returns the objects and hooks of the Release's latest render, with the data of Secrets and the decrypted values masked.
func (s Stored) Preview() (*core.ReleasePreview, error) {
	content, err := s.rendered()
	if err != nil {
		return nil, err
	}
	return PreviewOf(content, s.meta(), s.Release.Status.Render.Revision)
}

// PreviewOf returns the objects and hooks of a render, with the data of Secrets masked.
func PreviewOf(content *revision.Content, meta metav1.ObjectMeta, sourceRevision string) (*core.ReleasePreview, error) {
	preview := &core.ReleasePreview{ObjectMeta: meta, RenderRef: content.Render.Ref, Revision: sourceRevision}
	masker := diff.NewMasker(revision.DecryptedIn(content))
	add := func(ref manifest.Ref, body manifest.Body) error {
		obj, err := body.Decode()
		if err != nil {
			return decodeError(ref)
		}
		if ref.Name != "" {
			obj.SetName(ref.Name)
		}
		masker.Mask(obj)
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

// History returns the syncs whose ReleaseRevisions still exist, from oldest to newest.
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
	// The current sync has no stored answer, and neither do the syncs that an older version of convoy has stored.
	for i := range history.Syncs {
		sync := &history.Syncs[i]
		sync.BecameHealthy = cmp.Or(sync.BecameHealthy, protocol.BecameHealthy(s.Release, sync.Number))
	}
	return history, nil
}

// syncOf reconstructs the status of a sync from the first part of its ReleaseRevision. It is needed when the next sync's
// ReleaseRevision was written by an older version of convoy, which did not save that status.
func (s Stored) syncOf(head *core.ReleaseRevision) core.SyncStatus {
	if successful := s.Release.Status.LastSuccessful; successful != nil && successful.Number == head.Spec.Number {
		return core.SyncStatus{SyncSummary: *successful, Stage: core.StageDone}
	}
	return core.SyncStatus{SyncSummary: core.SyncSummary{Number: head.Spec.Number, RenderRef: head.Spec.RenderRef, Revision: head.Spec.Revision}}
}

// checkRender returns an error unless status.render refers to a successful render of the Release's current spec.
func (s Stored) checkRender() error {
	switch release, render, current := s.Release, s.Release.Status.Render, protocol.CurrentSync(s.Release); {
	case release.DeletionTimestamp != nil:
		return s.unavailable(errors.New("no render is available because the Release is being deleted"))
	case render == nil || render.ObservedGeneration != release.Generation:
		return s.unavailable(fmt.Errorf("generation %d has not been rendered yet; try again in a moment", release.Generation),
			metav1.StatusCause{Type: CausePending})
	case render.Failure != nil:
		return s.unavailable(fmt.Errorf("there is no render (%s): %s", render.Failure.Reason, render.Failure.Message))
	case render.Origin == "" && release.Pin == nil && render.Number == current.Number && current.RequestedBy != "":
		// status.render still refers to the render of a sync request, which had other content or only selected resources.
		return s.unavailable(fmt.Errorf("the spec has not been rendered again since sync %d; try again in a moment", current.Number),
			metav1.StatusCause{Type: CausePending})
	}
	return nil
}

// rendered returns the content of the ReleaseRevision that contains the render in status.render.
func (s Stored) rendered() (*revision.Content, error) {
	if err := s.checkRender(); err != nil {
		return nil, err
	}
	render := s.Release.Status.Render
	content, err := s.read(render.Number)
	if err != nil || content.Render.Ref == render.RenderRef {
		return content, err
	}
	// After a rollback, or a request for other content, only the ReleaseRevision of an earlier sync contains the render.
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
	return nil, s.unavailable(fmt.Errorf("no stored ReleaseRevision contains the render %s", render.RenderRef))
}

// read returns the stored content of a sync. The number 0 means that there has been no sync, and returns empty content.
func (s Stored) read(number int64) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	content, err := revision.Read(s.Release, number, s.Get)
	if apierrors.IsNotFound(err) {
		return nil, s.revisionNotFound(number)
	}
	return content, err
}

func (s Stored) revisionNotFound(number int64) error {
	message := fmt.Sprintf("the ReleaseRevision of sync %d no longer exists", number)
	if s.Release.DeletionTimestamp == nil {
		message += fmt.Sprintf("; to start a new sync, run: kubectl convoy release sync %s -n %s", s.Release.Name, s.Release.Namespace)
	}
	return s.unavailable(errors.New(message))
}

// WasRolledBack reports whether the failurePolicy rolled back syncs[i], regardless of the stage that the sync had reached.
func WasRolledBack(syncs []core.SyncStatus, i int) bool {
	return i+1 < len(syncs) && syncs[i+1].Number == syncs[i].Number+1 && syncs[i+1].RollbackCause != ""
}

// unavailable returns a 409 Conflict error. A 404 would wrongly suggest that the Release does not exist.
func (s Stored) unavailable(err error, causes ...metav1.StatusCause) error {
	conflict := apierrors.NewConflict(core.Resource("releases"), s.Release.Name, err)
	conflict.ErrStatus.Message, conflict.ErrStatus.Details.Causes = fmt.Sprintf("Release %q: %v", s.Release.Name, err), causes
	return conflict
}

// decodeError returns the error for a stored object that cannot be decoded. It leaves out the decoder's error,
// which may quote a Secret.
func decodeError(ref manifest.Ref) error {
	return fmt.Errorf("cannot decode %s: its ReleaseRevision is corrupted", ref)
}

func (s Stored) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Release.Namespace, Name: s.Release.Name, UID: s.Release.UID}
}
