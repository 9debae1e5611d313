package syncplan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// advanceSync is the task that takes the current sync as far as it can go without waiting.
func (p *planner) advanceSync() Step {
	if goOn := p.recordSyncStep(); !goOn {
		p.assessHealth()
		return done
	}
	if p.status.AwaitingApproval = nil; p.status.LastAttempted != nil {
		p.status.LastAttempted.HeldBy = nil
	}
	p.assessHealth()
	if protocol.Paused(p.Release) || p.unavailable() != "" {
		return done
	}
	// A failed sync that will be rolled back is not retried.
	for sync := p.status.LastAttempted; sync.Failure == nil || p.rollbackCause() == ""; {
		if !p.isRetryDue() {
			p.scheduleRetry()
			break
		}
		stage := sync.Stage
		if step := p.advanceStage(); step.Verb != None {
			return step
		}
		if sync.Stage == stage {
			return p.restoreJobTTLs()
		}
		p.assessHealth()
	}
	return done
}

// advanceStage returns the next step of the current stage. If the stage is complete, it enters the next stage instead.
func (p *planner) advanceStage() Step {
	if !protocol.Reached(p.Release, core.StagePrune) && p.needsNamespace() && !p.defersNamespace() {
		return Step{Verb: CreateNamespace}
	}
	switch sync := p.status.LastAttempted; sync.Stage {
	case core.StageDryRun:
		if sync.Reserving {
			return Step{Verb: Reserve}
		}
		return p.send(DryRun, ObjectsToDryRun(p.Content, p.overrides()))
	case core.StageGates:
		return p.passGates()
	case core.StagePrepare:
		if early := manifest.EarlyObjects(p.Content.Objects()); len(early) > 0 {
			return p.send(Apply, early)
		}
		p.enterStage(core.StagePreSync)
	case core.StagePreSync:
		if !p.hasPassed(core.PhasePreSync) {
			return p.waitForSyncHooks(core.PhasePreSync)
		}
		if p.repeatsDryRun() {
			return p.send(DryRun, ObjectsToDryRun(p.Content, p.overrides()))
		}
		p.enterWaves()
	case core.StageApply:
		return p.advanceWaves()
	case core.StagePrune:
		if step, complete := p.prune(); !complete {
			return step
		}
		p.enterStage(core.StagePostSync)
	case core.StagePostSync:
		if !p.hasPassed(core.PhasePostSync) {
			return p.waitForSyncHooks(core.PhasePostSync)
		}
		p.enterStage(core.StageDone)
		sync.FinishedAt = p.timestamp()
		// A sync of selected resources does not count as the install, or a later full sync would skip the chart's install hooks.
		if !protocol.IsPartial(p.overrides()) {
			p.status.LastSuccessful = sync.SyncSummary.DeepCopy()
		}
	case core.StageDone:
		return p.applyPolicyChanges()
	}
	return done
}

func (p *planner) enterStage(stage core.SyncStage) {
	p.status.LastAttempted.Stage = stage
	p.recordProgress()
}

func (p *planner) enterWaves() {
	p.enterStage(core.StageApply)
	p.status.LastApplied = p.status.LastAttempted.SyncSummary.DeepCopy()
}

// recordProgress clears the failure of the sync, and closes the hook phase that was open.
func (p *planner) recordProgress() {
	p.status.LastAttempted.ProgressedAt, p.status.LastAttempted.Failure, p.status.HookPhase = p.timestamp(), nil, nil
}

