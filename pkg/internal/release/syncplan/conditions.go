package syncplan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// condition is a condition without its type. The zero value means that the condition is absent.
type condition struct {
	status metav1.ConditionStatus
	cause
}

func conditionTrue(reason, message string) condition {
	return condition{metav1.ConditionTrue, cause{reason, message}}
}

func conditionFalse(reason, message string) condition {
	return condition{metav1.ConditionFalse, cause{reason, message}}
}

func conditionUnknown(reason, message string) condition {
	return condition{metav1.ConditionUnknown, cause{reason, message}}
}

func (c condition) isTrue() bool {
	return c.status == metav1.ConditionTrue
}

// withAdvice adds what to do next to a message. If the result would be too long for a status, it shortens the message, and not the advice.
func withAdvice(message, advice string) string {
	return text.TruncateTo(message, max(text.MaxMessage-len(advice)-len("; "), text.MaxMessage/4)) + "; " + advice
}

// setConditions derives the conditions from the rest of the status, and from what the Release is waiting for.
func (p *planner) setConditions() {
	applied, healthy := p.applied(), p.healthy()
	ready := p.ready(applied, healthy)
	p.status.ObservedGeneration = p.Release.Generation
	p.setCondition(core.ConditionReady, ready)
	p.setCondition(core.ConditionApplied, applied)
	p.setCondition(core.ConditionHealthy, healthy)
	p.setCondition(core.ConditionInSync, p.inSync(applied))
	p.setCondition(core.ConditionLifecycleSucceeded, p.lifecycleSucceeded())
	p.setCondition(core.ConditionStalled, p.stalled(ready))
}

func (p *planner) setCondition(conditionType string, condition condition) {
	if condition.status == "" {
		meta.RemoveStatusCondition(&p.status.Conditions, conditionType)
		return
	}
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: conditionType, Status: condition.status, Reason: condition.reason, Message: text.Truncate(condition.message),
		ObservedGeneration: p.Release.Generation, LastTransitionTime: *p.timestamp(),
	})
}

var failureReasons = map[core.SyncStage]string{
	core.StageDryRun:  core.ReasonDryRunFailed,
	core.StageGates:   core.ReasonHookFailed,
	core.StagePrepare: core.ReasonApplyFailed,
	core.StagePreSync: core.ReasonHookFailed,
	core.StageApply:   core.ReasonApplyFailed,
	core.StagePrune:   core.ReasonPruneFailed,
}

// applied is about the render that the spec and the sources ask for now, and not about an earlier render.
func (p *planner) applied() condition {
	if p.Release.DeletionTimestamp != nil {
		return conditionFalse(cmp.Or(p.waiting.reason, core.ReasonDeleting), p.waiting.message)
	}
	render, state := p.status.Render, stateOfNextSync(p.Release)
	switch state {
	case nextRendering:
		return conditionFalse(core.ReasonProgressing, "fetching and rendering")
	case nextFailed:
		return conditionFalse(render.Failure.Reason, render.Failure.Message)
	case nextHeld:
		isBlockedByGate := p.waiting.reason == core.ReasonHookFailed && !protocol.Reached(p.Release, core.StagePrepare)
		if isBlockedByGate || protocol.SyncAwaitsApproval(p.Release) && p.waiting.reason == core.ReasonWaitingForApproval {
			// A user has requested the current sync, and a newer render does not replace it by itself.
			return conditionFalse(p.waiting.reason, p.waiting.message)
		}
		return conditionFalse(render.HeldBy.Reason, render.HeldBy.Message)
	case nextDue:
		cause := cmp.Or(p.runningHooks(), p.ClusterProblem, "a newer request to sync is being rendered")
		return conditionFalse(core.ReasonWaitingForHook, fmt.Sprintf("sync %d is waiting because %s", render.Number, cause))
	}

	sync, isApplied := p.status.LastAttempted, protocol.Reached(p.Release, core.StagePostSync)
	switch {
	case p.Release.Spec.Suspend && !isApplied:
		return conditionFalse(core.ReasonSuspended, p.checkNotSuspended().Message)
	case p.unavailable() != "":
		return conditionFalse(core.ReasonRevisionLost, p.unavailable())
	case isApplied && state == nextRolledBack:
		return conditionFalse(core.ReasonRolledBack, fmt.Sprintf("sync %d rolled back to %s because %s", sync.Number, text.DescribeRevision(sync.Revision), sync.RollbackCause))
	case p.waiting.reason == core.ReasonApplyFailed:
		return conditionFalse(p.waiting.reason, p.waiting.message)
	case isApplied:
		return conditionTrue(core.ReasonSucceeded, fmt.Sprintf("sync %d has applied %s", sync.Number, text.DescribeRevision(sync.Revision)))
	case sync.Failure != nil:
		return conditionFalse(failureReasons[sync.Failure.Stage], sync.Failure.Message)
	case p.waiting.reason != "":
		return conditionFalse(p.waiting.reason, p.waiting.message)
	default:
		return conditionFalse(core.ReasonProgressing, fmt.Sprintf("sync %d is applying objects", sync.Number))
	}
}

