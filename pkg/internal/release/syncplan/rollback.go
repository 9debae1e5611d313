package syncplan

import (
	"fmt"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// rollBack is the task that returns to the last healthy render if the failurePolicy asks for that, and then advances the new sync.
func (p *planner) rollBack() Step {
	switch p.last.Verb {
	case None:
		if cause := p.rollbackCause(); cause != "" && p.runningHooks() == "" && !p.awaitsSyncFailedHooks() && p.policyProblem() == "" {
			return Step{Verb: StoreRollback, Cause: cause}
		}
		return done
	case StoreRollback:
		switch {
		case p.Outcome.NotStored != nil:
			p.recordNotStored(p.Outcome.NotStored)
			return done
		case p.Outcome.Next == nil:
			// The healthy sync's revision was deleted. With nothing to return to, the failed sync is retried.
			p.status.LastHealthy = nil
		default:
			p.beginRollback(p.Outcome.Next, p.last.Cause)
		}
		return Step{Verb: Observe}
	default:
		return p.advanceSync()
	}
}

// rollbackCause says why the failurePolicy rolls the current sync back. It is empty if the sync is not rolled back.
// A render that has been healthy is never rolled back, so a rollback is not rolled back either.
func (p *planner) rollbackCause() string {
	sync, healthy, policy := p.status.LastAttempted, p.status.LastHealthy, p.Release.Spec.FailurePolicy.Rollback
	if policy == "" || policy == core.RollbackNever || p.Release.Pin != nil || protocol.Paused(p.Release) || !p.canSeeCluster() ||
		healthy == nil || healthy.RenderRef == sync.RenderRef || sync.RollbackCause != "" {
		return ""
	}
	switch failure := sync.Failure; {
	case failure != nil && (failure.Stage == core.StagePostSync || failure.Stage == core.StageApply && policy == core.RollbackOnWaveFailure):
		return fmt.Sprintf("sync %d failed: %s", sync.Number, failure.Message)
	case sync.Applied > 0 && p.isPastHealthDeadline() && !p.isOnlySettling():
		return fmt.Sprintf("sync %d did not become healthy in time: %s", sync.Number, describeProblems(p.status.Objects.Problems))
	default:
		return ""
	}
}

// canSeeCluster reports whether every watch works. If one does not, a health problem may only mean that the cluster is unreachable.
func (p *planner) canSeeCluster() bool {
	for _, live := range p.Live {
		if live.Error != nil {
			return false
		}
	}
	return p.unavailable() == ""
}
