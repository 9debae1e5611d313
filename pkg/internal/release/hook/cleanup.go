package hook

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// finalizeRun completes the HookRun of a finished run, and cleans up the workload. Then it removes the run's entry
// if the entry is obsolete.
func (p *planner) finalizeRun(run protocol.Run) {
	if run.RecordFailure != "" && !p.completeRecord(run) || p.cleanupIsDue(run) && !p.cleanUp(run) {
		return
	}
	// RecordFailure is cleared only after the cleanup, because the syncer does not finish deleting a Release while
	// the field is set.
	run.RecordFailure = ""
	if p.isObsolete(run) {
		p.retire(run)
	}
}

// cleanUp deletes a run's workload. It returns true when the workload is deleted or the deletion has failed permanently.
func (p *planner) cleanUp(run protocol.Run) bool {
	workload := observeRun(run, p.Workloads).workload
	if workload == nil {
		// Only Jobs and Pods are watched, and deletion.Decide needs the annotations of the live object.
		read := actionOn(Read, run)
		read.Detail = "cleanup"
		outcome, done := p.requestAction(read)
		if outcome.Permanent {
			run.CleanupRefusal = text.Truncate(outcome.Error)
			return true
		}
		if !done || outcome.Error != "" {
			return false
		}
		workload = observeRun(run, outcome.Found).workload
	}
	outcome, done := Outcome{}, true
	if workload != nil && !workload.Deleting {
		outcome, done = p.delete(workload, core.CauseHookCleanedUp)
	}
	switch {
	case outcome.Permanent:
		run.CleanupRefusal = text.Truncate(outcome.Error)
	case done && outcome.Error == "":
		run.CleanedUpAt = p.now()
	default:
		return false
	}
	return true
}

// isObsolete reports whether the entry of a finished run can be removed from the status.
func (p *planner) isObsolete(run protocol.Run) bool {
	switch {
	case run.Sync != p.sync.Number:
		return true
	case p.defined[run.Hook()] == nil:
		return run.Source != core.HookFromChart
	default:
		// The entry of a successful run is kept when the "if" expression becomes false. Otherwise, removing a label and adding it
		// back would run the hook again.
		return p.disabled.Has(run.Hook()) && run.Failed()
	}
}

func (p *planner) cleanupIsDue(run protocol.Run) bool {
	outcome := core.HookFailed
	if run.State == core.HookSucceeded {
		outcome = core.HookSucceeded
	}
	if run.ResourceUID == "" || run.CleanedUpAt != nil || run.CleanupRefusal != "" || !slices.Contains(run.CleanupAfter, outcome) {
		return false
	}
	// An object that is not a Job or a Pod, such as a ServiceAccount, is kept while the other hooks of its phase
	// may still need it.
	return run.Workload().IsJobOrPod() || run.Sync != p.sync.Number || !p.isOpen(run.Phase) || p.resultOfRuns(run.Phase) == core.ResultPassed
}

// collectGarbage handles the workloads that no run needs anymore. It deletes or stops them, or sets their
// ttlSecondsAfterFinished.
func (p *planner) collectGarbage() {
	excess := p.beyondRetention()
	for _, workload := range p.Workloads {
		if workload.JobUID != "" || workload.Deleting || p.isInUse(workload) {
			continue
		}
		switch {
		case workload.Held:
			// The workload was created by a reconcile that then failed to store its UID.
			p.delete(workload, core.CauseHookStopped)
		case workload.Result == "":
			// The run has failed. Unless its Job is stopped, the Job waits forever for a gated Pod that must not start.
			if run, found := p.entries[workload.Hook]; found && run.ResourceUID == workload.UID && workload.GatesPods && !workload.Stopped {
				p.requestAction(actionOn(Stop, run))
			}
		// A PVC cannot be deleted while a workload mounts it, even if the workload has finished.
		case (excess.Has(workload.UID) || p.mountsTerminatingPVC(workload)) &&
			p.mayDelete(workload, workload.Annotations, core.CauseHookCleanedUp).Permission == deletion.Allowed:
			p.delete(workload, core.CauseHookCleanedUp)
		case workload.DeferredTTL != nil:
			setTTL := workload.action(SetTTL)
			setTTL.TTL = *workload.DeferredTTL
			p.requestAction(setTTL)
		}
	}
}

// beyondRetention returns the finished workloads that exceed retentionPolicy.keepHookWorkloads. The newest
// workloads of each hook are kept. The setting does not apply to the workloads in the namespace of a policy's runAs.
func (p *planner) beyondRetention() sets.Set[types.UID] {
	keep := p.Release.Spec.RetentionPolicy.KeepHookWorkloads
	if keep == nil {
		return nil
	}
	finished := slices.DeleteFunc(slices.Clone(p.Workloads), func(workload *Workload) bool {
		return workload.JobUID != "" || workload.Deleting || workload.Result == "" || workload.RunAs != core.RunAs{}
	})
	slices.SortFunc(finished, compareAge)
	excess, newer := sets.New[types.UID](), map[core.HookReference]int32{}
	for _, workload := range slices.Backward(finished) {
		if newer[workload.Hook]++; newer[workload.Hook] > *keep {
			excess.Insert(workload.UID)
		}
	}
	return excess
}

// isInUse reports whether a run still has to read a workload's result or its logs.
func (p *planner) isInUse(workload *Workload) bool {
	run, found := p.entries[workload.Hook]
	return found && (!run.Finished() || run.RecordFailure != "") &&
		(run.ResourceUID == workload.UID || run.ResourceUID == "" && run.Workload() == workload.Ref)
}

func (p *planner) mountsTerminatingPVC(workload *Workload) bool {
	return slices.ContainsFunc(workload.PVCs, func(pvc string) bool {
		return p.TerminatingPVCs.Has(types.NamespacedName{Namespace: workload.Namespace, Name: pvc})
	})
}
