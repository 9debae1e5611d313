package syncer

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

// finding is a condition without its type. The zero value is no condition.
type finding struct {
	status metav1.ConditionStatus
	cause
}

func holds(reason, message string) finding {
	return finding{metav1.ConditionTrue, cause{reason, message}}
}

func fails(reason, message string) finding {
	return finding{metav1.ConditionFalse, cause{reason, message}}
}

func unknown(reason, message string) finding {
	return finding{metav1.ConditionUnknown, cause{reason, message}}
}

func (f finding) holds() bool {
	return f.status == metav1.ConditionTrue
}

// conclude derives the conditions from the rest of the status.
func (s *state) conclude() {
	applied, healthy := s.applied(), s.healthy()
	ready := s.ready(applied, healthy)
	s.release.Status.ObservedGeneration = s.release.Generation
	s.set(core.ConditionReady, ready)
	s.set(core.ConditionApplied, applied)
	s.set(core.ConditionHealthy, healthy)
	s.set(core.ConditionInSync, s.inSync(applied))
	s.set(core.ConditionLifecycleSucceeded, s.lifecycleSucceeded())
	s.set(core.ConditionStalled, s.stalled(ready))
}

func (s *state) set(conditionType string, found finding) {
	conditions := &s.release.Status.Conditions
	if found.status == "" {
		meta.RemoveStatusCondition(conditions, conditionType)
		return
	}
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: conditionType, Status: found.status, Reason: found.reason, Message: text.Clip(found.message),
		ObservedGeneration: s.release.Generation, LastTransitionTime: *s.stamp(),
	})
}

var failureReasons = map[core.SyncStage]string{
	core.StageDryRun:  core.ReasonDryRunFailed,
	core.StagePrepare: core.ReasonApplyFailed,
	core.StagePreSync: core.ReasonHookFailed,
	core.StageApply:   core.ReasonApplyFailed,
	core.StagePrune:   core.ReasonPruneFailed,
}

// applied is about what the spec and the source ask for now, not about an earlier render.
func (s *state) applied() finding {
	release, render, sync := s.release, s.release.Status.Render, s.release.Status.LastAttempted
	isNext := render != nil && render.Number > protocol.CurrentSync(release).Number
	switch {
	case release.DeletionTimestamp != nil:
		return fails(cmp.Or(s.waiting.reason, core.ReasonDeleting), s.waiting.message)
	case render == nil || render.ObservedGeneration != release.Generation:
		return fails(core.ReasonProgressing, "fetching and rendering")
	case render.Failure != nil:
		return fails(render.Failure.Reason, render.Failure.Message)
	case release.Spec.Suspend && (isNext || !protocol.Reached(release, core.StagePostSync)):
		return fails(core.ReasonSuspended, "the Release is suspended")
	case protocol.NextSyncDue(release):
		return fails(core.ReasonWaitingForHook, fmt.Sprintf("sync %d waits, as %s", render.Number, s.stillRunning()))
	case isNext:
		return fails(core.ReasonWaitingForSync, fmt.Sprintf("%s is rendered, and waits for a request to sync", text.DescribeRevision(render.Revision)))
	case s.unavailable != "":
		return fails(core.ReasonRevisionLost, s.unavailable)
	case protocol.Reached(release, core.StagePostSync) && render.RolledBack:
		return fails(core.ReasonRolledBack, fmt.Sprintf("sync %d has gone back to %s, as %s", sync.Number, text.DescribeRevision(sync.Revision), sync.RollbackCause))
	case s.waiting.reason == core.ReasonApplyFailed:
		return fails(s.waiting.reason, s.waiting.message)
	case protocol.Reached(release, core.StagePostSync):
		return holds(core.ReasonSucceeded, fmt.Sprintf("sync %d has applied %s", sync.Number, text.DescribeRevision(sync.Revision)))
	case sync.Failure != nil:
		return fails(failureReasons[sync.Failure.Stage], sync.Failure.Message)
	case s.waiting.reason != "":
		return fails(s.waiting.reason, s.waiting.message)
	default:
		return fails(core.ReasonProgressing, fmt.Sprintf("sync %d is applying objects", sync.Number))
	}
}

func (s *state) healthy() finding {
	sync, objects := s.release.Status.LastAttempted, s.release.Status.Objects
	switch {
	case s.release.DeletionTimestamp != nil:
		return unknown(core.ReasonDeleting, "the Release is being deleted")
	case s.unavailable != "" && sync != nil:
		return unknown(core.ReasonUnreachable, s.unavailable)
	case slices.ContainsFunc(objects.Problems, isDegraded) || slices.ContainsFunc(objects.Problems, isMissing):
		return fails(core.ReasonDegraded, describeProblems(objects.Problems))
	case len(objects.Problems) > 0:
		return fails(core.ReasonProgressing, describeProblems(objects.Problems))
	case sync != nil && sync.Stage == core.StageApply && (sync.Applied > 0 || objects.Healthy == 0):
		return fails(core.ReasonProgressing, "some objects have yet to be applied")
	case objects.Healthy == 0 && !protocol.Reached(s.release, core.StagePrune):
		return unknown(core.ReasonNotApplied, "nothing has been applied")
	default:
		return holds(core.ReasonSucceeded, "every applied object is healthy")
	}
}

