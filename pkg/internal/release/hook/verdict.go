package hook

import (
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// brokenIfWarning stands between the name of a hook and the error of its "if" expression.
const brokenIfWarning = ` does not run because its "if" expression has an error: `

// EventReasonOf returns the reason of the Event that reports a verdict's message. A message never has both kinds of warning,
// because no expression is evaluated while the render cannot be read.
func EventReasonOf(verdict core.HookVerdict) string {
	if strings.Contains(verdict.Message, brokenIfWarning) {
		return "HookConditionBroken"
	}
	return "HookCannotStart"
}

// verdict returns status.hookVerdict, which tells the syncer whether it may leave the open phase. It returns nil
// if the Release has no hooks.
func (p *planner) verdict() *core.HookVerdict {
	if !protocol.HasHooks(p.Release, protocol.Phases...) {
		return nil
	}
	verdict := &core.HookVerdict{
		Sync: p.sync.Number, Inputs: protocol.Inputs(p.Release), Pending: p.pending, Message: text.Truncate(text.List(p.warnings)),
	}
	last, open := p.Release.Status.HookVerdict, p.Release.Status.HookPhase
	switch {
	case open != nil && open.Sync == p.sync.Number:
		verdict.Phase, verdict.Result = open.Phase, p.result(open.Phase)
		if open.Phase == core.PhasePreSync && p.isAtGates() {
			verdict.Gates = p.resultOf(open.Phase, func(hook *Hook) bool { return hook.Gate })
		}
	case last != nil && last.Sync == verdict.Sync && last.Inputs == verdict.Inputs:
		// No phase is open. Keep the previous result, because clearing it would cost a status write at the end of every phase.
		verdict.Phase, verdict.Result, verdict.Gates = last.Phase, last.Result, last.Gates
	}
	return verdict
}

// result returns the result of a phase. The phase counts as running until its workloads are cleaned up, because nothing would
// clean them up after the Release's finalizer is removed.
//
// A cleanup that is waiting for the run's HookRun does not delay the phase. It delays only the last step of the Release's
// deletion, and the syncer enforces that.
func (p *planner) result(phase core.HookPhase) core.HookResult {
	for _, run := range p.entries {
		if run.Phase == phase && run.Finished() && run.RecordFailure == "" && p.cleanupIsDue(run) {
			return core.ResultRunning
		}
	}
	return p.resultOfRuns(phase)
}

// resultOfRuns returns the result of a phase without regard to cleanup.
func (p *planner) resultOfRuns(phase core.HookPhase) core.HookResult {
	result := p.resultOf(phase, func(*Hook) bool { return true })
	if result == core.ResultPassed && p.Content.Number == 0 && protocol.HasChartHooks(p.Release, phase) {
		// The phase has rendered hooks, but the ReleaseRevision that contains them cannot be read.
		return core.ResultRunning
	}
	return result
}

// resultOf returns the combined result of some hooks of a phase. Any unfinished run of the phase counts.
func (p *planner) resultOf(phase core.HookPhase, counts func(*Hook) bool) core.HookResult {
	var blocked bool
	for ref, run := range p.entries {
		if run.Phase != phase || run.Sync != p.sync.Number {
			continue
		}
		if !run.Finished() {
			return core.ResultRunning
		}
		hook := p.enabledHook(ref)
		blocked = blocked || run.Blocks() && hook != nil && counts(hook) && !p.isDue(hook)
	}
	switch {
	case blocked:
		return core.ResultBlocked
	case slices.ContainsFunc(p.hooks[phase], func(hook Hook) bool { return counts(&hook) && p.isDue(&hook) }):
		return core.ResultRunning
	default:
		return core.ResultPassed
	}
}
