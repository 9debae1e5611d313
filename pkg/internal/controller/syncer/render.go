package syncer

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/naming"
	"github.com/convoy-release/convoy/pkg/internal/revision"
)

// quickRender is how long a new generation goes unreported, in the hope that its render is there by then.
const quickRender = time.Second

// isApproved is true while a render that someone asked to sync waits for running hooks. No later commit may take its place.
func (s *state) isApproved() bool {
	return !s.release.Spec.SyncPolicy.Automatic && lifecycle.NextSyncDue(s.release) && lifecycle.PendingSyncRequest(s.release) == nil
}

// noteRender takes in the renderer's result, and is true if it is to be stored as the next sync.
func (s *state) noteRender(result renderer.Result) (isNext bool) {
	status, current := &s.release.Status, lifecycle.CurrentSync(s.release)
	render := ptr.Deref(status.Render, core.RenderStatus{})
	status.Render = &render
	earlierRef := render.RenderRef
	render.ObservedGeneration, render.Revision, render.Origin, render.Failure = s.release.Generation, result.Commit, result.Origin, result.Failure

	request := lifecycle.PendingSyncRequest(s.release)
	if request != nil {
		status.LastHandledSyncRequest = request.ID
	}
	if result.Failure != nil {
		// An approval does not carry over to whatever mends the failure.
		render.RequestedBy = ""
		if !result.RetryAt.IsZero() {
			s.lookIn(max(result.RetryAt.Sub(s.now), time.Millisecond))
		}
		return false
	}
	if rendered := result.Rendered; rendered != nil {
		render.Inputs, render.RenderRef = rendered.Inputs, rendered.Render.Ref
	}
	switch {
	case request != nil:
		render.RequestedBy = request.User
	case render.RenderRef != earlierRef:
		render.RequestedBy = ""
	}
	render.Number = current.Number
	if render.RenderRef != current.RenderRef || render.RequestedBy != "" {
		render.Number++
	}
	if render.RenderRef == current.RenderRef {
		status.LastAttempted.ObservedGeneration = s.release.Generation
	}
	return result.Rendered != nil && render.Number > current.Number
}

// takeRender stores a new render as the next sync, and begins that sync if it may. It is true if the pass is to end unreported.
func (p *pass) takeRender(ctx context.Context) (hold bool, err error) {
	var next *revision.Content
	if !p.isApproved() {
		result := renderer.Result{Failure: &core.RenderFailure{Reason: core.ReasonClusterNotReady, Message: p.destination.Missing}}
		if p.destination.Missing == "" {
			if result, err = p.renderer.Result(ctx, renderer.Order{Release: p.stored, Cluster: p.destination.Cluster, Target: p.destination.Target, Current: p.content}); err != nil {
				return false, err
			}
		}
		if !result.PendingSince.IsZero() {
			hold = p.release.Status.ObservedGeneration != p.release.Generation && !p.hasCome(result.PendingSince.Add(quickRender))
			// A sync that has been asked for takes the place of a stored one that has not begun.
			if hold || lifecycle.PendingSyncRequest(p.release) != nil {
				return hold, nil
			}
		} else if p.noteRender(result) {
			if next, err = p.storeNext(ctx, *result.Rendered, nil); err != nil {
				return false, err
			}
		}
	}
	if lifecycle.NextSyncDue(p.release) {
		p.observe(ctx)
	}
	if !p.mayBegin() {
		return false, nil
	}
	if next == nil {
		if next, err = p.refreshNext(ctx); err != nil || next == nil {
			return false, err
		}
	}
	p.begin(next)
	return false, nil
}

// refreshNext brings a revision that was stored earlier up to date, as the current sync may have gone on since.
// If the revision is gone, it has the render made again.
func (p *pass) refreshNext(ctx context.Context) (*revision.Content, error) {
	render := p.release.Status.Render
	stored, err := p.revisions.Read(ctx, p.release, render.Number)
	if apierrors.IsNotFound(err) || err == nil && stored.Render.Ref != render.RenderRef {
		render.Number, render.ObservedGeneration, render.Inputs = render.Number-1, 0, ""
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	rendered := stored.Rendered
	rendered.Revision = render.Revision
	return p.storeNext(ctx, rendered, stored)
}

// storeNext stores the content of the next sync, unless that is what is already stored.
func (p *pass) storeNext(ctx context.Context, rendered revision.Rendered, already *revision.Content) (*revision.Content, error) {
	basis := revision.Basis{Current: p.content, Successful: p.content}
	if successful := ptr.Deref(p.release.Status.LastSuccessful, core.SyncSummary{}); successful.Number != p.content.Number {
		var err error
		if basis.Successful, err = p.readOrBlank(ctx, successful.Number); err != nil {
			return nil, err
		}
	}
	basis.Gone = func(ref manifest.Ref) bool {
		seen := p.sight(ctx, ref)
		return seen.Live == nil && seen.err == nil
	}
	next := revision.Successor(p.release, rendered, basis)
	if already != nil && naming.Digest(already) == naming.Digest(next) {
		return next, nil
	}
	// The next revision forgets the expired ones, so they must be gone first.
	if err := p.deleteExpired(ctx); err != nil {
		return nil, err
	}
	return next, p.revisions.Put(ctx, p.release, next, func() error { return p.confirmCurrentSync(ctx) })
}

func (p *pass) readOrBlank(ctx context.Context, number int64) (*revision.Content, error) {
	if number > 0 {
		if content, err := p.revisions.Read(ctx, p.release, number); !apierrors.IsNotFound(err) {
			return content, err
		}
	}
	return &revision.Content{}, nil
}

func (p *pass) confirmCurrentSync(ctx context.Context) error {
	live, err := p.releases.Refresh(ctx, p.key)
	if err == nil && (live == nil || live.ResourceVersion != p.stored.ResourceVersion) {
		return apierrors.NewConflict(core.Resource("releases"), p.key.Name, errors.New("it has changed"))
	}
	return err
}

// keepRevisions follows a write of the status: it deletes the revisions that are no longer wanted.
func (p *pass) keepRevisions(ctx context.Context, before, after *core.Release) error {
	current := lifecycle.CurrentSync(after).Number
	if current != lifecycle.CurrentSync(before).Number {
		p.revisions.Keep(after, p.content)
	}
	if was, is := before.Status.Render, after.Status.Render; was != nil && was.Number > is.Number && was.Number > current {
		return p.revisions.Delete(ctx, after, was.Number)
	}
	if lifecycle.Reached(after, core.StageDone) && !lifecycle.Reached(before, core.StageDone) || current != lifecycle.CurrentSync(before).Number {
		return p.deleteExpired(ctx)
	}
	return nil
}

func (p *pass) deleteExpired(ctx context.Context) error {
	for _, past := range p.content.History {
		if revision.Expired(p.stored, past.Number) {
			if err := p.revisions.Delete(ctx, p.stored, past.Number); err != nil {
				return err
			}
		}
	}
	return nil
}
