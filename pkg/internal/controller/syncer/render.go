package syncer

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// render returns the render that the Release should have: that of the pending request, of the pin, or else of the spec.
func (r *reconciler) render(ctx context.Context) (*syncplan.RenderResult, error) {
	var result syncplan.RenderResult
	var err error
	request := protocol.PendingSyncRequest(r.Release)
	switch {
	case r.ClusterProblem != "":
		result = renderFailure(core.ReasonClusterNotReady, r.ClusterProblem)
	case protocol.RequestsOtherContent(request):
		result, err = r.renderRequest(ctx, request)
	case r.Release.Pin != nil:
		r.renderer.Forget(r.key)
		result, err = r.findPinnedRender(ctx)
	default:
		result, err = r.askRenderer(ctx, renderer.Request{Release: r.Release})
	}
	if err == nil && result.Rendered != nil && request != nil && request.Sync != nil && protocol.IsPartial(&request.Sync.SyncOverrides) {
		result.LastApplied, err = r.readOrEmpty(ctx, protocol.DeployedSync(r.Release).Number)
	}
	return &result, err
}

func renderFailure(reason, message string) syncplan.RenderResult {
	return syncplan.RenderResult{Failure: &core.RenderFailure{Reason: reason, Message: text.Truncate(message)}}
}

func (r *reconciler) renderRequest(ctx context.Context, request *core.Request) (syncplan.RenderResult, error) {
	order := renderer.Request{Release: protocol.WithContentOf(r.Release, *request.Sync)}
	if request.ManifestsIn != "" {
		if err := r.revisions.ReadAttachment(ctx, r.Release, request.ManifestsIn, &order.Manifests); apierrors.IsNotFound(err) {
			return renderFailure(core.ReasonRevisionLost, "the ReleaseRevision with the request's manifests was deleted; send the request again"), nil
		} else if err != nil {
			return syncplan.RenderResult{}, err
		}
	}
	return r.askRenderer(ctx, order)
}

func (r *reconciler) askRenderer(ctx context.Context, order renderer.Request) (syncplan.RenderResult, error) {
	order.Cluster, order.Target, order.Current, order.PollSince = r.destination.Cluster, r.destination.Target, r.Content, r.polls.wanted(r.key)
	if r.memory.requestedPollAt.After(order.PollSince) {
		order.PollSince = r.memory.requestedPollAt
	}
	order.IsAwaited = order.PollSince.After(r.memory.renderedSince)
	result, err := r.renderer.Result(ctx, order)
	if result.PendingSince.IsZero() {
		r.polledSince, r.memory.renderedSince, r.ownPolls = order.PollSince, order.PollSince, result.Polls
	}
	if result.Rendered != nil && result.Rendered.Whole != nil {
		// The renderer has reused the revision of a sync of selected resources, which also has the full render of its inputs.
		full := *result.Rendered
		full.Render, full.Whole = *full.Whole, nil
		result.Rendered = &full
	}
	return syncplan.RenderResult{
		PendingSince: result.PendingSince, IsQueued: result.IsQueued, Revision: result.Commit, Origin: result.Origin, Sources: result.Sources,
		Rendered: result.Rendered, Failure: result.Failure, RetryAt: result.RetryAt,
	}, err
}

// findPinnedRender looks for the pinned render in the stored revisions. It does not use the Release's sources.
func (r *reconciler) findPinnedRender(ctx context.Context) (syncplan.RenderResult, error) {
	if result, known := syncplan.KnownPinResult(r.Release); known {
		return result, nil
	}
	for _, number := range syncplan.RevisionsThatMayContainPin(r.Release, r.Content) {
		content, err := r.readOrEmpty(ctx, number)
		if err != nil {
			return syncplan.RenderResult{}, err
		}
		if content.Render.Ref == r.Release.Pin.RenderRef {
			return syncplan.PinResult(content, r.Content), nil
		}
	}
	return renderFailure(core.ReasonPinNotFound, fmt.Sprintf("the pinned render %s is not in any stored revision; to list the stored renders, run: %s",
		r.Release.Pin.RenderRef, protocol.Command(r.Release, "history"))), nil
}
