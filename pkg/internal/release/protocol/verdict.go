package protocol

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Inputs returns a digest of everything that decides which hooks run, and that can change without a new generation.
func Inputs(release *core.Release) string {
	inputs := []any{release.Lifecycle, nilIfEmpty(release.Labels), nilIfEmpty(release.Annotations)}
	for _, snapshot := range release.Status.PolicySnapshots {
		inputs = append(inputs, snapshot.UID, snapshot.Generation)
	}
	return naming.Digest(inputs)
}

func nilIfEmpty(values map[string]string) map[string]string {
	if len(values) == 0 {
		return nil
	}
	return values
}

// Verdict returns the executor's verdict on the open phase. It returns nil if the Release has changed since that verdict was made.
func Verdict(release *core.Release) *core.HookVerdict {
	verdict := release.Status.HookVerdict
	if verdict == nil || verdict.Sync != CurrentSync(release).Number ||
		len(PendingHookActions(release)) > 0 || verdict.Inputs != Inputs(release) {
		return nil
	}
	return verdict
}

// IsOpen reports whether the syncer has opened the phase for the current sync.
func IsOpen(release *core.Release, phase core.HookPhase) bool {
	open := release.Status.HookPhase
	return open != nil && *open == core.OpenPhase{Sync: CurrentSync(release).Number, Phase: phase}
}

// IsPassed reports whether the phase is preSync or postSync, and the current sync has left it and has applied all its waves.
// A hook can still run in such a phase, for example because it was just added, but it then blocks only the next sync.
func IsPassed(release *core.Release, phase core.HookPhase) bool {
	return phase == core.PhasePreSync && Reached(release, core.StagePostSync) ||
		phase == core.PhasePostSync && Reached(release, core.StageDone)
}

// Unfinished returns the runs, of any sync, whose result is not yet stored.
func Unfinished(release *core.Release) []Run {
	return slices.DeleteFunc(slices.Collect(Runs(release)), Run.Finished)
}

// Unrecorded returns the finished runs, of any sync, whose HookRun is not complete yet.
func Unrecorded(release *core.Release) []Run {
	return slices.DeleteFunc(slices.Collect(Runs(release)), func(run Run) bool { return run.RecordFailure == "" })
}

// PhaseResult tells the syncer whether it may leave a phase. The answer is valid only for a write under the Release's resourceVersion.
func PhaseResult(release *core.Release, phase core.HookPhase) core.HookResult {
	if slices.ContainsFunc(Unfinished(release), func(run Run) bool { return run.Phase == phase }) {
		return core.ResultRunning
	}
	if !HasHooks(release, phase) {
		return core.ResultPassed
	}
	if verdict := Verdict(release); verdict != nil && verdict.Phase == phase {
		return verdict.Result
	}
	return core.ResultRunning
}

// MayHaveGates reports whether the hooks of a phase can be gates.
func MayHaveGates(phase core.HookPhase) bool {
	return phase == core.PhasePreSync || phase == core.PhasePreDelete
}

// HasGates reports whether the current sync has preSync gates.
func HasGates(release *core.Release) bool {
	return slices.ContainsFunc(SpecsOf(release, core.PhasePreSync), func(spec core.LifecycleHookSpec) bool { return spec.Gate })
}

// GatesResult is PhaseResult for the stage Gates, in which only the gates of the preSync phase run.
func GatesResult(release *core.Release) core.HookResult {
	switch verdict := Verdict(release); {
	case slices.ContainsFunc(Unfinished(release), func(run Run) bool { return run.Phase == core.PhasePreSync }):
		return core.ResultRunning
	case !HasGates(release):
		return core.ResultPassed
	case verdict != nil && verdict.Gates != "":
		return verdict.Gates
	default:
		return core.ResultRunning
	}
}
