package hook

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// startDueHooks starts a run of each hook of the phase that is due and does not have to wait. It lists the other
// due hooks as pending, except for tests, because a Release with a pending hook is not Ready.
func (p *planner) startDueHooks(phase core.HookPhase) {
	if !p.isActivePhase(phase) {
		return
	}
	var blocking []*Hook
	for i := range p.hooks[phase] {
		hook := &p.hooks[phase][i]
		if p.isDue(hook) {
			mustWait := slices.ContainsFunc(blocking, func(earlier *Hook) bool { return p.waitsFor(hook, earlier) }) || p.waitsForRemovedHook(hook)
			if !mustWait && p.mayStart(hook) && p.isReady(hook) {
				p.startRun(hook)
			} else if phase != core.PhaseTest {
				p.pending = append(p.pending, hook.HookReference)
			}
		}
		if p.blocksLaterHooks(hook) {
			blocking = append(blocking, hook)
		}
	}
	for _, hook := range p.unreadableLateHooks(phase) {
		p.pending = append(p.pending, hook)
		p.warnings = append(p.warnings, text.WithDetail(protocol.Describe(hook)+" cannot start", p.Unavailable))
	}
}

func (p *planner) startRun(hook *Hook) {
	isForbidden := p.isForbiddenByPolicy(hook)
	switch run := p.newRun(hook); {
	case hook.ifError != nil:
		run.TemplateDigest = ""
		p.finish(run, core.HookFailed, hook.ifError.Error())
	case isForbidden:
		p.finish(run, core.HookFailed, "the attempt did not start, because a ReleasePolicy has selected the Release in the meantime")
	default:
		p.reconcileRun(run)
	}
}

// waitsFor reports whether a hook must wait for a hook that comes earlier in the same phase and blocks later hooks.
func (p *planner) waitsFor(hook, earlier *Hook) bool {
	run, hasRun := p.currentRun(earlier.HookReference)
	switch {
	case earlier.rank() < hook.rank() || earlier.Weight < hook.Weight:
		return true
	case hook.rendered == nil:
		return false
	case earlier.rendered == nil:
		// A blocking hook, such as a backup, comes before the chart's hooks. The exception is one that is still waiting for the
		// objects to be healthy, because some charts cannot become healthy until their hooks have run.
		return earlier.OnFailure == core.FailureFail && (hasRun || !p.waitsForHealth(earlier))
	case earlier.isAwaited() && hasRun && run.ResourceUID != "" && !run.Finished():
		// The object exists. It may need the other hooks of its weight in order to become healthy.
		return false
	default:
		// Helm's hooks run one at a time. A Job or a Pod waits for hooks of other kinds, such as a ServiceAccount without which
		// the API server would reject the Pod.
		return hook.rendered.Serial && earlier.rendered.Serial || hook.rendered.IsJobOrPod() && !earlier.rendered.IsJobOrPod()
	}
}

// currentRun returns the hook's run in the current sync.
func (p *planner) currentRun(hook core.HookReference) (protocol.Run, bool) {
	run, found := p.entries[hook]
	return run, found && run.Sync == p.sync.Number
}

// isDue reports whether the hook needs a run in the current sync: its first run, a retry that a user requested, or a new attempt
// because the template of a failed run was changed.
func (p *planner) isDue(hook *Hook) bool {
	if p.disabled.Has(hook.HookReference) {
		return false
	}
	if hook.Phase == core.PhaseTest {
		return p.testIsDue(hook)
	}
	run, found := p.entries[hook.HookReference]
	if found && run.Sync == p.sync.Number {
		if run.RetryRequested() {
			return true
		}
		if !run.Failed() || !p.templateChanged(hook, run) {
			return false
		}
	}
	return protocol.IsOpen(p.Release, hook.Phase) || !p.syncIsPast(hook.Phase) || p.isDueLate(hook)
}

// templateChanged reports whether a new attempt would use a different template than the given run did.
func (p *planner) templateChanged(hook *Hook, run protocol.Run) bool {
	if p.Unavailable != "" {
		return false
	}
	if run.TemplateDigest != "" {
		return !hook.matchesTemplateDigest(run.TemplateDigest)
	}
	// The run has no digest because its "if" expression or its template has an error. Adding a missing label can fix that without an edit of
	// the template, so any change to the error counts as a change to the template.
	err := hook.ifError
	if err == nil && hook.Kind != string(core.HookApproval) {
		_, err = p.scope.Build(*hook, run.Attempt)
	}
	return err == nil || text.Truncate(err.Error()) != text.Truncate(run.Message)
}