func (p *planner) healthy() condition {
	sync, objects := p.status.LastAttempted, p.status.Objects
	switch {
	case p.Release.DeletionTimestamp != nil:
		return conditionUnknown(core.ReasonDeleting, "the Release is being deleted")
	case p.unavailable() != "" && sync != nil:
		return conditionUnknown(core.ReasonUnreachable, p.unavailable())
	case slices.ContainsFunc(objects.Problems, isDegraded) || slices.ContainsFunc(objects.Problems, isMissing):
		return conditionFalse(core.ReasonDegraded, describeProblems(objects.Problems))
	case len(objects.Problems) > 0:
		return conditionFalse(core.ReasonProgressing, describeProblems(objects.Problems))
	case sync != nil && sync.Stage == core.StageApply && (sync.Applied > 0 || objects.Healthy == 0):
		return conditionFalse(core.ReasonProgressing, "some objects have not been applied yet")
	case objects.Healthy == 0 && !protocol.Reached(p.Release, core.StagePrune):
		return conditionUnknown(core.ReasonNotApplied, "nothing has been applied")
	default:
		return conditionTrue(core.ReasonSucceeded, "every applied object is healthy")
	}
}

func (p *planner) inSync(applied condition) condition {
	objects := p.status.Objects
	switch render := p.status.Render; {
	case p.Release.DeletionTimestamp != nil:
		return conditionUnknown(core.ReasonDeleting, "the Release is being deleted")
	case render == nil || render.Failure != nil:
		return conditionUnknown(applied.reason, "there is no render to compare with")
	case !applied.isTrue():
		return conditionFalse(core.ReasonOutOfSync, "the latest render has not been fully applied")
	case slices.ContainsFunc(objects.Problems, isMissing):
		return conditionFalse(core.ReasonOutOfSync,
			withAdvice(text.WithDetail("objects are missing", objects.Drift.Failure), "to create them again, run: "+protocol.Command(p.Release, "sync")))
	case objects.Drift.Count > 0:
		return conditionFalse(core.ReasonDrifted, p.explainDrift())
	case objects.Drift.Failure != "":
		return conditionUnknown(core.ReasonUnreachable, objects.Drift.Failure)
	case objects.Orphaned > 0 && (p.waiting.reason == core.ReasonPruneFailed || p.waiting.reason == core.ReasonWaitingForApproval):
		return conditionFalse(p.waiting.reason, p.waiting.message)
	case objects.Orphaned > 0:
		message := fmt.Sprintf("objects that are no longer rendered have not been pruned: %d", objects.Orphaned)
		if len(p.leftForOthers) > 0 {
			message += "; " + text.List(p.leftForOthers)
		}
		return conditionFalse(core.ReasonOutOfSync, message)
	case len(p.differingSharedCRDs()) > 0:
		return conditionFalse(core.ReasonOutOfSync, withAdvice(text.List(p.differingSharedCRDs()),
			"give both Releases the same version of the chart, or set helm.skipCRDs in the Release that should not apply the CRDs"))
	default:
		return conditionTrue(core.ReasonSucceeded, "the cluster matches the render, and no object is left to prune")
	}
}

// mayStartHooks reports whether a hook may still start in this sync or deletion. While the executor has not answered, one may.
func (p *planner) mayStartHooks() bool {
	var phases []core.HookPhase
	if p.Release.DeletionTimestamp == nil {
		phases = []core.HookPhase{core.PhasePreSync, core.PhasePostSync}
	}
	open := p.status.HookPhase
	if open != nil {
		phases = append(phases, open.Phase)
	}
	if !protocol.HasHooks(p.Release, phases...) {
		return false
	}
	verdict := protocol.Verdict(p.Release)
	return verdict == nil || len(verdict.Pending) > 0 || open != nil && verdict.Phase != open.Phase
}