// recordSyncStep records the outcome of the previous step. It returns true if the sync may take another step in this reconcile.
func (p *planner) recordSyncStep() (goOn bool) {
	sync, verb, failures := p.status.LastAttempted, p.last.Verb, p.Outcome.Failures
	isWave := verb == Apply && sync.Stage == core.StageApply && !p.last.reapplies
	switch {
	case verb == None || verb == Observe:
		return true
	case verb == CheckOtherReleases:
		p.others = p.Outcome.Others
		return true
	case verb == RestoreJobTTL:
		if len(failures) > 0 {
			p.requeueAfter(retryInterval)
		}
		return false
	case verb == DryRun:
		failures = p.recordDryRun(p.withoutNamespaceFailures(failures))
	case verb == Reserve:
		sync.Reserving = false
	case verb == Delete:
		p.recordDeletions()
	case isWave:
		p.recordApplied(p.Outcome.Applied)
	}

	switch {
	case len(failures) > 0:
		p.recordFailures(failures)
		return false
	case verb == CreateNamespace:
		p.status.Objects.Namespace = p.namespaceDigest()
	case verb == DryRun && sync.Stage == core.StagePreSync:
		p.enterWaves()
	case verb == DryRun && sync.Stage == core.StageGates:
		p.enterStage(core.StagePrepare)
	case verb == DryRun && p.HasOtherShards && p.hasNewObjects():
		sync.Reserving = true
	case verb == DryRun || verb == Reserve:
		p.enterStage(core.StageGates)
	case p.last.reapplies:
		// The failure stays until a wave advances, so that the retry limit also holds for a Job that keeps being deleted.
		if p.last.unblocks {
			sync.ProgressedAt = p.timestamp()
		}
	case verb == Apply && !isWave:
		p.enterStage(core.StagePreSync)
	case isWave || sync.Failure != nil:
		p.recordProgress()
	}
	// After a Delete, a watch event starts the next reconcile when the objects have finished terminating.
	return verb != Delete
}

// send returns a step that sends objects of the current sync to the cluster.
func (p *planner) send(verb Verb, objects []manifest.Object) Step {
	step := Step{Verb: verb, Objects: objects, Skip: sets.New[manifest.Ref]()}
	overrides, rules := p.overrides(), p.ignoreRulesDigest()
	// Someone who requests a sync may suspect what no watch shows, such as a change of a mutating webhook.
	changedOnly := p.policy().Options.ChangedOnly || p.status.LastAttempted.RequestedBy == ""
	for _, object := range objects {
		if protocol.LeavesOut(overrides, object) || changedOnly && p.isUnchanged(object, rules) && !p.mayChangeAnyway(object) {
			step.Skip.Insert(object.Ref)
		}
	}
	return step
}

// mayChangeAnyway reports whether applying an object can have an effect although neither its manifest nor the live object has changed.
func (p *planner) mayChangeAnyway(object manifest.Object) bool {
	live := p.Live[object.Ref]
	// The previous version of a CRD may have dropped a field that the new version keeps.
	hasNewCRD := slices.ContainsFunc(object.Uses, func(used manifest.ID) bool { return isChangedCRD(used, p.Content) })
	// A sync takes over a shared CRD whose owner is gone, and the fields that another tool has set.
	return isSyncHook(object) || hasNewCRD || !live.Found || live.Terminating || live.Shared != nil || live.MayInherit
}

// isSyncHook reports whether an object is an Argo CD Sync hook, which each sync creates again in its wave.
func isSyncHook(object manifest.Object) bool {
	return object.PerSync != nil
}

// applyPolicyChanges acts on the changes that were made to spec.syncPolicy after the sync had finished.
func (p *planner) applyPolicyChanges() Step {
	switch {
	case !p.Release.Spec.SyncPolicy.Automatic || p.isGuarded():
		return done
	case p.needsNamespace():
		return Step{Verb: CreateNamespace}
	}
	step, _ := p.prune()
	return step
}

// needsNamespace reports whether the target namespace still has to be applied as syncPolicy.createNamespace asks.
// If the render contains that Namespace, the rendered object is used instead.
func (p *planner) needsNamespace() bool {
	return p.policy().CreateNamespace != nil && p.status.Objects.Namespace != p.namespaceDigest() &&
		!slices.ContainsFunc(p.Content.Objects(), func(object manifest.Object) bool {
			return object.Is(manifest.Namespace) && object.Name == protocol.TargetNamespace(p.Release)
		})
}

func (p *planner) namespaceDigest() string {
	return naming.Hash(protocol.TargetNamespace(p.Release), p.policy().CreateNamespace)
}

// restoreJobTTLs lets Kubernetes delete the Jobs that have finished, once no wave depends on their results.
func (p *planner) restoreJobTTLs() Step {
	step := done
	if !protocol.Reached(p.Release, core.StagePrune) {
		return step
	}
	for _, object := range p.Content.Objects() {
		if live := p.Live[object.Ref]; live.DeferredTTL != nil && live.Finished {
			step.Verb, step.Jobs = RestoreJobTTL, append(step.Jobs, object.Ref)
		}
	}
	return step
}