// blocksLaterHooks reports whether the hook is due, is running, or has failed with onFailure: Fail.
func (p *planner) blocksLaterHooks(hook *Hook) bool {
	run, found := p.currentRun(hook.HookReference)
	return found && (!run.Finished() || run.Blocks()) || p.isDue(hook)
}

// waitsForRemovedHook reports whether an earlier hook is still running although it has been removed from the Release. A removed
// hook of a lifecycle counts as blocking, because the entry of a running hook does not contain its onFailure.
func (p *planner) waitsForRemovedHook(hook *Hook) bool {
	for _, run := range p.entries {
		isEarlier := run.Weight < hook.Weight || run.Weight == hook.Weight && run.Source != core.HookFromChart && hook.rendered != nil ||
			run.Source == core.HookFromPolicy && protocol.MayHaveGates(run.Phase) && hook.Source != core.HookFromPolicy
		if run.Phase == hook.Phase && !run.Finished() && isEarlier && p.defined[run.Hook()] == nil {
			return true
		}
	}
	return false
}

// mayStart reports whether the state of the Release allows a hook to start.
func (p *planner) mayStart(hook *Hook) bool {
	if protocol.IsDeletionPhase(hook.Phase) {
		return protocol.IsOpen(p.Release, hook.Phase) && !protocol.Restored(p.Release)
	}
	return !protocol.Paused(p.Release) && !p.waitsForGates(hook) && (p.isOpen(hook.Phase) || protocol.IsPassed(p.Release, hook.Phase))
}

// waitsForGates reports whether a hook is a preSync hook that is not a gate, and the syncer has not left the stage Gates yet.
// The syncer checks the windows and applies the early objects in between.
func (p *planner) waitsForGates(hook *Hook) bool {
	return hook.Phase == core.PhasePreSync && !hook.Gate && p.isAtGates()
}

func (p *planner) isAtGates() bool {
	return p.sync.Number > 0 && p.Release.Status.LastAttempted.Stage == core.StageGates
}

// isReady reports whether the hook's own preconditions are met. Its previous run must be finished, recorded and cleaned up. With
// runAfter: Healthy, the Release must also be healthy.
func (p *planner) isReady(hook *Hook) bool {
	if last, found := p.entries[hook.HookReference]; found && (!last.Finished() || last.RecordFailure != "" || p.cleanupIsDue(last)) {
		return false
	}
	return !p.waitsForHealth(hook)
}

// waitsForHealth reports whether the hook cannot start because the Release's objects are not healthy.
func (p *planner) waitsForHealth(hook *Hook) bool {
	return hook.RunAfter == core.RunAfterHealthy && !meta.IsStatusConditionTrue(p.Release.Status.Conditions, core.ConditionHealthy)
}

// newRun creates the entry for the hook's next attempt. The new entry replaces any previous entry of the hook.
func (p *planner) newRun(hook *Hook) protocol.Run {
	run := p.newEntry(hook.HookReference, hook.Source)
	run.TemplateDigest, run.RunAs = hook.templateDigest(), hook.RunAs
	ref := p.scope.workloadRef(hook, run.Attempt)
	run.APIVersion, run.Kind, run.ResourceNamespace, run.ResourceName = ref.APIVersion, ref.Kind, ref.Namespace, ref.Name
	p.copyHookSettings(run)
	return run
}

// newEntry is the part of newRun that does not need the hook's definition.
func (p *planner) newEntry(hook core.HookReference, source core.HookSource) protocol.Run {
	entry := &core.LifecycleHookStatus{
		Name: hook.Name, Source: source, State: core.HookRunning, Sync: p.sync.Number, RenderRef: p.sync.RenderRef,
		Attempt: 1, StartedAt: p.now(),
	}
	if i := slices.IndexFunc(p.retired, func(run core.RunReference) bool { return run.HookReference == hook }); i >= 0 {
		entry.Attempt = p.retired[i].Attempt + 1
		p.retired = slices.Delete(p.retired, i, i+1)
	}
	if last, found := p.currentRun(hook); found {
		entry.Attempt = last.Attempt + 1
		if last.RetryRequested() {
			entry.Request = last.Request
		}
	}
	if hook.Phase == core.PhaseTest && p.tests != nil {
		entry.Request = p.tests.Request.DeepCopy()
	}
	p.entries[hook] = protocol.Run{Phase: hook.Phase, LifecycleHookStatus: entry}
	return p.entries[hook]
}
