package hook

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// startGracePeriod is how long a run may take to start before the executor reads Events to find the reason.
	startGracePeriod = 2 * time.Second
	// maxRequeueInterval is the longest delay between two reconciles of a run that is stuck.
	maxRequeueInterval = 30 * time.Second
)

// observation is the observed state of a run's workload and Pods. For a Pod hook, the Pod is both the workload and
// an item of pods.
type observation struct {
	workload *Workload
	// gated contains the Job's Pods that still have the scheduling gate. pods contains all other Pods.
	pods, gated []*Workload
}

func observeRun(run protocol.Run, workloads []*Workload) observation {
	var observed observation
	for _, workload := range workloads {
		// Whoever controls the target cluster could make up a finished workload with the UID of one that runs elsewhere.
		if workload.RunAs != run.Account() {
			continue
		}
		if workload.UID == run.ResourceUID {
			observed.workload = workload
		}
		if workload.JobUID == run.ResourceUID && workload.Held {
			observed.gated = append(observed.gated, workload)
		} else if workload.Is(manifest.Pod) && (workload.UID == run.ResourceUID || workload.JobUID == run.ResourceUID) {
			observed.pods = append(observed.pods, workload)
		}
	}
	slices.SortFunc(observed.pods, func(a, b *Workload) int { return cmp.Compare(a.Name, b.Name) })
	return observed
}

// pod returns the Pod with this UID, or nil.
func (o observation) pod(uid types.UID) *Workload {
	for _, pod := range slices.Concat(o.pods, o.gated) {
		if pod.UID == uid {
			return pod
		}
	}
	return nil
}

func (o observation) started() bool {
	return o.workload != nil && o.workload.Started || slices.ContainsFunc(o.pods, func(pod *Workload) bool { return pod.Started })
}

func (o observation) livePods() []*Workload {
	return slices.DeleteFunc(slices.Clone(o.pods), func(pod *Workload) bool { return pod.Result != "" })
}

// podsToStop returns the live Pods that are not being deleted yet.
func (o observation) podsToStop() []*Workload {
	return slices.DeleteFunc(o.livePods(), func(pod *Workload) bool { return pod.Deleting })
}

func firstMessage(workloads []*Workload) string {
	for _, workload := range workloads {
		if workload.Message != "" {
			return workload.Message
		}
	}
	return ""
}

// reconcileRun takes the next step of an unfinished run.
func (p *planner) reconcileRun(run protocol.Run) {
	if run.IsApproval() {
		p.reconcileApproval(run)
		return
	}
	if run.ResourceUID == "" {
		p.reconcileUncreatedRun(run)
		return
	}
	if !run.Workload().IsJobOrPod() {
		p.reconcileAwaitedRun(run)
		return
	}
	observed := observeRun(run, p.Workloads)
	isWithdrawing := run.Stopping == core.StopWithdrawal
	if isWithdrawing && observed.provesStart() {
		p.cancelWithdrawal(run)
		return
	}
	withdraw := run.Stopping == "" && observed.mayBeWithdrawn() && p.shouldWithdraw(run)
	// The cache may be stale. Confirm with an uncached read before concluding that the workload does not exist or has not started.
	// A stored withdrawal is confirmed again until it ends, because the containers may have started in the meantime.
	if observed.workload == nil || withdraw || isWithdrawing {
		var read bool
		if observed, read = p.read(run); !read {
			return
		}
	}
	switch {
	case isWithdrawing && (observed.provesStart() || observed.jobMayHaveStarted()):
		p.cancelWithdrawal(run)
	case observed.workload == nil && len(observed.livePods()) == 0:
		p.finishOrWithdraw(run, core.HookFailed, deletedMessage(run.Workload().String()))
	case observed.workload != nil && observed.workload.Result != "":
		p.finishWithResult(run, observed)
	case isWithdrawing || withdraw && observed.mayBeWithdrawn():
		p.withdraw(run, observed)
	case run.Stopping != "":
		p.stop(run, observed)
	case p.hasTimedOut(run):
		run.Stopping, run.Message = core.StopTimeout, timeoutMessage(run)
		p.stop(run, observed)
	case observed.workload == nil:
		run.Message = fmt.Sprintf("%s was deleted; waiting for its Pods to terminate", run.Workload())
	case observed.workload.Held:
		p.start(run)
	default:
		if !p.reconcileSinglePod(run, observed) {
			p.explainDelay(run, observed)
		}
	}
}

// reconcileUncreatedRun takes the next step of a run that has no workload UID yet, which means that no Job or Pod
// has been started for it.
func (p *planner) reconcileUncreatedRun(run protocol.Run) {
	if (run.Stopping != "" || p.shouldWithdraw(run)) && p.recoverCreatedObject(run) {
		return
	}
	switch {
	case run.Stopping != "":
		p.finishOrWithdraw(run, "", "")
	case p.shouldWithdraw(run):
		p.retire(run)
	case p.Unavailable != "":
		run.Message = p.Unavailable
	case p.mayStart(p.enabledHook(run.Hook())):
		actionsBefore := len(p.actions)
		p.create(p.enabledHook(run.Hook()), run)
		// Check the timeout only after an attempt to create the workload, so that a run which waited for a paused
		// Release gets that attempt.
		if !run.Finished() && run.ResourceUID == "" && len(p.actions) == actionsBefore && p.hasTimedOut(run) {
			p.finish(run, core.HookTimedOut, timeoutMessage(run))
		}
	}
}

// hasTimedOut reports whether the run has exceeded its timeout, and otherwise schedules a requeue for the deadline. The deadline
// includes one extra second, because the stored start time is truncated to seconds and a run must not time out early.
func (p *planner) hasTimedOut(run protocol.Run) bool {
	if run.Timeout == nil {
		return false
	}
	deadline := run.StartedAt.Add(run.Timeout.Duration + time.Second)
	if p.Now.Before(deadline) {
		p.scheduleRequeue(deadline)
		return false
	}
	return true
}

