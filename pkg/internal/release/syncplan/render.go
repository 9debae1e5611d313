package syncplan

import (
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// renderGrace is how long the status is left as it is after an edit of the spec, while the edit is being rendered.
// Most renders are faster, which saves a write that only says "fetching and rendering".
const renderGrace = time.Second

// queuedGrace replaces renderGrace for a new Release whose render is waiting for the renders of other Releases. The write would
// only add to the load that causes the wait, and such a Release has nothing else to report.
const queuedGrace = 30 * time.Second

// RenderResult is the render that a Release should have: that of the pending request, of the pin, or else of the spec.
type RenderResult struct {
	// PendingSince is set while the render is still being made.
	PendingSince time.Time
	// IsQueued is true while the render is waiting for the renders of other Releases.
	IsQueued bool
	// Revision, Origin and Sources become the fields of those names in status.render.
	Revision, Origin string
	Sources          []core.SourceRevision
	// Rendered is nil if status.render is still up to date, or if there is a Failure.
	Rendered *revision.Rendered
	// IsRollback is true if the pin returns to a render that an earlier sync has applied.
	IsRollback bool
	Failure    *core.RenderFailure
	// RetryAt is when to render again after a Failure whose end no watch or poll would report.
	RetryAt time.Time
	// LastApplied is the content of status.lastApplied, with its objects in full. It is set if the pending request selects resources.
	LastApplied *revision.Content
}

// NeedsRender reports whether Plan needs Input.Render. It does not while a sync that a user has requested waits for running
// hooks, a window or another Release, because a later commit must not take the place of the commit that the user asked for.
func NeedsRender(release *core.Release) bool {
	isRequested := !release.Spec.SyncPolicy.Automatic || release.Status.Render != nil && release.Status.Render.Overrides != nil
	isWaiting := protocol.NextSyncWanted(release) && protocol.PendingSyncRequest(release) == nil && isRequested
	return release.DeletionTimestamp == nil && !isWaiting
}

// takeRender is the task that records the latest render, and has it stored as the next sync if it is new.
func (p *planner) takeRender() Step {
	switch {
	case p.last.Verb == DryRunRequest:
		return p.answerDryRun(*p.Outcome.DryRun)
	case p.last.Verb == StoreNextSync:
		if p.next = p.Outcome.Next; p.next == nil {
			// The status must not name a render that has no revision.
			*p.status = *p.beforeRender.DeepCopy()
			p.recordRender(RenderResult{Revision: p.Render.Revision, Origin: p.Render.Origin, Sources: p.Render.Sources, Failure: p.Outcome.NotStored})
		}
		return done
	case p.Render == nil:
		return done
	case !p.Render.PendingSince.IsZero():
		grace := renderGrace
		if p.Render.IsQueued && p.status.LastAttempted == nil {
			grace = queuedGrace
		}
		if until := p.Render.PendingSince.Add(grace); p.status.ObservedGeneration != p.Release.Generation && p.Now.Before(until) {
			p.requeueAt(until)
			p.unreported = true
		}
		return done
	}

	result := *p.Render
	if request := protocol.PendingSyncRequest(p.Release); request != nil && request.Sync != nil {
		var failure string
		switch result.Rendered, failure = p.renderOfRequest(request); {
		case request.Sync.DryRun && failure == "":
			return Step{Verb: DryRunRequest, Rendered: result.Rendered, Overrides: overridesOf(request)}
		case request.Sync.DryRun:
			return p.answerDryRun(core.DryRunStatus{Failure: text.Truncate(failure)})
		case failure != "" && (protocol.RequestsOtherContent(request) || result.Failure == nil):
			return p.rejectRequest(failure)
		}
	}
	if result.Rendered != nil {
		p.beforeRender = p.status.DeepCopy()
	}
	if mustStore := p.recordRender(result); mustStore {
		return Step{Verb: StoreNextSync, Rendered: result.Rendered, IsRollback: result.IsRollback}
	}
	return done
}

// beginNextSync is the task that begins the next sync once that sync is due and the hooks of the current sync have finished.
func (p *planner) beginNextSync() Step {
	switch p.last.Verb {
	case Observe:
		return done
	case RefreshNextSync:
		p.next = p.Outcome.Next
		if p.Outcome.NotStored != nil {
			p.recordNotStored(p.Outcome.NotStored)
			return done
		}
		if p.next == nil {
			p.discardNextSync()
			return done
		}
	default:
		p.runChecks()
		// A request that is still being rendered will replace the stored next sync.
		isReplaced := p.Render != nil && !p.Render.PendingSince.IsZero() && protocol.PendingSyncRequest(p.Release) != nil
		if stateOfNextSync(p.Release) != nextDue || isReplaced || p.runningHooks() != "" || p.ClusterProblem != "" {
			return done
		}
		if p.next == nil {
			return Step{Verb: RefreshNextSync}
		}
	}
	p.begin(p.next)
	return Step{Verb: Observe}
}
