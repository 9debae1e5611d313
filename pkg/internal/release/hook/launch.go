package hook

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// launch begins each run of a phase that is due and that nothing holds back, and lists the others as pending.
func (p *planner) launch(phase core.HookPhase) {
	if !p.isAhead(phase) {
		return
	}
	var outstanding []*Hook
	for i := range p.hooks[phase] {
		hook := &p.hooks[phase][i]
		if p.isDue(hook) {
			held := slices.ContainsFunc(outstanding, hook.waitsFor) || p.heldByRemoved(hook)
			if !held && p.mayStart(hook.HookReference) && p.isReady(hook) {
				p.follow(p.newRun(hook))
			} else {
				p.pending = append(p.pending, hook.HookReference)
			}
		}
		if p.isOutstanding(hook) {
			outstanding = append(outstanding, hook)
		}
	}
}

// waitsFor is true if a hook that comes earlier in the phase has to be done first. Among equal weights that holds
// between Helm's hooks, and of an object such as a ServiceAccount, without which the render's Pods would be refused.
func (h *Hook) waitsFor(earlier *Hook) bool {
	if earlier.Weight < h.Weight {
		return true
	}
	return h.rendered != nil && earlier.rendered != nil &&
		(h.rendered.Serial && earlier.rendered.Serial || h.rendered.IsJobOrPod() && !earlier.rendered.IsJobOrPod())
}

// isDue is true if a hook should have a run, or another, in this sync.
func (p *planner) isDue(hook *Hook) bool {
	if p.unwanted.Has(hook.HookReference) {
		return false
	}
	run, found := p.entries[hook.HookReference]
	if found && run.Sync == p.sync.Number {
		if run.RetryAsked() {
			return true
		}
		if !run.Failed() || !p.isEdited(hook, run) {
			return false
		}
	}
	// Once its phase is behind it, a hook runs unasked only if syncs do.
	return protocol.IsOpen(p.Release, hook.Phase) || p.Release.Spec.SyncPolicy.Automatic || !p.isBehind(hook.Phase)
}

func (p *planner) isBehind(phase core.HookPhase) bool {
	return phase == core.PhasePreSync && protocol.Reached(p.Release, core.StageApply) || protocol.IsPassed(p.Release, phase)
}

// isEdited is true if another attempt would not be the same as this one.
func (p *planner) isEdited(hook *Hook, run protocol.Run) bool {
	if p.Unavailable != "" {
		return false
	}
	if run.TemplateDigest != "" {
		return !hook.hasTemplate(run.TemplateDigest)
	}
	// The template could not be expanded. Adding the label that it lacked mends it as well as an edit does.
	_, err := p.scope.Build(*hook, run.Attempt)
	return err == nil || text.Clip(err.Error()) != text.Clip(run.Message)
}

// isOutstanding is true of a hook that holds back those after it.
func (p *planner) isOutstanding(hook *Hook) bool {
	run, found := p.entries[hook.HookReference]
	return found && run.Sync == p.sync.Number && (!run.Finished() || run.Blocks()) || p.isDue(hook)
}

// heldByRemoved is true while a lighter hook that has been removed is still running.
func (p *planner) heldByRemoved(hook *Hook) bool {
	for _, run := range p.entries {
		if run.Phase == hook.Phase && !run.Finished() && run.Weight < hook.Weight && p.defined[run.Hook()] == nil {
			return true
		}
	}
	return false
}

// mayStart is true while the Release lets a hook of that phase start.
func (p *planner) mayStart(hook core.HookReference) bool {
	if protocol.OfDeletion(hook.Phase) {
		return protocol.IsOpen(p.Release, hook.Phase) && !protocol.Restored(p.Release)
	}
	return !protocol.Paused(p.Release) && (protocol.IsOpen(p.Release, hook.Phase) || protocol.IsPassed(p.Release, hook.Phase))
}

// isReady reports whether what the hook itself waits for has come: health, and the record and the cleanup of its last run.
func (p *planner) isReady(hook *Hook) bool {
	if last, found := p.entries[hook.HookReference]; found && (!last.Finished() || last.RecordFailure != "" || p.cleanupIsDue(last)) {
		return false
	}
	return hook.RunAfter != core.RunAfterHealthy || meta.IsStatusConditionTrue(p.Release.Status.Conditions, core.ConditionHealthy)
}

// newRun replaces a hook's entry by that of its next attempt.
func (p *planner) newRun(hook *Hook) protocol.Run {
	entry := &core.LifecycleHookStatus{
		Name: hook.Name, Source: hook.Source, State: core.HookRunning, Sync: p.sync.Number, RenderRef: p.sync.RenderRef,
		Attempt: 1, TemplateDigest: hook.templateDigest(), StartedAt: p.now(),
	}
	if i := slices.IndexFunc(p.retired, func(run core.RunReference) bool { return run.HookReference == hook.HookReference }); i >= 0 {
		entry.Attempt = p.retired[i].Attempt + 1
		p.retired = slices.Delete(p.retired, i, i+1)
	}
	if last, found := p.entries[hook.HookReference]; found && last.Sync == p.sync.Number {
		entry.Attempt = last.Attempt + 1
		if last.RetryAsked() {
			entry.Request = last.Request
		}
	}
	ref := p.scope.workloadRef(hook, entry.Attempt)
	entry.APIVersion, entry.Kind, entry.ResourceNamespace, entry.ResourceName = ref.APIVersion, ref.Kind, ref.Namespace, ref.Name

	run := protocol.Run{Phase: hook.Phase, LifecycleHookStatus: entry}
	p.entries[hook.HookReference] = run
	p.refresh(run)
	return run
}
