package syncer

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// storeBackoff is the backoff between attempts to store a revision. Each attempt can send many megabytes to a store that is nearly full.
var storeBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: 10 * time.Second}}

// storeFailure is the last failure to store the revision of a Release's next sync.
type storeFailure struct {
	// renderRef and request say what could not be stored. Another render, or a new request to sync, is tried without delay.
	renderRef string
	request   int64

	failure *core.RenderFailure
	count   int32
	retryAt time.Time
}

// refreshNextSync updates the stored revision of the next sync. The outcome is empty if that revision no longer exists, or is outdated.
func (r *reconciler) refreshNextSync(ctx context.Context) (syncplan.Outcome, error) {
	render := r.Release.Status.Render
	stored, err := r.readOrEmpty(ctx, render.Number)
	if err != nil || stored.Number == 0 || stored.Render.Ref != render.RenderRef {
		return syncplan.Outcome{}, err
	}
	// While the sync was held back, someone may have rotated a password that the chart keeps with lookup. A user who has asked for
	// this render, with a request or a pin, gets exactly this render.
	if render.RequestedBy == "" && r.Release.Pin == nil && renderer.HaveLookupsChanged(ctx, r.destination.Target, r.Release, &stored.Rendered) {
		// The renderer must not find the render again.
		r.renderer.Forget(r.key)
		return syncplan.Outcome{}, nil
	}
	rendered := stored.Rendered
	rendered.Revision, rendered.Sources = render.Revision, render.Sources
	return r.storeNextSync(ctx, rendered, stored.Kind == core.SyncRollback, stored)
}

// storeRollback stores the last healthy render as the next sync. The outcome is empty if that render's revision no longer exists.
func (r *reconciler) storeRollback(ctx context.Context) (syncplan.Outcome, error) {
	healthy, err := r.readOrEmpty(ctx, r.Release.Status.LastHealthy.Number)
	if err != nil || healthy.Number == 0 {
		return syncplan.Outcome{}, err
	}
	return r.storeNextSync(ctx, *healthy.ForAnotherSync(), true, nil)
}

// storeNextSync stores the content of the next sync, unless that content is equal to alreadyStored.
func (r *reconciler) storeNextSync(ctx context.Context, rendered revision.Rendered, isRollback bool, alreadyStored *revision.Content) (syncplan.Outcome, error) {
	next, err := r.contentOfNextSync(ctx, rendered, isRollback)
	if err != nil || alreadyStored != nil && naming.Digest(alreadyStored) == naming.Digest(next) {
		return syncplan.Outcome{Next: next}, err
	}
	// The new revision does not list the expired revisions, so they have to be deleted first.
	if err := r.deleteExpiredRevisions(ctx); err != nil {
		return syncplan.Outcome{}, err
	}

	last, request := &r.memory.storeFailure, r.Release.Status.LastHandledSyncRequest
	if last.renderRef != next.Render.Ref || last.request != request {
		*last = storeFailure{renderRef: next.Render.Ref, request: request}
	}
	if !r.Now.Before(last.retryAt) {
		err := r.revisions.Put(ctx, r.Release, next, func() error { return r.Confirm(ctx) })
		if !isRejection(err) {
			*last = storeFailure{}
			return syncplan.Outcome{Next: next}, err
		}
		message := fmt.Sprintf("no sync can begin, because the render of %s cannot be stored: %v", text.DescribeRevision(next.Revision), err)
		last.failure = &core.RenderFailure{Reason: core.ReasonRevisionNotStored, Message: text.Truncate(message)}
		last.count++
		last.retryAt = time.Now().Add(syncplan.Backoff(storeBackoff, last.count))
	}
	return syncplan.Outcome{NotStored: last.failure, RetryAt: last.retryAt}, nil
}

// contentOfNextSync returns the content that the next sync would have with a render.
func (r *reconciler) contentOfNextSync(ctx context.Context, rendered revision.Rendered, isRollback bool) (*revision.Content, error) {
	basis := revision.Basis{Current: r.Content, Successful: r.Content, Deployed: r.Deployed, IsRollback: isRollback}
	if successful := ptr.Deref(r.Release.Status.LastSuccessful, core.SyncSummary{}); successful.Number != r.Content.Number {
		var err error
		if basis.Successful, err = r.readOrEmpty(ctx, successful.Number); err != nil {
			return nil, err
		}
	}
	basis.IsGone = func(ref manifest.Ref) bool {
		view := r.view(ctx, ref)
		return view.err == nil && view.ownerOf(ref).OwnerUID != r.Release.UID
	}
	return revision.Successor(r.Release, rendered, basis), nil
}

// isRejection reports whether convoy's API server has rejected a write, and would reject it again a moment later.
// An outage of that server, or a conflict, does not count as a failure of the Release.
func isRejection(err error) bool {
	return revisionstore.IsStoreFull(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}
