package syncer

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// refreshNext brings a revision that was stored earlier up to date, as the current sync may have gone on since.
// If the revision is gone, it has the render made again.
func (p *pass) refreshNext(ctx context.Context) (*revision.Content, error) {
	render := p.release.Status.Render
	stored, err := p.revisions.Read(ctx, p.release, render.Number)
	if apierrors.IsNotFound(err) || err == nil && stored.Render.Ref != render.RenderRef {
		render.Number, render.ObservedGeneration, render.Inputs, render.Origin = render.Number-1, 0, "", ""
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	rendered := stored.Rendered
	rendered.Revision = render.Revision
	return p.storeNext(ctx, rendered, stored.Kind == core.SyncRollback, stored)
}

// successor returns the content that the next sync would have.
func (p *pass) successor(ctx context.Context, rendered revision.Rendered, isRollback bool) (*revision.Content, error) {
	basis := revision.Basis{Current: p.content, Successful: p.content, IsRollback: isRollback}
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
	return revision.Successor(p.release, rendered, basis), nil
}

// storeNext stores the content of the next sync, unless that is what is already stored.
func (p *pass) storeNext(ctx context.Context, rendered revision.Rendered, isRollback bool, already *revision.Content) (*revision.Content, error) {
	next, err := p.successor(ctx, rendered, isRollback)
	if err != nil {
		return nil, err
	}
	if already != nil && naming.Digest(already) == naming.Digest(next) {
		return next, nil
	}
	// The next revision forgets the expired ones, so they must be gone first.
	if err := p.deleteExpired(ctx); err != nil {
		return nil, err
	}
	return next, p.put(ctx, next)
}

func (p *pass) readOrBlank(ctx context.Context, number int64) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	return orBlank(p.revisions.Read(ctx, p.release, number))
}

// orBlank takes a revision that is gone for an empty one.
func orBlank(content *revision.Content, err error) (*revision.Content, error) {
	if apierrors.IsNotFound(err) {
		return &revision.Content{}, nil
	}
	return content, err
}

// keepRevisions follows a write of the status: it deletes the revisions that are no longer wanted.
func (p *pass) keepRevisions(ctx context.Context, before, after *core.Release) error {
	current := protocol.CurrentSync(after).Number
	if current != protocol.CurrentSync(before).Number {
		p.revisions.Keep(after, p.content)
	}
	if was, is := before.Status.Render, after.Status.Render; was != nil && was.Number > is.Number && was.Number > current {
		return p.revisions.Delete(ctx, after, was.Number)
	}
	if protocol.Reached(after, core.StageDone) && !protocol.Reached(before, core.StageDone) || current != protocol.CurrentSync(before).Number {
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

// dropAttachments follows a write of the status: it deletes the attachments that the status has no more use for.
func (p *pass) dropAttachments(ctx context.Context, before, after *core.Release) error {
	var errs []error
	if id := before.Status.Objects.Comparison; id != "" && id != after.Status.Objects.Comparison {
		errs = append(errs, p.revisions.Detach(ctx, after, revision.ComparisonName(after, id)))
	}
	if request := protocol.PendingSyncRequest(before); request != nil && request.ManifestsIn != "" && protocol.Handled(after, *request) {
		errs = append(errs, p.revisions.Detach(ctx, after, request.ManifestsIn))
	}
	return errors.Join(errs...)
}