func (p *planner) lifecycleSucceeded() condition {
	summary := protocol.Summarize(p.Release)
	var result condition
	switch {
	case len(summary.All) == 0 && (!protocol.HasHooks(p.Release, protocol.Phases...) || p.status.LastAttempted == nil && p.status.Deletion == nil):
		return condition{}
	case len(summary.Running) == 0 && len(summary.Failed) > 0:
		result = conditionFalse(core.ReasonHookFailed, protocol.DescribeRuns(summary.Failed...))
	case len(summary.Running) > 0 || p.mayStartHooks():
		result = conditionUnknown(core.ReasonRunning, describeWait("hooks are running, or have not started yet", summary.Running))
	default:
		result = conditionTrue(core.ReasonAllSucceeded, "every hook succeeded or was skipped")
	}
	if runs := protocol.Unrecorded(p.Release); len(runs) > 0 && result.isTrue() {
		result.message += "; " + protocol.DescribeRuns(runs...)
	}
	if verdict := protocol.Verdict(p.Release); verdict != nil && verdict.Message != "" {
		result.message += "; " + verdict.Message
	}
	return result
}

// blockingRuns returns the runs that block the Release. A failed syncFailed hook is left out, because it blocks nothing once the sync goes on.
func (p *planner) blockingRuns() []protocol.Run {
	return filter(protocol.Summarize(p.Release).Blocking, func(run protocol.Run) bool { return run.Phase != core.PhaseSyncFailed })
}

func (p *planner) ready(applied, healthy condition) condition {
	running, blocking := protocol.Summarize(p.Release).Running, p.blockingRuns()
	switch {
	case !applied.isTrue():
		return applied
	case len(blocking) > 0:
		return conditionFalse(core.ReasonHookFailed, protocol.DescribeRuns(blocking...))
	case !healthy.isTrue():
		return conditionFalse(healthy.reason, healthy.message)
	case len(running) > 0 || p.mayStartHooks() || !protocol.Reached(p.Release, core.StageDone):
		return conditionFalse(core.ReasonWaitingForHook, describeWait("waiting for hooks", running))
	default:
		return conditionTrue(core.ReasonSucceeded, "applied and healthy, with no hook left to run")
	}
}

// stalled is present while only a user can make the Release Ready. It makes tools that use kstatus report a failure instead of progress.
func (p *planner) stalled(ready condition) condition {
	var advice string
	switch ready.reason {
	case core.ReasonRenderFailed, core.ReasonRevisionLost, core.ReasonRevisionNotStored, core.ReasonPinNotFound,
		core.ReasonDependencyCycle, core.ReasonDependencyTimeout:
		return conditionTrue(ready.reason, ready.message)
	case core.ReasonRolledBack:
		advice = "push a fix, or try the same render again with: " + protocol.Command(p.Release, "sync")
	case core.ReasonHookFailed:
		advice = "edit the hook, retry it or skip it"
		if runs := p.blockingRuns(); len(runs) > 0 {
			advice = adviceForFailedRun(p.Release, runs[0])
		}
	case core.ReasonDryRunFailed, core.ReasonApplyFailed, core.ReasonPruneFailed:
		if p.isOutOfRetries() {
			advice = "no retries are left; to try again, run: " + protocol.Command(p.Release, "sync")
		}
	}
	if advice == "" {
		return condition{}
	}
	return conditionTrue(ready.reason, withAdvice(ready.message, advice))
}

func adviceForFailedRun(release *core.Release, run protocol.Run) string {
	rerun, command := protocol.RerunOf(release, run), protocol.RerunCommand(release, run)
	switch name, _ := protocol.PolicyOf(run.Name); {
	case run.IsApproval() && (run.TemplateDigest != "" || rerun == protocol.RerunBySync):
		return "to ask for approval again, run: " + command
	case run.Source == core.HookFromPolicy:
		return fmt.Sprintf("ask the owners of ReleasePolicy %q to fix or skip the hook, or retry it with: %s", name, command)
	case rerun == protocol.RerunBySync:
		return "a ReleasePolicy selects the Release, so the hook runs only during a sync; skip it, or start a sync with: " + command
	case rerun == protocol.RerunByRetry:
		return "if the hook is wrong, edit it first; then retry it with: " + command
	default:
		return "if the hook is wrong, edit it to run it again; otherwise skip it, or retry it with: " + command
	}
}
