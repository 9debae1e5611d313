package syncplan

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// hasPassed reports whether the hooks of a phase let the Release go on.
func (p *planner) hasPassed(phase core.HookPhase) bool {
	return protocol.PhaseResult(p.Release, phase) == core.ResultPassed
}

// openPhase tells the executor to run the hooks of a phase.
func (p *planner) openPhase(phase core.HookPhase) {
	p.status.HookPhase = &core.OpenPhase{Sync: protocol.CurrentSync(p.Release).Number, Phase: phase}
}

// waitForHooks opens a phase, and records whether the Release waits for running hooks or is blocked by a failed one.
func (p *planner) waitForHooks(phase core.HookPhase) Step {
	p.openPhase(phase)
	summary := protocol.Summarize(p.Release)
	blocking := filter(summary.Blocking, func(run protocol.Run) bool { return run.Phase == phase })
	// Any edit of the Release makes the executor's verdict stale. The failure stands until there is a new verdict.
	wasBlocked := len(blocking) > 0 && len(summary.Running) == 0 && protocol.Verdict(p.Release) == nil
	if protocol.PhaseResult(p.Release, phase) == core.ResultBlocked || wasBlocked {
		return p.waitFor(core.ReasonHookFailed, protocol.DescribeRuns(blocking...))
	}
	if open := protocol.OpenApprovals(p.Release); len(open) > 0 {
		return p.waitFor(core.ReasonWaitingForApproval,
			withAdvice(protocol.DescribeRuns(open...), "to approve, run: "+protocol.HookCommand(p.Release, "approve", open[0].Name, "--reason", "TEXT")))
	}
	statement := fmt.Sprintf("waiting for the %s hooks", protocol.FieldName(phase))
	return p.waitFor(core.ReasonWaitingForHook, describeWait(statement, slices.Concat(summary.Running, protocol.Unrecorded(p.Release))))
}

// waitForSyncHooks is waitForHooks for the phases of a sync. The sync has a failure for as long as a hook blocks it.
func (p *planner) waitForSyncHooks(phase core.HookPhase) Step {
	p.waitForHooks(phase)
	sync := p.status.LastAttempted
	if sync.Failure = nil; p.waiting.reason == core.ReasonHookFailed {
		sync.Failure = &core.SyncFailure{Stage: sync.Stage, Message: text.Truncate(p.waiting.message)}
	}
	return done
}

// describeWait names only the runs that report a problem. If it named every run, each hook that starts or ends would cost
// the syncer a write of the status.
func describeWait(statement string, runs []protocol.Run) string {
	withProblem := filter(runs, func(run protocol.Run) bool { return run.Message != "" || run.RecordFailure != "" })
	return text.WithDetail(statement, protocol.DescribeRuns(withProblem...))
}

// runningHooks describes the hooks that the next sync, a rollback or a deletion has to wait for. It is empty if there are none.
func (p *planner) runningHooks() string {
	if runs := protocol.Unfinished(p.Release); len(runs) > 0 {
		return protocol.DescribeRuns(runs...)
	}
	for _, object := range p.Content.Objects() {
		if live := p.Live[object.Ref]; isSyncHook(object) && live.Running && !live.Terminating {
			return fmt.Sprintf("the Sync hook %s is running", object.Ref)
		}
	}
	return ""
}

// awaitsSyncFailedHooks reports whether the syncFailed phase is open and its hooks have not all finished.
func (p *planner) awaitsSyncFailedHooks() bool {
	return protocol.IsOpen(p.Release, core.PhaseSyncFailed) && protocol.PhaseResult(p.Release, core.PhaseSyncFailed) == core.ResultRunning
}
