package syncer

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// listedWarnings keeps the status small.
const listedWarnings = 10

// isApproved is true while a render that someone asked to sync waits for running hooks. No later commit may take its place.
func (s *state) isApproved() bool {
	return protocol.NextSyncDue(s.release) && protocol.PendingSyncRequest(s.release) == nil &&
		(!s.release.Spec.SyncPolicy.Automatic || s.release.Status.Render.Overrides != nil)
}

// noteRender takes in the renderer's result, and is true if it is to be stored as the next sync.
func (s *state) noteRender(result renderer.Result) (isNext bool) {
	status, current := &s.release.Status, protocol.CurrentSync(s.release)
	render := ptr.Deref(status.Render, core.RenderStatus{})
	status.Render = &render
	earlierRef := render.RenderRef
	render.ObservedGeneration, render.Revision, render.Origin, render.Failure = s.release.Generation, result.Commit, result.Origin, result.Failure

	request := protocol.PendingSyncRequest(s.release)
	if request != nil {
		status.LastHandledSyncRequest = request.ID
	}
	if overridesContent(request) {
		// Without an origin, releases/preview and releases/diff wait for the Release's own render.
		render.Origin = ""
	}
	if result.Failure != nil {
		// An approval does not carry over to whatever mends the failure.
		render.RequestedBy, render.Overrides = "", nil
		if !result.RetryAt.IsZero() {
			s.lookIn(max(result.RetryAt.Sub(s.now), time.Millisecond))
		}
		return false
	}
	if rendered := result.Rendered; rendered != nil {
		render.Inputs, render.RenderRef = rendered.Inputs, rendered.Render.Ref
		render.Warnings = slices.Clone(rendered.Warnings[:min(len(rendered.Warnings), listedWarnings)])
		if rendered.Whole != nil {
			// The inputs produce more than this, which the renderer is to say once this sync has begun.
			render.Inputs, render.Origin = "", ""
		}
	}
	switch {
	case request != nil:
		render.RequestedBy, render.Overrides, render.RolledBack = request.User, overridesOf(request), false
	case render.RenderRef != earlierRef || render.RolledBack && s.release.Pin != nil:
		render.RequestedBy, render.Overrides, render.RolledBack = "", nil, false
	}
	render.Number = current.Number
	isDelivered := render.RenderRef == current.RenderRef || render.RolledBack
	if !isDelivered || render.RequestedBy != "" {
		render.Number++
	}
	if isDelivered {
		status.LastAttempted.ObservedGeneration = s.release.Generation
	}
	return result.Rendered != nil && render.Number > current.Number
}

// takeRender stores a new render as the next sync, and begins that sync if it may. It is true if the pass is to end unreported.
func (p *pass) takeRender(ctx context.Context) (hold bool, err error) {
	var next *revision.Content
	if !p.isApproved() {
		wanted, err := p.wantedRender(ctx)
		if err != nil {
			return false, err
		}
		if !wanted.PendingSince.IsZero() {
			hold = p.release.Status.ObservedGeneration != p.release.Generation && !p.hasCome(wanted.PendingSince.Add(renderGrace))
			// A sync that has been asked for takes the place of a stored one that has not begun.
			if hold || protocol.PendingSyncRequest(p.release) != nil {
				return hold, nil
			}
		} else if next, err = p.takeResult(ctx, wanted); err != nil {
			return false, err
		}
	}
	if protocol.NextSyncDue(p.release) {
		p.observe(ctx)
	}
	if !p.mayBegin() || p.destination.Target == nil {
		return false, nil
	}
	if next == nil {
		if next, err = p.refreshNext(ctx); err != nil || next == nil {
			return false, p.noteNotStored(err)
		}
	}
	p.begin(next)
	return false, nil
}

// wanted is the render that a Release is to have.
type wanted struct {
	renderer.Result
	isRollback bool
}

func failed(reason, message string) wanted {
	return wanted{Result: renderer.Result{Failure: &core.RenderFailure{Reason: reason, Message: text.Clip(message)}}}
}

// wantedRender returns what the pending request, the pin or else the spec asks for.
func (p *pass) wantedRender(ctx context.Context) (wanted, error) {
	order := renderer.Order{Release: p.stored, Cluster: p.destination.Cluster, Target: p.destination.Target, Current: p.content}
	request := protocol.PendingSyncRequest(p.release)
	switch {
	case p.destination.Missing != "":
		return failed(core.ReasonClusterNotReady, p.destination.Missing), nil
	case overridesContent(request):
		order.Release = protocol.WithContentOf(p.stored, *request.Sync)
		if request.ManifestsIn != "" {
			if err := p.revisions.ReadAttachment(ctx, p.release, request.ManifestsIn, &order.Manifests); apierrors.IsNotFound(err) {
				return failed(core.ReasonRevisionLost, "the request's manifests have been deleted"), nil
			} else if err != nil {
				return wanted{}, err
			}
		}
	case p.release.Pin != nil:
		p.renderer.Forget(p.key)
		return p.pinnedRender(ctx)
	}
	order.PollSince = p.polls.wanted(p.key)
	result, err := p.renderer.Result(ctx, order)
	if result.PendingSince.IsZero() {
		p.polledSince = order.PollSince
	}
	if rendered := result.Rendered; rendered != nil && rendered.Whole != nil {
		whole := *rendered
		whole.Render, whole.Whole = *rendered.Whole, nil
		result.Rendered = &whole
	}
	return wanted{Result: result}, err
}

// takeResult returns the content of the next sync, if it has just stored that.
func (p *pass) takeResult(ctx context.Context, wanted wanted) (*revision.Content, error) {
	if request := protocol.PendingSyncRequest(p.release); request != nil && request.Sync != nil {
		if answered, err := p.answer(ctx, request, &wanted); answered || err != nil {
			return nil, err
		}
	}
	earlier := p.release.Status.DeepCopy()
	if !p.noteRender(wanted.Result) {
		return nil, nil
	}
	next, err := p.storeNext(ctx, *wanted.Rendered, wanted.isRollback, nil)
	if notStored, ok := errors.AsType[notStoredError](err); ok {
		// The status must not name a render that has no revision.
		p.release.Status = *earlier
		p.noteRender(renderer.Result{Commit: wanted.Commit, Origin: wanted.Origin, Failure: notStored.failure()})
		return nil, nil
	}
	return next, err
}
