package syncplan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// progressDelay is the shortest time between two writes that only report objects becoming healthy. Such changes come in
// bursts, and at the same time as the executor's writes, with which they would conflict.
const progressDelay = 250 * time.Millisecond

// hookProgressDelay replaces progressDelay while a phase is open. A conflict makes the executor repeat a step of a hook.
const hookProgressDelay = 2 * time.Second

// prepareStatus returns true if the status has to be stored before a step, and then derives the conditions.
func (p *planner) prepareStatus(step Step) (store bool) {
	switch {
	case p.unreported:
		return false
	case step.Verb == StoreStatus:
		// The reconcile has not found out yet what the Release is waiting for, so the conditions stay as they are.
		return true
	case step.Verb == None:
		p.setConditions()
		delay := progressDelay
		if p.status.HookPhase != nil {
			delay = hookProgressDelay
		}
		if until := p.StoredAt.Add(delay); p.Now.Before(until) && isOnlyProgress(p.Stored, p.status) {
			p.requeueAt(until)
			return false
		}
		return true
	case p.mustStoreBefore(step):
		p.setConditions()
		return true
	default:
		return false
	}
}

// mustStoreBefore reports whether a step depends on a part of the status that a crash must not lose.
func (p *planner) mustStoreBefore(step Step) bool {
	switch step.Verb {
	case StoreRollback:
		// The failed sync gets its Event and its entry in the history.
		return true
	case RestoreJobTTL:
		// The Job's result has to be stored before Kubernetes may delete the Job.
		return true
	case Reserve:
		// Of two syncs that reserve at the same time, at least one has to see the other.
		return true
	case Repair:
		// The repair has to be counted, or a crash loop would have no backoff.
		return true
	default:
		return step.Verb.ChangesCluster() && !equality.Semantic.DeepEqual(intentOf(p.Stored), intentOf(p.status))
	}
}

// intent is the part of the status that says what the syncer is about to do to the cluster.
type intent struct {
	Sync             *core.SyncStatus
	Deletion         *core.DeletionStatus
	PendingDeletions []core.ObjectDeletion
	// IsNextSyncHeld is needed because the current sync goes on again when a window or a dependency holds a due sync back.
	IsNextSyncHeld bool
}

func intentOf(status *core.ReleaseStatus) intent {
	return intent{status.LastAttempted, status.Deletion, status.PendingDeletions, status.Render != nil && status.Render.HeldBy != nil}
}

// isOnlyProgress reports whether a status differs from the stored one, but only in how far its objects have become healthy.
func isOnlyProgress(stored, status *core.ReleaseStatus) bool {
	// A hook may be waiting for the Release to become healthy, and no hook may start because of a Healthy condition that is out of date.
	// A verdict about an earlier phase does not say which hooks wait. The executor's next verdict brings another reconcile.
	verdict, open := status.HookVerdict, status.HookPhase
	isAwaited := verdict != nil && len(verdict.Pending) > 0 && (open == nil || verdict.Phase == open.Phase) && isHealthy(status)
	if isAwaited || isHealthy(stored) || !isProgressing(stored) || !isProgressing(status) {
		return false
	}
	return equality.Semantic.DeepEqual(withoutHealth(*stored), withoutHealth(*status)) && !equality.Semantic.DeepEqual(stored, status)
}

func isHealthy(status *core.ReleaseStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, core.ConditionHealthy)
}

// isProgressing reports whether a Release is not Ready, and has no degraded or missing object.
func isProgressing(status *core.ReleaseStatus) bool {
	return meta.IsStatusConditionFalse(status.Conditions, core.ConditionReady) &&
		!slices.ContainsFunc(status.Objects.Problems, func(problem core.ObjectProblem) bool { return problem.Health != core.ObjectProgressing })
}

func withoutHealth(status core.ReleaseStatus) core.ReleaseStatus {
	status.Objects.Healthy, status.Objects.Problems, status.Objects.UnhealthySince = 0, nil, nil
	status.Conditions = filter(status.Conditions, func(condition metav1.Condition) bool {
		return condition.Type != core.ConditionReady && condition.Type != core.ConditionHealthy
	})
	return status
}
