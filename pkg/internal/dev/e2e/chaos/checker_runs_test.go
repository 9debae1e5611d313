package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// run is a hook's workload that convoy has allowed to start.
type run struct {
	// change is the write that allowed the workload to start.
	change
	// createdPods contains all Pods of a Job. startedPods contains the last state of each Pod whose container has started.
	createdPods sets.Set[types.UID]
	startedPods map[types.UID]change
	ended       bool
	result      outcome
	resultAt    time.Time
}

func (r *run) hasStartedPod() bool {
	return len(r.startedPods) > 0
}

func (r *run) String() string {
	if r == nil {
		return "no run"
	}
	return fmt.Sprintf("%s [%s %s, sync %d, %s, %d template edits, started at revision %d (%s), %s]", r.name, r.hook.Phase, r.hook.Name, r.sync,
		r.version, r.templateEdits, r.at, r.seenAt.Format(logTime), []string{"no result", "succeeded", "failed"}[r.result])
}

// logTime is the format of the times in the programs' logs.
const logTime = "15:04:05.000"

// latest returns a hook's most recent run, or nil.
func (s *releaseState) latest(hook core.HookReference) *run {
	for _, run := range slices.Backward(s.runs) {
		if run.hook == hook {
			return run
		}
	}
	return nil
}

// passed reports whether, at the given revision, a run no longer blocks the hooks and waves that follow it.
func (k *checker) passed(r *run, at revision) bool {
	if r == nil || !r.ended {
		return false
	}
	requestedAt, skipped := k.requested.skipped[r.uid]
	return r.result == succeeded || skipped && requestedAt < at || !k.requested.hook(r.release, r.hook).blocking
}

func (k *checker) checkWorkloadChange(c change) {
	r := k.runs[c.uid]
	if r == nil && k.requested.hook(c.release, c.hook).inChart {
		// A chart hook has no template that could write the number of its sync on the Job, so the number comes from the status.
		c.sync = k.reported.runs[c.uid].Sync
	}
	if r == nil && !k.suspendedOrGated.Has(c.uid) {
		k.checkGatesOfWorkload(c)
	}
	if r == nil && c.suspendedOrGated {
		k.suspendedOrGated.Insert(c.uid)
		return
	}
	if r == nil {
		r = k.start(c)
	}
	if c.containerStarted {
		r.startedPods[c.uid] = c
	}
	if r.result == unfinished {
		r.result, r.resultAt = c.outcome, c.seenAt
	}
	r.ended = c.removedFromStore || c.outcome != unfinished
}

// checkJobPodChange allows only one started Pod for each Job, because every Job in the test has backoffLimit 0.
func (k *checker) checkJobPodChange(c change) {
	r := k.runs[c.job]
	if r == nil {
		if c.containerStarted {
			k.violation(duplicateRun, c.release, "Pod %s started, although its Job was never allowed to start", c.name)
		}
		return
	}
	r.createdPods.Insert(c.uid)
	if !c.containerStarted {
		return
	}
	if _, known := r.startedPods[c.uid]; !known && len(r.startedPods) == 1 {
		k.violation(secondPod, c.release, "%s also started Pod %s", r, c.name)
	}
	r.startedPods[c.uid] = c
}

func (k *checker) start(c change) *run {
	release := k.releases[c.release]
	r := &run{change: c, createdPods: sets.New[types.UID](), startedPods: map[types.UID]change{}}
	k.checkRepeat(r, release.latest(c.hook))
	k.checkOrder(r, release)
	if isDeletePhase(c.hook.Phase) {
		k.checkDependantsAreDeleted(r, release)
		release.deleting = true
	} else if c.sync > release.current {
		k.checkDependencyIsDeployed(r, release)
		release.current, release.versions[c.sync] = c.sync, c.version
	}
	k.suspendedOrGated.Delete(c.uid)
	k.runs[c.uid], release.runs = r, append(release.runs, r)
	return r
}

// checkRepeat allows a second run of a hook in the same sync only if the user retried or edited the hook, or if the container of
// the previous run never started.
func (k *checker) checkRepeat(r, last *run) {
	if last == nil {
		return
	}
	if !last.ended {
		k.violation(overlap, r.release, "%s started during %s", r, last)
	}
	edited := (last.result != succeeded || k.timedOut.Has(k.reported.runs[last.uid].runID)) && r.templateEdits > last.templateEdits
	neverStarted := last.ended && !last.hasStartedPod()
	if r.sync <= last.sync && !k.requested.retried.Has(last.uid) && !edited && !neverStarted {
		k.violation(duplicateRun, r.release, "%s repeats %s", r, last)
	}
}

