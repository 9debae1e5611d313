package hook

import (
	"fmt"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// This file handles the awaited hooks: Argo CD's hooks that are neither a Job nor a Pod. Such a hook succeeds when its object is
// healthy, and fails when its object is degraded. The object cannot be held, so the run starts when the object is created. No
// watch covers the object, so it is polled.

// maxPollInterval is the longest delay between two reads of an awaited object.
const maxPollInterval = 5 * time.Second

// isAwaited reports whether the hook's result is the health of its object. With Argo CD compatibility, that includes Helm's hooks.
// A PVC is never awaited, because it may be bound only when a later Pod mounts it, and that Pod waits for the PVC anyway.
func (h *Hook) isAwaited() bool {
	return h.rendered != nil && (!h.rendered.Serial || h.rendered.AwaitsHealth) && !h.rendered.IsJobOrPod() && !h.rendered.Is(manifest.PVC)
}

func (w *Workload) isRunningWorkflow() bool {
	return w.Is(manifest.Workflow) && w.Health == core.ObjectProgressing
}

func (p *planner) readHealth(run protocol.Run) (Outcome, bool) {
	read := actionOn(Read, run)
	read.AssessHealth = true
	return p.requestAction(read)
}

func (p *planner) schedulePoll(run protocol.Run) {
	p.scheduleRequeue(p.Now.Add(min(max(p.Now.Sub(run.StartedAt.Time)/10, retryInterval), maxPollInterval)))
}

// reconcileAwaitedRun takes the next step of an unfinished run whose object has been created.
func (p *planner) reconcileAwaitedRun(run protocol.Run) {
	// A Deployment with a wrong image must not delay the sync that fixes it. A custom resource may be doing work that must not
	// overlap with the next sync, such as a migration, so it is awaited like a Job that has started.
	if run.Stopping == "" && !run.Workload().IsCustom() && !protocol.IsDeletionPhase(run.Phase) && protocol.Superseded(p.Release) {
		p.retire(run)
		return
	}
	outcome, done := p.readHealth(run)
	if !done {
		return
	}
	live := observeRun(run, outcome.Found).workload
	if run.Stopping == "" {
		if outcome.Error == "" {
			p.assess(run, live)
		} else {
			run.Message = fmt.Sprintf("cannot read %s: %s", run.Workload(), outcome.Error)
			p.schedulePoll(run)
		}
		if run.Finished() || !p.hasTimedOut(run) {
			return
		}
		run.Stopping, run.Message = core.StopTimeout, timeoutMessage(run)
	}
	// If the read has failed, it is not known whether the Workflow is still running. The read is tried again.
	if run.Workload().Is(manifest.Workflow) && outcome.Error != "" && !outcome.Permanent {
		return
	}
	p.stopAwaitedRun(run, live)
}

// assess finishes a run if the health of its object is a result. Otherwise it reports the wait in the run's message.
func (p *planner) assess(run protocol.Run, live *Workload) {
	var reason string
	switch {
	case live == nil:
		p.finish(run, core.HookFailed, deletedMessage(run.Workload().String()))
		return
	case live.Health == core.ObjectDegraded:
		p.finish(run, core.HookFailed, text.WithDetail(live.String()+" is degraded", live.Message))
		return
	case live.Health != "":
		reason = live.Message
	case live.LacksStatus && p.Now.Sub(run.StartedAt.Time) < protocol.StatusGracePeriod:
		reason = protocol.NoStatusYet
	default:
		p.finish(run, core.HookSucceeded, "")
		return
	}
	run.Message = text.WithDetail(fmt.Sprintf("waiting for %s to become healthy", live.Ref), reason)
	p.schedulePoll(run)
}

// stopAwaitedRun ends a run that has timed out or is skipped. A running Workflow is deleted first, which terminates its Pods. An
// object of any other kind stays, because it may contain data, or the application may need it.
func (p *planner) stopAwaitedRun(run protocol.Run, live *Workload) {
	if live != nil && live.Health == "" && !live.LacksStatus && !live.Deleting {
		// The object has succeeded in the meantime. Any other result could lead to a retry that repeats its work.
		p.finish(run, core.HookSucceeded, "")
		return
	}
	if live == nil || !live.isRunningWorkflow() {
		p.finishOrWithdraw(run, "", "")
		return
	}
	p.schedulePoll(run)
	if live.Deleting {
		return
	}
	if outcome, _ := p.delete(live, core.CauseHookStopped); outcome.Permanent {
		run.Message = fmt.Sprintf("cannot stop %s: %s; stop or delete it yourself", live.Ref, outcome.Error)
	}
}

// recoverCreatedObject is called before a run without a UID is given up. An earlier reconcile may have created the run's custom
// resource, and then failed to store its UID. The function returns false if there is no such object.
func (p *planner) recoverCreatedObject(run protocol.Run) bool {
	hook := p.defined[run.Hook()]
	if hook == nil || !hook.isAwaited() || !run.Workload().IsCustom() {
		return false
	}
	desired, err := p.scope.Build(*hook, run.Attempt)
	if err != nil {
		return false
	}
	switch outcome, done := p.readHealth(run); {
	case !done || outcome.Error != "":
		return !outcome.Permanent
	case len(outcome.Found) == 0 || !isAdoptable(outcome.Found[0], desired):
		return false
	default:
		run.ResourceUID = outcome.Found[0].UID
		p.reconcileAwaitedRun(run)
		return true
	}
}
