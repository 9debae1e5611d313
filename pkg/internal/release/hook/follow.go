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
	// patience is how long a run may take to start before its Events are read for the reason.
	patience = 2 * time.Second
	// slowestLook spaces those reads for a run that has been stuck for long.
	slowestLook = 30 * time.Second
)

// sighting is a run's workload and Pods. A Pod hook's Pod is both.
type sighting struct {
	workload *Workload
	// gated are those of a Job's Pods that have the scheduling gate, and pods are the others.
	pods, gated []*Workload
}

func sight(run protocol.Run, workloads []*Workload) sighting {
	var seen sighting
	for _, workload := range workloads {
		if workload.UID == run.ResourceUID {
			seen.workload = workload
		}
		if workload.JobUID == run.ResourceUID && workload.Held {
			seen.gated = append(seen.gated, workload)
		} else if workload.Is(manifest.Pod) && (workload.UID == run.ResourceUID || workload.JobUID == run.ResourceUID) {
			seen.pods = append(seen.pods, workload)
		}
	}
	slices.SortFunc(seen.pods, func(a, b *Workload) int { return cmp.Compare(a.Name, b.Name) })
	return seen
}

// pod returns the Pod with this UID, or nil.
func (s sighting) pod(uid types.UID) *Workload {
	for _, pod := range slices.Concat(s.pods, s.gated) {
		if pod.UID == uid {
			return pod
		}
	}
	return nil
}

func (s sighting) started() bool {
	return s.workload != nil && s.workload.Started || slices.ContainsFunc(s.pods, func(pod *Workload) bool { return pod.Started })
}

func (s sighting) livePods() []*Workload {
	return slices.DeleteFunc(slices.Clone(s.pods), func(pod *Workload) bool { return pod.Result != "" })
}

func firstMessage(workloads []*Workload) string {
	for _, workload := range workloads {
		if workload.Message != "" {
			return workload.Message
		}
	}
	return ""
}

// follow moves an unfinished run on.
func (p *planner) follow(run protocol.Run) {
	if run.ResourceUID == "" {
		p.followUncreated(run)
		return
	}
	seen := sight(run, p.Workloads)
	// A withdrawal is decided anew until it has been carried out: the containers may have started during a crash.
	if run.Stopping == core.StopWithdrawal && seen.workload != nil && !seen.workload.Deleting {
		var read bool
		if seen, read = p.read(run); !read {
			return
		}
		if seen.workload != nil && !seen.workload.Deleting && seen.started() {
			run.Stopping = ""
		}
	}
	unwanted := run.Stopping == "" && p.isUnwanted(run)
	// A cache is believed about what is there, never about what is absent or has yet to happen.
	if seen.workload == nil || unwanted && !seen.started() {
		var read bool
		if seen, read = p.read(run); !read {
			return
		}
	}
	switch {
	case seen.workload == nil && len(seen.livePods()) == 0:
		p.end(run, core.HookFailed, fmt.Sprintf("its %s vanished before its result was read", run.Kind))
	case seen.workload != nil && seen.workload.Result != "":
		p.endWithResult(run, seen)
	case run.Stopping != "":
		p.stop(run, seen)
	case unwanted && !seen.started():
		run.Stopping = core.StopWithdrawal
		p.stop(run, seen)
	case p.isOverdue(run):
		run.Stopping, run.Message = core.StopTimeout, timeoutMessage(run)
		p.stop(run, seen)
	case seen.workload == nil:
		run.Message = "its Job has been deleted, and its Pods have yet to end"
	case seen.workload.Held:
		p.start(run)
	default:
		if !p.followOnePod(run, seen) {
			p.explain(run, seen)
		}
	}
}

// followUncreated moves on a run of which nothing has run.
func (p *planner) followUncreated(run protocol.Run) {
	switch {
	case run.Stopping != "":
		p.end(run, "", "")
	case p.isUnwanted(run):
		p.retire(run)
	case p.Unavailable != "":
		run.Message = p.Unavailable
	case p.mayStart(run.Hook()):
		asked := len(p.actions)
		p.create(p.wanted(run.Hook()), run)
		// A run that was held up by a pause gets its try before its timeout is looked at.
		if !run.Finished() && run.ResourceUID == "" && len(p.actions) == asked && p.isOverdue(run) {
			p.finish(run, core.HookTimedOut, timeoutMessage(run))
		}
	}
}

// isUnwanted is true of a run that is withdrawn unless its containers have started.
func (p *planner) isUnwanted(run protocol.Run) bool {
	if !protocol.OfDeletion(run.Phase) && protocol.Superseded(p.Release) {
		return true
	}
	if p.Unavailable != "" {
		return false
	}
	hook := p.wanted(run.Hook())
	return hook == nil || p.isEdited(hook, run)
}

