package chaos

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// entry is a run as it appears in a Release's status.
type entry struct {
	phase core.HookPhase
	core.LifecycleHookStatus
}

func (e entry) hook() core.HookReference {
	return core.HookReference{Phase: e.phase, Name: e.Name}
}

func (e entry) id(release types.UID) runID {
	return runID{release, core.RunReference{HookReference: e.hook(), Sync: e.Sync, Attempt: e.Attempt}}
}

func allEntries(release *core.Release) (found []entry) {
	status := release.Status.Lifecycle
	phases := []core.HookPhase{core.PhasePreSync, core.PhasePostSync, core.PhaseSyncFailed, core.PhasePreDelete, core.PhasePostDelete}
	for i, list := range [][]core.LifecycleHookStatus{status.PreSync, status.PostSync, status.SyncFailed, status.PreDelete, status.PostDelete} {
		for _, run := range list {
			found = append(found, entry{phases[i], run})
		}
	}
	return found
}

// entries returns the runs of the current sync.
func entries(release *core.Release) []entry {
	return slices.DeleteFunc(allEntries(release), func(run entry) bool { return run.Sync != syncNumber(release) })
}

func syncNumber(release *core.Release) int64 {
	if release.Status.LastAttempted == nil {
		return 0
	}
	return release.Status.LastAttempted.Number
}

// blockingRun returns the failed blocking hook that blocks a Release, if there is one.
func blockingRun(release *core.Release) (entry, bool) {
	// A blocking hook can also fail when it is retried after its phase has ended. No phase is open then, but the Release is not Ready.
	isStalled := release.Status.HookPhase == nil && harness.Condition(release, core.ConditionStalled).Reason == core.ReasonHookFailed
	for _, run := range entries(release) {
		hasFailed := run.State == core.HookFailed || run.State == core.HookTimedOut
		isOpen := release.Status.HookPhase != nil && release.Status.HookPhase.Phase == run.phase
		if (isOpen || isStalled && run.phase != core.PhaseSyncFailed) && hasFailed && run.FollowUpAction == core.FailureFail {
			return run, true
		}
	}
	return entry{}, false
}

// isLateRunOfRelease reports whether a run does not belong to a policy, and its phase has ended.
func isLateRunOfRelease(release *core.Release, run entry) bool {
	return release.Status.HookPhase == nil && run.Source != core.HookFromPolicy
}

// openApproval returns the approval that a Release is waiting for, unless a request about a hook has not been handled yet.
func openApproval(release *core.Release) (entry, bool) {
	hasRequest := slices.ContainsFunc(release.Status.Requests, func(request core.Request) bool {
		return request.Action != core.ActionSync && request.ID > release.Status.LastHandledHookAction
	})
	for _, run := range entries(release) {
		if run.Kind == string(core.HookApproval) && run.State == core.HookRunning && !hasRequest {
			return run, true
		}
	}
	return entry{}, false
}

func waitsForDependency(release *core.Release) bool {
	return harness.Condition(release, core.ConditionReady).Reason == core.ReasonWaitingForDependency
}

// isIdle reports whether a Release's status shows that everything that was requested is done.
func isIdle(release *core.Release) bool {
	status, ready := release.Status, harness.Condition(release, core.ConditionReady)
	return release.DeletionTimestamp == nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == release.Generation &&
		status.LastHandledReconcileAt == release.Annotations[core.AnnotationReconcileRequestedAt] &&
		!slices.ContainsFunc(entries(release), func(run entry) bool { return run.State == core.HookRunning }) &&
		!slices.ContainsFunc(status.Requests, func(request core.Request) bool {
			if request.Action == core.ActionSync {
				return request.ID > status.LastHandledSyncRequest
			}
			return request.ID > status.LastHandledHookAction
		})
}

func isRolledBack(release *core.Release) bool {
	render := release.Status.Render
	return render != nil && render.RolledBack && release.Status.LastAttempted.Stage == core.StageDone
}

// hasFailedWave reports whether the current sync is being retried because a wave has failed.
func hasFailedWave(release *core.Release) bool {
	sync := release.Status.LastAttempted
	return release.DeletionTimestamp == nil && sync != nil && sync.Failure != nil && sync.Failure.Stage == core.StageApply
}

// mayBeWriting reports whether the controller manager can have a write for the current sync in flight. The controller manager
// stores the stage before it acts. So it cannot be writing in any stage other than Apply and Prune, or before the retry of a
// failure is due.
func mayBeWriting(release *core.Release, now time.Time) bool {
	sync := release.Status.LastAttempted
	if sync == nil || release.Status.Deletion != nil || sync.Stage != core.StageApply && sync.Stage != core.StagePrune {
		return false
	}
	return sync.Failure == nil || sync.Failure.FailedAt == nil || !now.Before(sync.Failure.FailedAt.Add(retryBackoff))
}
