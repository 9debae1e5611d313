package syncer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const listedChanges = 100

func overridesContent(request *core.Request) bool {
	return request != nil && request.Sync != nil && (request.ManifestsIn != "" || protocol.OverridesContent(*request.Sync))
}

func overridesOf(request *core.Request) *core.SyncOverrides {
	if request.Sync == nil || equality.Semantic.DeepEqual(request.Sync.SyncOverrides, core.SyncOverrides{}) {
		return nil
	}
	return request.Sync.SyncOverrides.DeepCopy()
}

// answer is true if it has dealt with a request that begins no sync. Else it has made the render the one that was asked for.
// A failure of what only the request asks for says nothing about the Release, so it stays out of the conditions.
func (p *pass) answer(ctx context.Context, request *core.Request, wanted *wanted) (answered bool, err error) {
	status, overrides := &p.release.Status, overridesOf(request)
	var failure string
	switch {
	case wanted.Failure != nil:
		failure = wanted.Failure.Message
	case overridesContent(request) && !request.Sync.DryRun && (p.release.Spec.SyncPolicy.Automatic || p.release.Pin != nil):
		failure = "the Release has since been pinned, or set to sync automatically"
	case protocol.IsPartial(overrides):
		deployed, err := p.readOrBlank(ctx, protocol.DeployedSync(p.release).Number)
		if err != nil {
			return false, err
		}
		wanted.Rendered, failure = choose(deployed, *wanted.Rendered, overrides.Resources)
	}
	switch {
	case request.Sync.DryRun && failure == "":
		if status.DryRun, err = p.dryRun(ctx, *wanted.Rendered, overrides); err != nil {
			return false, err
		}
		status.DryRun.Request = request.ID
	case request.Sync.DryRun:
		status.DryRun = &core.DryRunStatus{Request: request.ID, Failure: text.Clip(failure)}
	case failure != "" && (overridesContent(request) || wanted.Failure == nil):
		status.SyncRequestFailure = &core.RequestFailure{Request: request.ID, Message: text.Clip(failure)}
	default:
		return false, nil
	}
	status.LastHandledSyncRequest = request.ID
	// The Release's own render has waited for this.
	p.lookIn(time.Millisecond)
	return true, nil
}

// choose returns the render of a sync of chosen resources, or why there is none.
func choose(deployed *revision.Content, rendered revision.Rendered, chosen []core.ResourceSelector) (*revision.Rendered, string) {
	known := slices.Concat(deployed.Inventory(true), placesOf(rendered.Render.Objects))
	for i, selector := range chosen {
		if !slices.ContainsFunc(known, func(object manifest.Placed) bool { return object.IsChosen(chosen[i : i+1]) }) {
			return nil, fmt.Sprintf("the Release has no %s named %q in the API group %q", selector.Kind, selector.Name, selector.Group)
		}
	}
	whole := rendered.Render
	if rendered.Render = manifest.Mix(deployed.Render, whole, chosen); rendered.Render.Ref != whole.Ref {
		rendered.Whole = &whole
	}
	return &rendered, ""
}

// dryRun says what a sync of the render would do, and what the target would refuse. It stores nothing.
func (p *pass) dryRun(ctx context.Context, rendered revision.Rendered, overrides *core.SyncOverrides) (*core.DryRunStatus, error) {
	content, err := p.successor(ctx, rendered, false)
	if err != nil {
		return nil, err
	}
	p.observe(ctx)
	diffs, faults := p.compareAll(ctx, content, toDryRun(content, overrides), overrides, true)
	createsNamespace := protocol.Policy(p.release, overrides).CreateNamespace != nil
	faults = slices.DeleteFunc(faults, func(fault fault) bool {
		return isPutOff(content, fault) ||
			createsNamespace && apierrors.IsNotFound(fault.err) && fault.object.Namespace == protocol.TargetNamespace(p.release)
	})
	result := &core.DryRunStatus{RenderRef: content.Render.Ref, Revision: content.Revision, Failure: text.Clip(describeFaults(faults)), Changed: int32(len(diffs))}
	for _, change := range diffs[:min(len(diffs), listedChanges)] {
		result.Changes = append(result.Changes, change.ObjectChange)
	}
	return result, ctx.Err()
}
