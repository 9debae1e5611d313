package syncer

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// mayBegin is true if the next sync is due and no hook of this one is still running.
func (s *state) mayBegin() bool {
	return protocol.NextSyncDue(s.release) && s.stillRunning() == ""
}

// stillRunning describes the hooks that the next sync, or a deletion, has to wait for.
func (s *state) stillRunning() string {
	if runs := protocol.Unfinished(s.release); len(runs) > 0 {
		return protocol.DescribeRuns(runs...)
	}
	for _, object := range s.content.Objects() {
		if seen := s.live[object.Ref]; isPerSync(object) && seen.Live != nil && seen.Running && !seen.Deleting {
			return fmt.Sprintf("the Sync hook %s is running", object.Ref)
		}
	}
	return ""
}

// begin makes the stored content the current sync.
func (s *state) begin(content *revision.Content) {
	status := &s.release.Status
	summary := content.Summary()
	summary.StartedAt, summary.RequestedBy, summary.Overrides = s.stamp(), status.Render.RequestedBy, status.Render.Overrides
	status.LastAttempted = &core.SyncStatus{SyncSummary: summary, ObservedGeneration: s.release.Generation}
	status.Render.RequestedBy, status.Render.Overrides, status.Objects.Namespace = "", nil, ""
	s.content, s.unavailable, s.others = content, "", otherReleases{}
	s.enter(core.StageDryRun)
}

func (s *state) enter(stage core.SyncStage) {
	s.release.Status.LastAttempted.Stage = stage
	s.progressed()
}

// progressed ends a failure, and with it the syncFailed phase.
func (s *state) progressed() {
	status := &s.release.Status
	status.LastAttempted.ProgressedAt, status.LastAttempted.Failure, status.HookPhase = s.stamp(), nil, nil
}

// advance takes the current sync through each stage that has nothing left to do, and returns the next step.
func (s *state) advance() step {
	s.release.Status.AwaitingApproval = nil
	s.judge()
	if protocol.Paused(s.release) || s.unavailable != "" {
		return step{verb: wait}
	}
	sync := s.release.Status.LastAttempted
	// A sync that is to be rolled back is not tried again.
	for (sync.Failure == nil || s.rollbackCause() == "") && s.mayRetry() {
		stage := sync.Stage
		next := s.advanceStage()
		if sync.Stage == stage {
			return s.orExpire(next)
		}
		s.judge()
	}
	return step{verb: wait}
}

// advanceStage returns the stage's next step, or else enters the next stage.
func (s *state) advanceStage() step {
	switch status := &s.release.Status; status.LastAttempted.Stage {
	case core.StageDryRun:
		if s.namespaceIsDue() {
			return step{verb: createNamespace}
		}
		return step{verb: dryRun, objects: toDryRun(s.content, s.overrides())}
	case core.StagePrepare:
		if early := manifest.Early(s.content.Objects()); len(early) > 0 {
			return step{verb: applyEarly, objects: early}
		}
		s.enter(core.StagePreSync)
	case core.StagePreSync:
		if s.passesInSync(core.PhasePreSync) {
			s.enter(core.StageApply)
			status.LastApplied = status.LastAttempted.SyncSummary.DeepCopy()
		}
	case core.StageApply:
		return s.advanceWaves()
	case core.StagePrune:
		next, done := s.prune()
		if !done {
			return next
		}
		s.enter(core.StagePostSync)
	case core.StagePostSync:
		if s.passesInSync(core.PhasePostSync) {
			s.enter(core.StageDone)
			status.LastAttempted.FinishedAt = s.stamp()
			// After a few chosen objects, the install's hooks are still to run.
			if !protocol.IsPartial(s.overrides()) {
				status.LastSuccessful = status.LastAttempted.SyncSummary.DeepCopy()
			}
		}
	case core.StageDone:
		return s.followPolicy()
	}
	return step{verb: wait}
}

// followPolicy acts on what has been changed in the syncPolicy since the sync ended.
func (s *state) followPolicy() step {
	switch {
	case !s.release.Spec.SyncPolicy.Automatic:
		return step{verb: wait}
	case s.namespaceIsDue():
		return step{verb: createNamespace}
	}
	next, _ := s.prune()
	return next
}

// namespaceIsDue is true if the target namespace has yet to get what createNamespace asks for. One in the render is left to that.
func (s *state) namespaceIsDue() bool {
	return s.policy().CreateNamespace != nil && s.release.Status.Objects.Namespace != s.namespaceDigest() &&
		!slices.ContainsFunc(s.content.Objects(), func(object manifest.Object) bool {
			return object.Is(manifest.Namespace) && object.Name == protocol.TargetNamespace(s.release)
		})
}