// isOverdue errs on the late side, as the stored start is cut to the second.
func (p *planner) isOverdue(run protocol.Run) bool {
	if run.Timeout == nil {
		return false
	}
	deadline := run.StartedAt.Add(run.Timeout.Duration + time.Second)
	if p.Now.Before(deadline) {
		p.lookAt(deadline)
		return false
	}
	return true
}

func timeoutMessage(run protocol.Run) string {
	return text.Explain(fmt.Sprintf("it did not end within %s", run.Timeout.Duration), run.Message)
}

func (p *planner) read(run protocol.Run) (sighting, bool) {
	outcome, done := p.try(on(Read, run))
	if outcome.Problem != "" {
		if run.Stopping == "" {
			run.Message = fmt.Sprintf("its %s cannot be read: %s", run.Kind, outcome.Problem)
		}
		p.lookAt(p.Now.Add(retryPause))
		return sighting{}, false
	}
	if sight(run, p.Workloads).workload == nil {
		// The watch may not see this workload at all.
		p.lookAt(p.Now.Add(retryPause))
	}
	return sight(run, outcome.Found), done
}

func (p *planner) start(run protocol.Run) {
	outcome, _ := p.try(on(Start, run))
	if outcome.Problem == "" {
		return
	}
	if outcome.Refused {
		// An earlier try may have worked, and its answer been lost.
		seen, read := p.read(run)
		if !read || seen.workload == nil || !seen.workload.Held {
			return
		}
	}
	p.setBack(run, "cannot be started", outcome)
}

// stop ends a run's Pods. It takes their logs first, as those go with them.
func (p *planner) stop(run protocol.Run, seen sighting) {
	workload := seen.workload
	var toDelete []*Workload
	var cutsDeadline bool
	switch {
	case workload == nil:
		toDelete = slices.DeleteFunc(seen.livePods(), func(pod *Workload) bool { return pod.Deleting })
	case workload.Deleting || workload.Stopped:
	case workload.Is(manifest.Job) && !workload.Suspended && run.Stopping != core.StopWithdrawal:
		cutsDeadline = true
	default:
		toDelete = []*Workload{workload}
	}
	if state, recorded := stoppedStates[run.Stopping]; recorded && (cutsDeadline || len(toDelete) > 0) {
		// A stop cannot wait, so this goes on whatever comes of the record. The final record is tried until it is stored.
		ahead := run.DeepCopy()
		ahead.State = state
		p.record(protocol.Run{Phase: run.Phase, LifecycleHookStatus: ahead})
	}
	noteRefusal := func(outcome Outcome, _ bool) {
		if outcome.Refused {
			run.Message = fmt.Sprintf("its %s cannot be stopped: %s", run.Kind, outcome.Problem)
			p.lookAt(p.Now.Add(slowestLook))
		}
	}
	if cutsDeadline {
		noteRefusal(p.try(on(Stop, run)))
	}
	for _, running := range toDelete {
		noteRefusal(p.delete(running, core.CauseHookStopped))
	}
}

var stoppedStates = map[core.StopReason]core.HookState{core.StopTimeout: core.HookTimedOut, core.StopSkip: core.HookSkipped}

func (p *planner) endWithResult(run protocol.Run, seen sighting) {
	workload := seen.workload
	switch {
	case workload.Result == core.HookFailed:
		p.end(run, core.HookFailed, cmp.Or(firstMessage(seen.pods), workload.Message))
	case workload.Deleting && workload.Is(manifest.Pod):
		// A container may exit 0 when it is told to stop, with its work half done.
		p.end(run, core.HookFailed, "its Pod was deleted before its result was read")
	default:
		// If it was to be stopped, the stop came too late.
		p.finish(run, core.HookSucceeded, "")
	}
}

// end finishes a run whose Pods have ended: as it was stopped, if it was, and else as given.
func (p *planner) end(run protocol.Run, state core.HookState, message string) {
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
	run.State, run.Message, run.Stopping = state, text.Clip(message), ""
	if run.CompletedAt == nil {
		run.CompletedAt = p.now()
	}
	p.refresh(run)
	p.completeRecord(run)
}

// explain says what holds up a run that is in the cluster's hands.
func (p *planner) explain(run protocol.Run, seen sighting) {
	live := seen.livePods()
	run.Message = cmp.Or(seen.workload.Message, firstMessage(live))
	if run.Message != "" || slices.ContainsFunc(live, func(pod *Workload) bool { return pod.Started }) {
		return
	}
	// Some reasons, such as a quota or a missing volume, are only in Events, which are not watched.
	age := p.Now.Sub(run.StartedAt.Time)
	p.lookAt(p.Now.Add(min(max(age/4, patience), slowestLook)))
	if age > patience {
		outcome, _ := p.try(on(Explain, run))
		run.Message = outcome.Explanation
	}
}
