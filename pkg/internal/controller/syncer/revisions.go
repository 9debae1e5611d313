package syncer

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// readOrEmpty returns the content of a sync with the bodies of its objects. The content is empty if the revision does not exist.
func (r *reconciler) readOrEmpty(ctx context.Context, number int64) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	return orEmpty(r.revisions.Read(ctx, r.Release, number))
}

// orEmpty replaces a NotFound error with empty content.
func orEmpty(content *revision.Content, err error) (*revision.Content, error) {
	if apierrors.IsNotFound(err) {
		return &revision.Content{}, nil
	}
	return content, err
}

// cleanUpRevisions is called after a write of the status. It deletes the revisions that the Release no longer needs.
func (r *reconciler) cleanUpRevisions(ctx context.Context, before, after *core.Release) error {
	current := protocol.CurrentSync(after).Number
	hasBegun := current != protocol.CurrentSync(before).Number
	if hasBegun {
		r.revisions.Keep(after, r.Content)
	}
	if was, is := before.Status.Render, after.Status.Render; was != nil && was.Number > is.Number && was.Number > current {
		// The sync that was waiting will not happen.
		return r.revisions.Delete(ctx, after, was.Number)
	}
	if hasBegun || protocol.Reached(after, core.StageDone) && !protocol.Reached(before, core.StageDone) {
		return r.deleteExpiredRevisions(ctx)
	}
	return nil
}

func (r *reconciler) deleteExpiredRevisions(ctx context.Context) error {
	for _, past := range r.Content.History {
		if revision.IsExpired(r.stored, past.Number) {
			if err := r.revisions.Delete(ctx, r.stored, past.Number); err != nil {
				return err
			}
		}
	}
	return nil
}

// cleanUpAttachments is called after a write of the status. It deletes the attachments that the status no longer refers to.
func (r *reconciler) cleanUpAttachments(ctx context.Context, before, after *core.Release) error {
	var errs []error
	if id := before.Status.Objects.Comparison; id != "" && id != after.Status.Objects.Comparison {
		errs = append(errs, r.revisions.Detach(ctx, after, revision.ComparisonName(after, id)))
	}
	if request := protocol.PendingSyncRequest(before); request != nil && request.ManifestsIn != "" && protocol.Handled(after, *request) {
		errs = append(errs, r.revisions.Detach(ctx, after, request.ManifestsIn))
	}
	return errors.Join(errs...)
}
