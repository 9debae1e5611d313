package fleetplan

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// maxUntestedHooks keeps the status small, which has such a list for each candidate in each stage.
const maxUntestedHooks = 10

// recordUntestedHooks lists the hooks that the stage's members have passed without. It only reports them. Running one could repeat
// a migration, and holding the candidate back would leave that as the only way to go on.
func (p *planner) recordUntestedHooks(s *stage, candidate *core.FleetCandidate, record *core.FleetCandidateStage) {
	var passed []*member
	for _, m := range s.members {
		// An automatic rollback runs no hooks. Such a member passes only if its hooks are those of an earlier candidate.
		if m.State == core.FleetMemberPassed && protocol.CurrentSync(m.release).RollbackCause == "" {
			passed = append(passed, m)
		}
	}
	if len(passed) == 0 {
		return
	}
	// The template's hooks are the same for all Clusters. A Release may have further hooks that others have added.
	desired, err := p.Desired(candidate, passed[0].cluster)
	if err != nil {
		return
	}
	var untested []string
	for _, phase := range []core.HookPhase{core.PhasePreSync, core.PhasePostSync} {
		for _, spec := range protocol.Hooks(&desired.Lifecycle, phase) {
			key := fleet.HookKey(phase, spec)
			hasRun, isTested := findRuns(passed, phase, &spec)
			// A hook with a condition and without a run is probably not meant for this sync, unless a run of it was seen earlier.
			isExpected := hasRun || spec.If == "" || slices.Contains(record.UntestedHooks, key)
			if isExpected && !isTested && spec.Type != core.HookApproval && len(untested) < maxUntestedHooks {
				untested = append(untested, key)
			}
		}
	}
	record.UntestedHooks = untested
}

// findRuns reports whether a hook has a run in the current sync of any member, and whether such a run has finished with the
// template that the hook has now.
func findRuns(members []*member, phase core.HookPhase, spec *core.LifecycleHookSpec) (hasRun, isTested bool) {
	digest := hook.TemplateDigest(spec)
	for _, m := range members {
		run, found := protocol.FindRun(m.release, core.HookReference{Phase: phase, Name: spec.Name})
		if found && run.Finished() && run.State != core.HookSkipped && run.TemplateDigest == digest {
			return true, true
		}
		hasRun = hasRun || found
	}
	return hasRun, false
}
