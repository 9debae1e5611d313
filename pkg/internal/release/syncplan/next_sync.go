package syncplan

import (
	"cmp"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// This file is the state machine of the next sync. Its state is stored in status.render, and only the transitions in this
// file change that field.
//
//	                  ┌──► failed
//	                  │
//	rendering ────────┼──► current ◄──────────── begin ─────────┐
//	    ▲      record │                                         │
//	    │      Render └──► held ◄────── runChecks ──────► due ──┘
//	    │                                                  │
//	    └───────────────── discardNextSync ────────────────┘
//
// An edit of the spec leads from any state to rendering, and recordRender is called again for each new commit.
// recordNotStored leads to failed, and beginRollback to rolledBack.

// nextSyncState says where the next sync of a Release stands.
type nextSyncState string

const (
	// nextRendering means that the current generation of the spec has not been rendered yet.
	nextRendering nextSyncState = "rendering"
	// nextFailed means that the sources cannot be fetched or rendered, or that the render cannot be stored.
	nextFailed nextSyncState = "failed"
	// nextCurrent means that there is no next sync, because the current sync has the latest render.
	nextCurrent nextSyncState = "current"
	// nextRolledBack means that there is no next sync, because the failurePolicy has rolled the latest render back.
	nextRolledBack nextSyncState = "rolledBack"
	// nextHeld means that the next sync's render is stored, and that one of syncChecks holds the sync back.
	nextHeld nextSyncState = "held"
	// nextDue means that the next sync begins as soon as no hook is running. The current sync does not go on.
	nextDue nextSyncState = "due"
)

func stateOfNextSync(release *core.Release) nextSyncState {
	switch render := release.Status.Render; {
	case render == nil || render.ObservedGeneration != release.Generation:
		return nextRendering
	case render.Failure != nil:
		return nextFailed
	case protocol.NextSyncDue(release):
		return nextDue
	case render.Number > protocol.CurrentSync(release).Number:
		return nextHeld
	case render.RolledBack:
		return nextRolledBack
	default:
		return nextCurrent
	}
}

// maxListedWarnings keeps the status small.
const maxListedWarnings = 10

// recordRender stores a result of the renderer in the status, and marks a pending request to sync as handled.
// It returns true if the result has a render that must be stored as the revision of the next sync.
func (p *planner) recordRender(result RenderResult) (mustStore bool) {
	defer p.runChecks()
	p.status.Render = cmp.Or(p.status.Render, &core.RenderStatus{})
	render, current := p.status.Render, protocol.CurrentSync(p.Release)
	earlierRef := render.RenderRef
	render.ObservedGeneration, render.Revision, render.Origin, render.Failure = p.Release.Generation, result.Revision, result.Origin, result.Failure
	render.Sources = slices.Clone(result.Sources)

	request := protocol.PendingSyncRequest(p.Release)
	if request != nil {
		p.status.LastHandledSyncRequest = request.ID
	}
	if protocol.RequestsOtherContent(request) {
		// While the origin is empty, releases/preview and releases/diff wait for the render of the Release's own spec.
		render.Origin = ""
	}
	if result.Failure != nil {
		// The user asked to sync this render, and not the later commit that fixes it.
		render.RequestedBy, render.Overrides = "", nil
		p.retryAt(result.RetryAt)
		return false
	}
	if rendered := result.Rendered; rendered != nil {
		render.Inputs, render.RenderRef = rendered.Inputs, rendered.Render.Ref
		render.Warnings = slices.Clone(rendered.Warnings[:min(len(rendered.Warnings), maxListedWarnings)])
		if rendered.Whole != nil {
			// This sync applies only selected resources. Empty digests make the renderer report the full render once the sync has begun.
			render.Inputs, render.Origin = "", ""
		}
	}
	switch {
	case request != nil:
		render.RequestedBy, render.Overrides, render.RolledBack = request.User, overridesOf(request), false
	case render.RenderRef != earlierRef || render.RolledBack && p.Release.Pin != nil:
		render.RequestedBy, render.Overrides, render.RolledBack = "", nil, false
	}
	isSynced := render.RenderRef == current.RenderRef || render.RolledBack
	if render.Number = current.Number; !isSynced || render.RequestedBy != "" {
		render.Number++
	}
	if isSynced {
		// The edit of the spec, if there was one, has not changed the render. So the current sync may go on.
		p.status.LastAttempted.ObservedGeneration = p.Release.Generation
	}
	return result.Rendered != nil && render.Number > current.Number
}

// runChecks stores in the status which of syncChecks holds the next sync back, if any does.
func (p *planner) runChecks() {
	if render := p.status.Render; render != nil {
		render.HeldBy = nil
		if state := stateOfNextSync(p.Release); state == nextHeld || state == nextDue {
			render.HeldBy = p.firstHold()
		}
	}
}

// recordNotStored reports that the API server has rejected the revision of the next sync.
func (p *planner) recordNotStored(failure *core.RenderFailure) {
	p.status.Render.Failure, p.status.Render.HeldBy = failure, nil
}

// discardNextSync has the sources rendered again, because the revision of the next sync has been deleted or is outdated.
func (p *planner) discardNextSync() {
	p.status.Render.Number--
	p.forgetInputs()
}

// forgetInputs clears the fields by which the renderer would decide that there is no need to render again.
func (p *planner) forgetInputs() {
	render := p.status.Render
	render.ObservedGeneration, render.Inputs, render.Origin = 0, "", ""
}

// begin makes the stored content of the next sync the current sync.
func (p *planner) begin(content *revision.Content) {
	render, summary := p.status.Render, content.Summary()
	summary.StartedAt, summary.RequestedBy, summary.Overrides = p.timestamp(), render.RequestedBy, render.Overrides
	render.RequestedBy, render.Overrides, render.HeldBy = "", nil, nil

	// Until the new sync reaches its waves, drift is still measured against the sync that was applied last.
	p.Revisions = Revisions{Content: content, Deployed: p.baseline()}
	sync := &core.SyncStatus{SyncSummary: summary, ObservedGeneration: p.Release.Generation}
	if pin := p.Release.Pin; pin != nil && pin.RenderRef == summary.RenderRef {
		sync.Pin = pin.DeepCopy()
	}
	if replaced := p.status.LastAttempted; replaced != nil && !protocol.Reached(p.Release, core.StageApply) {
		// The new sync may pass its dry run only because of a fix that was made for the replaced sync. No repair may undo that fix.
		sync.FailedDryRun, sync.Unchangeable = replaced.FailedDryRun, replaced.Unchangeable
	}
	p.status.LastAttempted = sync
	p.status.Objects.Namespace, p.others = "", nil
	p.takePolicySnapshots()
	p.enterStage(core.StageDryRun)
}

// beginRollback makes the content of a rollback the current sync, and keeps the render that failed from being synced again.
func (p *planner) beginRollback(content *revision.Content, cause string) {
	render := p.status.Render
	if render.Number == content.Number {
		// The rollback's revision has replaced the revision of a sync that was held back.
		p.forgetInputs()
	}
	render.Number, render.RolledBack = content.Number, render.RenderRef == protocol.CurrentSync(p.Release).RenderRef
	// Nobody has requested the rollback, so it must not get the options of a request that was held back.
	render.RequestedBy, render.Overrides = "", nil
	p.begin(content)
	p.status.LastAttempted.RollbackCause = text.Truncate(cause)
}
