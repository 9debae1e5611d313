package hook

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// verdict answers the open phase. A Release with no hooks needs none.
func (p *planner) verdict() *core.HookVerdict {
	if !protocol.HasHooks(p.Release, protocol.Phases...) {
		return nil
	}
	verdict := &core.HookVerdict{
		Sync: p.sync.Number, Inputs: protocol.Inputs(p.Release), Pending: p.pending, Message: text.Clip(text.List(p.broken)),
	}
	last, open := p.Release.Status.HookVerdict, p.Release.Status.HookPhase
	switch {
	case open != nil && open.Sync == p.sync.Number:
		verdict.Phase, verdict.Result = open.Phase, p.result(open.Phase)
	case last != nil && last.Sync == verdict.Sync && last.Inputs == verdict.Inputs:
		// Clearing these would cost a write at the end of every phase.
		verdict.Phase, verdict.Result = last.Phase, last.Result
	}
	return verdict
}

// result lets the Release go on only after cleanup: once its finalizer is off, nobody would do it.
// A cleanup that waits for its run's record holds back only the end of the Release's deletion, which the syncer sees to.
func (p *planner) result(phase core.HookPhase) core.HookResult {
	for _, run := range p.entries {
		if run.Phase == phase && run.Finished() && run.RecordFailure == "" && p.cleanupIsDue(run) {
			return core.ResultRunning
		}
	}
	return p.progress(phase)
}

func (p *planner) progress(phase core.HookPhase) core.HookResult {
	var blocked bool
	for ref, run := range p.entries {
		if run.Phase != phase || run.Sync != p.sync.Number {
			continue
		}
		if !run.Finished() {
			return core.ResultRunning
		}
		hook := p.wanted(ref)
		blocked = blocked || run.Blocks() && hook != nil && !p.isDue(hook)
	}
	switch {
	case blocked:
		return core.ResultBlocked
	case slices.ContainsFunc(p.hooks[phase], func(hook Hook) bool { return p.isDue(&hook) }):
		return core.ResultRunning
	case p.Content.Number == 0 && protocol.HasChartHooks(p.Release, phase):
		// The revision that holds them cannot be read.
		return core.ResultRunning
	default:
		return core.ResultPassed
	}
}
