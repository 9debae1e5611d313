package syncplan

import (
	"slices"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// KnownPinResult returns the result for a pinned Release if the status already has it. Otherwise the pinned render has to be
// looked for in the revisions that RevisionsThatMayContainPin returns.
func KnownPinResult(release *core.Release) (result RenderResult, known bool) {
	render := ptr.Deref(release.Status.Render, core.RenderStatus{})
	wasLookedUp := render.Failure == nil && render.RenderRef == release.Pin.RenderRef ||
		render.Failure != nil && render.Failure.Reason == core.ReasonPinNotFound
	known = wasLookedUp && render.ObservedGeneration == release.Generation && protocol.PendingSyncRequest(release) == nil
	return RenderResult{Revision: render.Revision, Sources: render.Sources, Failure: render.Failure}, known
}

// RevisionsThatMayContainPin returns the numbers of the revisions that may contain a Release's pinned render. The syncs that have applied
// the render come first, the latest of them first.
func RevisionsThatMayContainPin(release *core.Release, current *revision.Content) []int64 {
	var applied, others []int64
	ref := release.Pin.RenderRef
	if sync := protocol.CurrentSync(release); sync.RenderRef == ref {
		applied = append(applied, sync.Number)
	}
	for _, past := range slices.Backward(current.History) {
		switch {
		case past.Sync != nil && past.Sync.RenderRef != ref:
		case past.WasApplied():
			applied = append(applied, past.Number)
		default:
			others = append(others, past.Number)
		}
	}
	if render := release.Status.Render; render != nil && render.Number > current.Number {
		others = append(others, render.Number)
	}
	return append(applied, others...)
}

// PinResult returns the result for a pin whose render was found in the pinned content. The sync counts as a rollback only if
// that render has been applied before. Otherwise it would skip the chart's upgrade hooks, which the render has never passed.
func PinResult(pinned, current *revision.Content) RenderResult {
	isRollback := slices.ContainsFunc(current.History, func(past revision.Past) bool { return past.Number == pinned.Number && past.WasApplied() })
	if pinned.Number == current.Number {
		isRollback = pinned.Kind == core.SyncRollback
	}
	return RenderResult{Revision: pinned.Revision, Sources: pinned.Sources, Rendered: pinned.ForAnotherSync(), IsRollback: isRollback}
}
