package syncplan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// overridesOf returns the options of a request to sync, or nil if the request has none.
func overridesOf(request *core.Request) *core.SyncOverrides {
	if request.Sync == nil || equality.Semantic.DeepEqual(request.Sync.SyncOverrides, core.SyncOverrides{}) {
		return nil
	}
	return request.Sync.SyncOverrides.DeepCopy()
}

// renderOfRequest returns the render that a request asks to sync, or says why the request cannot be carried out.
func (p *planner) renderOfRequest(request *core.Request) (rendered *revision.Rendered, failure string) {
	switch overrides := overridesOf(request); {
	case p.Render.Failure != nil:
		return nil, p.Render.Failure.Message
	case protocol.RequestsOtherContent(request) && !request.Sync.DryRun && (p.Release.Spec.SyncPolicy.Automatic || p.Release.Pin != nil):
		return nil, "the request asks for other content, but the Release was pinned or set to sync automatically after the request was made"
	case request.Sync.RenderRef != "" && request.Sync.RenderRef != p.Render.Rendered.Render.Ref:
		return nil, fmt.Sprintf("the request is for the render %s, but %s renders to %s",
			request.Sync.RenderRef, text.DescribeRevision(p.Render.Revision), p.Render.Rendered.Render.Ref)
	case protocol.IsPartial(overrides):
		return selectResources(p.Render.LastApplied, *p.Render.Rendered, overrides.Resources)
	default:
		return p.Render.Rendered, ""
	}
}

// selectResources returns the render of a sync that updates only the selected resources, or says why there is none.
func selectResources(lastApplied *revision.Content, rendered revision.Rendered, selectors []core.ResourceSelector) (*revision.Rendered, string) {
	known := lastApplied.Inventory(true)
	for _, object := range rendered.Render.Objects {
		known = append(known, object.Placed)
	}
	for i, selector := range selectors {
		if !slices.ContainsFunc(known, func(object manifest.Placed) bool { return object.IsSelected(selectors[i : i+1]) }) {
			return nil, fmt.Sprintf("the Release has no %s named %q in the API group %q", selector.Kind, selector.Name, selector.Group)
		}
	}
	full := rendered.Render
	if rendered.Render = manifest.MergeSelected(lastApplied.Render, full, selectors); rendered.Render.Ref != full.Ref {
		rendered.Whole = &full
	}
	return &rendered, ""
}

func (p *planner) answerDryRun(answer core.DryRunStatus) Step {
	answer.Request = p.markRequestHandled()
	p.status.DryRun = &answer
	return done
}

// rejectRequest reports a failure that concerns only the request. Such a failure does not show in the Release's conditions.
func (p *planner) rejectRequest(failure string) Step {
	p.status.SyncRequestFailure = &core.RequestFailure{Request: p.markRequestHandled(), Message: text.Truncate(failure)}
	return done
}

// markRequestHandled ends the pending request without a sync, and returns the request's ID.
func (p *planner) markRequestHandled() int64 {
	p.status.LastHandledSyncRequest = protocol.PendingSyncRequest(p.Release).ID
	// The request's render took the place of the Release's own render in this reconcile, so another reconcile is needed.
	p.requeueAfter(time.Millisecond)
	return p.status.LastHandledSyncRequest
}