func (s *state) inSync(applied finding) finding {
	objects := s.release.Status.Objects
	switch render := s.release.Status.Render; {
	case s.release.DeletionTimestamp != nil:
		return unknown(core.ReasonDeleting, "the Release is being deleted")
	case render == nil || render.Failure != nil:
		return unknown(applied.reason, "there is no render to compare with")
	case !applied.holds():
		return fails(core.ReasonOutOfSync, "the render has not been applied whole")
	case slices.ContainsFunc(objects.Problems, isMissing):
		return fails(core.ReasonOutOfSync, text.Explain("objects are missing; a sync brings them back", objects.Drift.Failure))
	case objects.Drift.Count > 0:
		return fails(core.ReasonDrifted, text.Explain(describeDrift(objects.Drift), objects.Drift.Failure))
	case objects.Drift.Failure != "":
		return unknown(core.ReasonUnreachable, objects.Drift.Failure)
	case objects.Orphaned > 0 && (s.waiting.reason == core.ReasonPruneFailed || s.waiting.reason == core.ReasonWaitingForApproval):
		return fails(s.waiting.reason, s.waiting.message)
	case objects.Orphaned > 0:
		message := fmt.Sprintf("objects that are no longer rendered have not been pruned: %d", objects.Orphaned)
		if len(s.leftForOthers) > 0 {
			message += "; " + text.List(s.leftForOthers)
		}
		return fails(core.ReasonOutOfSync, message)
	default:
		return holds(core.ReasonSucceeded, "the cluster has each object of the render, and no orphan")
	}
}

// hooksAhead is true unless it is known that no hook has yet to start.
func (s *state) hooksAhead() bool {
	var phases []core.HookPhase
	if s.release.DeletionTimestamp == nil {
		phases = []core.HookPhase{core.PhasePreSync, core.PhasePostSync}
	}
	if open := s.release.Status.HookPhase; open != nil {
		phases = append(phases, open.Phase)
	}
	if !protocol.HasHooks(s.release, phases...) {
		return false
	}
	verdict, open := protocol.Verdict(s.release), s.release.Status.HookPhase
	return verdict == nil || len(verdict.Pending) > 0 || open != nil && verdict.Phase != open.Phase
}

func (s *state) lifecycleSucceeded() finding {
	status, summary := &s.release.Status, protocol.Summarize(s.release)
	var found finding
	switch {
	case len(summary.All) == 0 && (!protocol.HasHooks(s.release, protocol.Phases...) || status.LastAttempted == nil && status.Deletion == nil):
		return finding{}
	case len(summary.Running) == 0 && len(summary.Failed) > 0:
		found = fails(core.ReasonHookFailed, protocol.DescribeRuns(summary.Failed...))
	case len(summary.Running) > 0 || s.hooksAhead():
		found = unknown(core.ReasonRunning, describeWait("hooks are running, or have yet to run", summary.Running))
	default:
		found = holds(core.ReasonAllSucceeded, "every hook succeeded or was skipped")
	}
	if runs := protocol.Unrecorded(s.release); len(runs) > 0 && found.holds() {
		found.message += "; " + protocol.DescribeRuns(runs...)
	}
	if verdict := protocol.Verdict(s.release); verdict != nil && verdict.Message != "" {
		found.message += "; " + verdict.Message
	}
	return found
}

func (s *state) ready(applied, healthy finding) finding {
	summary := protocol.Summarize(s.release)
	// A syncFailed hook is about a failure that is over.
	blocking := slices.DeleteFunc(summary.Blocking, func(run protocol.Run) bool { return run.Phase == core.PhaseSyncFailed })
	switch {
	case !applied.holds():
		return applied
	case len(blocking) > 0:
		return fails(core.ReasonHookFailed, protocol.DescribeRuns(blocking...))
	case !healthy.holds():
		return fails(healthy.reason, healthy.message)
	case len(summary.Running) > 0 || s.hooksAhead() || !protocol.Reached(s.release, core.StageDone):
		return fails(core.ReasonWaitingForHook, describeWait("waiting for hooks", summary.Running))
	default:
		return holds(core.ReasonSucceeded, "applied and healthy, with no hook left to run")
	}
}

// stalled is what has kstatus report a failure rather than progress.
func (s *state) stalled(ready finding) finding {
	switch ready.reason {
	case core.ReasonRenderFailed, core.ReasonRevisionLost, core.ReasonRevisionNotStored, core.ReasonPinNotFound:
		return holds(ready.reason, ready.message)
	case core.ReasonRolledBack:
		return holds(ready.reason, ready.message+"; a new render or a request to sync tries again")
	case core.ReasonHookFailed:
		return holds(ready.reason, ready.message+"; edit the hook, retry it or skip it")
	case core.ReasonDryRunFailed, core.ReasonApplyFailed, core.ReasonPruneFailed:
		if s.retriesAreSpent() {
			return holds(ready.reason, ready.message+"; no retries are left")
		}
	}
	return finding{}
}
