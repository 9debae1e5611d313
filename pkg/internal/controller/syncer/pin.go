package syncer

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// pinnedRender finds the pinned render among the stored ones. It needs no source.
func (p *pass) pinnedRender(ctx context.Context) (wanted, error) {
	ref, known := p.release.Pin.RenderRef, ptr.Deref(p.release.Status.Render, core.RenderStatus{})
	isSettled := known.Failure == nil && known.RenderRef == ref || known.Failure != nil && known.Failure.Reason == core.ReasonPinNotFound
	if isSettled && known.ObservedGeneration == p.release.Generation && protocol.PendingSyncRequest(p.release) == nil {
		return wanted{Result: renderer.Result{Commit: known.Revision, Failure: known.Failure}}, nil
	}
	for _, number := range p.mayHold(ref) {
		content, err := p.readOrBlank(ctx, number)
		if err != nil {
			return wanted{}, err
		}
		if content.Render.Ref == ref {
			return wanted{renderer.Result{Commit: content.Revision, Rendered: again(content)}, p.isReturnTo(content)}, nil
		}
	}
	return failed(core.ReasonPinNotFound, fmt.Sprintf("no revision that is kept has the pinned render %s", ref)), nil
}

// mayHold returns the syncs whose revisions may hold a render. Those that have delivered it come first, the latest first.
func (s *state) mayHold(ref string) []int64 {
	var delivered, others []int64
	if current := protocol.CurrentSync(s.release); current.RenderRef == ref {
		delivered = append(delivered, current.Number)
	}
	for _, past := range slices.Backward(s.content.History) {
		switch {
		case past.Sync != nil && past.Sync.RenderRef != ref:
		case past.WasApplied():
			delivered = append(delivered, past.Number)
		default:
			others = append(others, past.Number)
		}
	}
	if render := s.release.Status.Render; render != nil && render.Number > s.content.Number {
		others = append(others, render.Number)
	}
	return append(delivered, others...)
}

// isReturnTo is false of a render that never passed its gates: as a rollback, it would skip a chart's upgrade hooks.
func (s *state) isReturnTo(content *revision.Content) bool {
	if content.Number == s.content.Number {
		return content.Kind == core.SyncRollback
	}
	return slices.ContainsFunc(s.content.History, func(past revision.Past) bool { return past.Number == content.Number && past.WasApplied() })
}

// again returns a stored render for another sync to deliver.
func again(content *revision.Content) *revision.Rendered {
	rendered := content.Rendered
	if rendered.Whole != nil {
		// No inputs produce a mix.
		rendered.Whole, rendered.Inputs = nil, ""
	}
	return &rendered
}