func (s *state) namespaceDigest() string {
	return naming.Hash(protocol.TargetNamespace(s.release), s.policy().CreateNamespace)
}

// toDryRun leaves out what is made anew in each sync, which would be refused as a change to the old one.
func toDryRun(content *revision.Content, overrides *core.SyncOverrides) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(content.Objects()), func(object manifest.Object) bool {
		return isPerSync(object) || isLeftOut(object, overrides)
	})
}

// isLeftOut is true of an object that a sync was asked not to apply.
func isLeftOut(object manifest.Object, overrides *core.SyncOverrides) bool {
	return isPerSync(object) && protocol.SkipsHooks(overrides) || !isChosen(object.Ref, overrides)
}

func isChosen(ref manifest.Ref, overrides *core.SyncOverrides) bool {
	return !protocol.IsPartial(overrides) || ref.IsChosen(overrides.Resources)
}

// orExpire uses a pause after the waves to give the Jobs that have ended their time to live.
func (s *state) orExpire(next step) step {
	if next.verb != wait || !protocol.Reached(s.release, core.StagePrune) {
		return next
	}
	for _, object := range s.content.Objects() {
		if seen := s.live[object.Ref]; seen.Live != nil && seen.HeldTTL != nil && seen.Health.Problem != core.ObjectProgressing {
			next.verb, next.jobs = expire, append(next.jobs, object.Ref)
		}
	}
	return next
}

func isPerSync(object manifest.Object) bool {
	return object.PerSync != nil
}

// passes opens a phase, and is true once the Release may leave it.
func (s *state) passes(phase core.HookPhase) bool {
	result := protocol.Gate(s.release, phase)
	if result == core.ResultPassed {
		s.release.Status.HookPhase = nil
		return true
	}
	s.open(phase)
	summary := protocol.Summarize(s.release)
	blocking := slices.DeleteFunc(summary.Blocking, func(run protocol.Run) bool { return run.Phase != phase })
	// An edit makes the verdict stale. That alone does not mean that the failure is over.
	if result == core.ResultBlocked || len(blocking) > 0 && len(summary.Running) == 0 && protocol.Verdict(s.release) == nil {
		s.waitFor(core.ReasonHookFailed, protocol.DescribeRuns(blocking...))
	} else {
		s.waitFor(core.ReasonWaitingForHook, describeWait(fmt.Sprintf("waiting for the %s hooks", protocol.FieldName(phase)),
			append(summary.Running, protocol.Unrecorded(s.release)...)))
	}
	return false
}

func (s *state) passesInSync(phase core.HookPhase) bool {
	if s.passes(phase) {
		return true
	}
	sync := s.release.Status.LastAttempted
	if sync.Failure = nil; s.waiting.reason == core.ReasonHookFailed {
		sync.Failure = &core.SyncFailure{Stage: sync.Stage, Message: text.Clip(s.waiting.message)}
	}
	return false
}

func (s *state) open(phase core.HookPhase) {
	s.release.Status.HookPhase = &core.OpenPhase{Sync: protocol.CurrentSync(s.release).Number, Phase: phase}
}

// describeWait names only the runs that are held up, so that a hook that just runs costs the syncer no write.
func describeWait(statement string, running []protocol.Run) string {
	heldUp := slices.DeleteFunc(slices.Clone(running), func(run protocol.Run) bool { return run.Message == "" && run.RecordFailure == "" })
	return text.Explain(statement, protocol.DescribeRuns(heldUp...))
}

// record takes in what came of a step, and is true if the pass may take another.
func (s *state) record(done step, result outcome) bool {
	sync := s.release.Status.LastAttempted
	if done.verb == checkOthers {
		return true
	}
	if done.verb == expire {
		if len(result.faults) > 0 {
			s.lookIn(retryPause)
		}
		return false
	}
	if done.verb == applyWave {
		s.recordApplied(result.applied)
	}
	if done.verb == dryRun {
		s.noteUnchangeable(result.faults)
	}
	switch faults := result.faults; {
	case len(faults) > 0 && !slices.ContainsFunc(faults, s.isLasting):
		s.waitFor(core.ReasonProgressing, describeFaults(faults))
		s.lookIn(growingPause(s.now.Sub(sync.ProgressedAt.Time)))
		return false
	case len(faults) > 0:
		s.fail(describeFaults(faults))
		return false
	case done.verb == createNamespace:
		s.release.Status.Objects.Namespace = s.namespaceDigest()
	case done.verb == dryRun:
		s.enter(core.StagePrepare)
	case done.verb == applyEarly:
		s.enter(core.StagePreSync)
	case done.verb == applyWave || sync.Failure != nil:
		s.progressed()
	}
	// The watches say when what was deleted has gone.
	return done.verb != remove
}