func timeoutMessage(run protocol.Run) string {
	return text.WithDetail(fmt.Sprintf("the hook did not finish within its timeout of %s", run.Timeout.Duration), run.Message)
}

func deletedMessage(workload string) string {
	return workload + " was deleted before convoy read its result; the hook may have run, so check its effects before you retry it"
}

// read requests an uncached read of a run's workload and Pods. It returns false if the read has not been done yet, or has failed.
func (p *planner) read(run protocol.Run) (observation, bool) {
	outcome, done := p.requestAction(actionOn(Read, run))
	if outcome.Error != "" {
		if run.Stopping == "" {
			run.Message = fmt.Sprintf("cannot read %s: %s", run.Workload(), outcome.Error)
		}
		p.scheduleRequeue(p.Now.Add(retryInterval))
		return observation{}, false
	}
	if observeRun(run, p.Workloads).workload == nil {
		// The watch may never report this workload, so poll it.
		p.scheduleRequeue(p.Now.Add(retryInterval))
	}
	return observeRun(run, outcome.Found), done
}

func (p *planner) start(run protocol.Run) {
	outcome, _ := p.requestAction(actionOn(Start, run))
	if outcome.Error == "" {
		return
	}
	if outcome.Permanent {
		// An earlier request may have started the workload although its response was lost.
		observed, read := p.read(run)
		if !read || observed.workload == nil || !observed.workload.Held {
			return
		}
	}
	p.handleActionError(run, "start", run.Workload(), outcome)
}

// stop terminates a run's Pods after a timeout or a skip. It first writes the HookRun, because the logs are deleted with the Pods.
func (p *planner) stop(run protocol.Run, observed observation) {
	workload := observed.workload
	var toDelete []*Workload
	var shortenDeadline bool
	switch {
	case workload == nil:
		toDelete = observed.podsToStop()
	case workload.Deleting || workload.Stopped:
	case workload.Is(manifest.Job) && !workload.Suspended:
		shortenDeadline = true
	default:
		toDelete = []*Workload{workload}
	}
	if shortenDeadline || len(toDelete) > 0 {
		// Stopping must not be delayed, so it continues even if this write fails. The final HookRun is retried
		// until it is stored.
		provisional := run.DeepCopy()
		provisional.State = stoppedStates[run.Stopping]
		p.record(protocol.Run{Phase: run.Phase, LifecycleHookStatus: provisional})
	}
	if shortenDeadline {
		outcome, _ := p.requestAction(actionOn(Stop, run))
		p.reportRejectedStop(run, outcome)
	}
	for _, running := range toDelete {
		outcome, _ := p.delete(running, core.CauseHookStopped)
		p.reportRejectedStop(run, outcome)
	}
}

// reportRejectedStop sets the run's message if an action that should have stopped the run has failed permanently.
func (p *planner) reportRejectedStop(run protocol.Run, outcome Outcome) {
	if outcome.Permanent {
		run.Message = fmt.Sprintf("cannot stop %s: %s", run.Workload(), outcome.Error)
		p.scheduleRequeue(p.Now.Add(maxRequeueInterval))
	}
}

var stoppedStates = map[core.StopReason]core.HookState{core.StopTimeout: core.HookTimedOut, core.StopSkip: core.HookSkipped}

func (p *planner) finishWithResult(run protocol.Run, observed observation) {
	workload := observed.workload
	switch {
	case workload.Result == core.HookFailed:
		p.finishOrWithdraw(run, core.HookFailed, cmp.Or(firstMessage(observed.pods), workload.Message))
	case workload.Deleting:
		// A container that receives SIGTERM may exit with code 0 without having finished its work.
		p.finishOrWithdraw(run, core.HookFailed, deletedMessage(run.Workload().String()))
	case run.PodUID != "":
		p.finishSinglePodJob(run, observed)
	default:
		// If the run was being stopped, the workload succeeded before the stop took effect.
		p.finish(run, core.HookSucceeded, "")
	}
}

// finishOrWithdraw ends a run that has no running Pods. If the run was being stopped, the reason for the stop decides the result.
// Otherwise the run gets the given state and message.
func (p *planner) finishOrWithdraw(run protocol.Run, state core.HookState, message string) {
	switch run.Stopping {
	case "":
		p.finish(run, state, message)
	case core.StopWithdrawal:
		p.retire(run)
	default:
		p.finish(run, stoppedStates[run.Stopping], run.Message)
	}
}

func (p *planner) finish(run protocol.Run, state core.HookState, message string) {
	run.State, run.Message, run.Stopping = state, text.Truncate(message), ""
	if run.CompletedAt == nil {
		run.CompletedAt = p.now()
	}
	p.copyHookSettings(run)
	p.completeRecord(run)
}

// explainDelay sets the message of a started run to the reason why it is not making progress, if there is such a reason.
func (p *planner) explainDelay(run protocol.Run, observed observation) {
	live := observed.livePods()
	run.Message = cmp.Or(observed.workload.Message, firstMessage(live))
	if run.Message != "" || slices.ContainsFunc(live, func(pod *Workload) bool { return pod.Started }) {
		return
	}
	// Some reasons, such as an exceeded quota or a missing volume, appear only in Events. Events are not watched,
	// so poll them with a backoff.
	age := p.Now.Sub(run.StartedAt.Time)
	p.scheduleRequeue(p.Now.Add(min(max(age/4, startGracePeriod), maxRequeueInterval)))
	if age > startGracePeriod {
		outcome, _ := p.requestAction(actionOn(Explain, run))
		run.Message = outcome.Explanation
	}
}
