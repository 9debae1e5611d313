package hook

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// A withdrawn run leaves no result, so its hook may start again in the same sync. That is safe only if no container of the run has
// started, and a container can start at any moment.

// shouldWithdraw reports whether the run is no longer wanted: its sync is superseded, or its hook was removed, disabled or
// edited. The caller withdraws the run only if its containers have not started.
func (p *planner) shouldWithdraw(run protocol.Run) bool {
	if !protocol.IsDeletionPhase(run.Phase) && protocol.Superseded(p.Release) {
		return true
	}
	if p.Unavailable != "" {
		return false
	}
	hook := p.enabledHook(run.Hook())
	return hook == nil || p.templateChanged(hook, run) || p.waitsForGates(hook)
}

// mayBeWithdrawn reports whether the run has not started, and nobody is deleting its workload. The Pods of a workload that is being
// deleted may be gone already, and with them the only sign that a container had started.
func (o observation) mayBeWithdrawn() bool {
	return !o.started() && (o.workload == nil || !o.workload.Deleting)
}

// cancelWithdrawalIfStarted keeps a run whose container has started after all. If its Pod is already being deleted, the run will
// fail like any other run whose Pod is deleted.
//
// Only the status of the Pods counts. A Job also counts a Pod as failed that the withdrawal deleted before it started.
func cancelWithdrawalIfStarted(run protocol.Run, observed observation) {
	hasStarted := func(pod *Workload) bool { return pod.StartConfirmed || pod.Started && !pod.Deleting }
	if run.Stopping == core.StopWithdrawal && slices.ContainsFunc(observed.pods, hasStarted) {
		run.Stopping = ""
	}
}

// withdraw deletes a run's workload. It deletes the Pods first, and only if they have not changed since they were read. Deleting
// the Job would also stop a Pod that has started since then.
func (p *planner) withdraw(run protocol.Run, observed observation) {
	run.Stopping = core.StopWithdrawal
	workload := observed.workload
	if workload != nil && workload.Deleting {
		return
	}
	isJob := workload != nil && workload.Is(manifest.Job)
	for _, pod := range observed.livePods() {
		if pod.Deleting {
			continue
		}
		switch outcome, done := p.deleteIfUnchanged(pod, core.CauseHookStopped); {
		case !done:
			return
		case outcome.Permanent && isJob:
			// The Cluster's identity may have permission to delete Jobs but not Pods.
		case outcome.Permanent:
			p.reportRejectedStop(run, outcome)
		case !outcome.Deleted:
			p.scheduleRequeue(p.Now.Add(retryInterval))
			return
		}
	}
	if isJob {
		outcome, _ := p.delete(workload, core.CauseHookStopped)
		p.reportRejectedStop(run, outcome)
	}
}
