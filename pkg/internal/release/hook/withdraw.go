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

// provesStart reports whether a container of the run has certainly started. Unlike started, it is not misled by a Pod that counts
// as failed only because the withdrawal deleted it.
func (o observation) provesStart() bool {
	return o.workload != nil && o.workload.Result == core.HookSucceeded ||
		slices.ContainsFunc(o.pods, func(pod *Workload) bool { return pod.StartConfirmed || pod.Started && !pod.Deleting })
}

// jobMayHaveStarted reports whether a Job that is not being deleted has counted a Pod. That Pod may have run and been removed, or an
// interrupted withdrawal may have deleted it. Nothing tells the two apart, so the caller must assume that it has run.
//
// The observation must come from an uncached read, which precedes the deletions of the current reconcile.
func (o observation) jobMayHaveStarted() bool {
	return o.workload != nil && o.workload.Is(manifest.Job) && o.workload.Started && !o.workload.Deleting
}

// cancelWithdrawal keeps a run that has started after all. If its Pod is already being deleted, the run ends like any other run
// whose Pod is deleted.
func (p *planner) cancelWithdrawal(run protocol.Run) {
	p.canceledWithdrawals = append(p.canceledWithdrawals, run.Hook())
}

// storeCancellations returns a decision that does nothing but store the canceled withdrawals. They cannot wait for any action,
// because the Pod that shows the start may be gone a moment later.
func (p *planner) storeCancellations() Decision {
	release := p.Release.DeepCopy()
	for run := range protocol.Runs(release) {
		if slices.Contains(p.canceledWithdrawals, run.Hook()) {
			run.Stopping = ""
		}
	}
	return Decision{Status: release.Status}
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
	for _, pod := range observed.podsToStop() {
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