func (k *checker) checkOrder(r *run, release *releaseState) {
	id, started := syncID{r.release, r.sync}, k.requested.hook(r.release, r.hook)
	for _, hook := range release.hooks {
		if hook.Phase != r.hook.Phase || hook.rank() != started.rank() || hook.weight >= started.weight || !k.isExpectedIn(hook, id) {
			continue
		}
		// A hook with a lower weight that has already passed may be running again, after an edit or a retry.
		hasPassed := slices.ContainsFunc(release.runs, func(previous *run) bool {
			return previous.hook == hook.HookReference && previous.sync == r.sync && k.passed(previous, r.at)
		})
		if !hasPassed && (hook.blocking || !k.timedOutUnstarted(id, hook.HookReference)) {
			k.violation(outOfOrder, r.release, "%s started before %s, which has a lower weight, had passed", r, hook.Name)
		}
	}
	if r.hook.Phase == core.PhasePostSync && !maps.Equal(release.objects, objectsOf(r.version)) {
		k.violation(outOfOrder, r.release, "%s started with the objects at %v", r, release.objects)
	}
	if r.hook.Phase == core.PhasePostDelete && len(release.objects) > 0 {
		k.violation(outOfOrder, r.release, "%s started before the objects had been deleted", r)
	}
}

// timedOutUnstarted reports whether an attempt of a hook timed out before its workload was allowed to start. That can happen
// during an outage.
func (k *checker) timedOutUnstarted(id syncID, hook core.HookReference) bool {
	for attempt := range k.timedOut {
		if attempt.release == id.release && attempt.Sync == id.number && attempt.HookReference == hook && k.runOf(attempt) == nil {
			return true
		}
	}
	return false
}

// runOf returns the run that had the given ID in the Release's status, or nil.
func (k *checker) runOf(id runID) *run {
	for _, r := range k.releases[id.release].runs {
		if k.reported.runs[r.uid].runID == id {
			return r
		}
	}
	return nil
}

// hasRun reports whether a hook's container ran to completion in a sync, or the hook was skipped or timed out.
func (k *checker) hasRun(id syncID, hook core.HookReference) bool {
	return k.timedOutUnstarted(id, hook) || slices.ContainsFunc(k.releases[id.release].runs, func(r *run) bool {
		_, skipped := k.requested.skipped[r.uid]
		hasEnded := r.hasStartedPod() && r.result != unfinished || skipped || k.timedOut.Has(k.reported.runs[r.uid].runID)
		return r.hook == hook && r.sync == id.number && hasEnded
	})
}

func (k *checker) countRuns() {
	k.events[startedRun], k.events[neverStartedWorkload] = len(k.runs), k.suspendedOrGated.Len()
	for _, r := range k.runs {
		report, hook := k.reported.runs[r.uid], k.requested.hook(r.release, r.hook)
		isBlockingFailure := r.result == failed && r.hasStartedPod() && hook.blocking
		_, skipped := k.requested.skipped[r.uid]
		k.count(syncFailedRun, r.hook.Phase == core.PhaseSyncFailed && r.hasStartedPod())
		k.count(timedOutRun, k.timedOut.Has(report.runID) && r.hasStartedPod())
		k.count(failedPreSyncHook, isBlockingFailure && r.hook.Phase == core.PhasePreSync)
		k.count(failedPreDeleteHook, isBlockingFailure && r.hook.Phase == core.PhasePreDelete)
		k.count(failedGate, isBlockingFailure && hook.gate && hook.policy == nil)
		if hook.policy != nil {
			k.count(failedPolicyGate, isBlockingFailure)
			k.count(policyRun, hook.policy.runAs == nil)
			k.count(runAsRun, hook.policy.runAs != nil)
			k.count(editedPolicyRun, r.templateEdits > 0)
		}
		k.count(retriedRun, k.requested.retried.Has(r.uid))
		k.count(skippedRun, skipped)
		k.count(withdrawnRun, report.withdrawn)
		k.events[extraPod] += max(0, r.createdPods.Len()-max(1, len(r.startedPods)))
	}
}
