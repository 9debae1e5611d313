package hook

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// A run is late if it starts after the sync has left the hook's phase, for example because a user has retried the hook.
//
// When a late run is withdrawn, the hook has no entry, and an earlier failure no longer shows. The hook must therefore stay due
// until its next attempt starts. Otherwise the Release would become Ready without it.

// syncIsPast reports whether the current sync has already left the phase.
func (p *planner) syncIsPast(phase core.HookPhase) bool {
	return phase == core.PhasePreSync && protocol.Reached(p.Release, core.StageApply) || protocol.IsPassed(p.Release, phase)
}

// isDueLate reports whether a hook needs a late run that no user has requested.
func (p *planner) isDueLate(hook *Hook) bool {
	if p.awaitsReplacement(hook.HookReference) {
		return true
	}
	// A new gate, or a new hook of a policy, waits for the next sync. A failed one that has been fixed runs again.
	if _, hasRun := p.currentRun(hook.HookReference); hook.FailsClosed() && !hasRun {
		return false
	}
	return protocol.RerunAfterPhase(p.Release, hook.Source) == protocol.RerunByEdit
}

// awaitsReplacement reports whether the hook's late run was withdrawn, and its next attempt has not started yet.
func (p *planner) awaitsReplacement(hook core.HookReference) bool {
	_, hasRun := p.currentRun(hook)
	return !hasRun && slices.Contains(p.withdrawnLate, hook)
}

// isForbiddenByPolicy reports whether a policy has selected the Release since the hook's withdrawn run began, so that the
// replacement must not run. It fails instead, which tells the user to start a sync.
func (p *planner) isForbiddenByPolicy(hook *Hook) bool {
	return p.awaitsReplacement(hook.HookReference) && protocol.RerunAfterPhase(p.Release, hook.Source) == protocol.RerunBySync
}

// storedLateWithdrawals returns the hooks that an earlier decision left waiting for a replacement. Such a hook is pending
// although it has already had a run in this sync. The same is true of a hook that was removed and added again and has not started
// yet, which is therefore treated alike.
func (p *planner) storedLateWithdrawals() []core.HookReference {
	var hooks []core.HookReference
	for _, run := range p.retired {
		if p.syncIsPast(run.Phase) && protocol.IsPending(p.Release, run.HookReference) {
			hooks = append(hooks, run.HookReference)
		}
	}
	return hooks
}

// unreadableLateHooks returns the hooks of a phase that wait for a replacement, but whose definitions are in a render that cannot
// be read at the moment. They stay pending, so that they are not forgotten.
func (p *planner) unreadableLateHooks(phase core.HookPhase) []core.HookReference {
	return slices.DeleteFunc(slices.Clone(p.withdrawnLate), func(hook core.HookReference) bool {
		return hook.Phase != phase || !p.isUnreadable(hook) || !p.awaitsReplacement(hook)
	})
}

// isUnreadable reports whether a hook's definition may be in a render that cannot be read at the moment.
func (p *planner) isUnreadable(hook core.HookReference) bool {
	return p.defined[hook] == nil && p.Content.Number == 0 && protocol.HasChartHooks(p.Release, hook.Phase)
}
