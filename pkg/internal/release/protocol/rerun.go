package protocol

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Rerun is the least that a user must do to run a failed hook again with a corrected template.
type Rerun int

const (
	// RerunByEdit means that an edit of the template starts a new attempt.
	RerunByEdit Rerun = iota
	// RerunByRetry means that an edit starts nothing until the hook is retried.
	RerunByRetry
	// RerunBySync means that the hook runs only in the next sync.
	RerunBySync
)

// RerunOf says how a failed run of the current sync can be repeated.
func RerunOf(release *core.Release, run Run) Rerun {
	switch {
	case IsOpen(release, run.Phase) || !IsPassed(release, run.Phase):
		return RerunByEdit
	case run.IsApproval():
		// An approval cannot be retried after its phase, but a new sync asks for approval again.
		return RerunBySync
	default:
		return RerunAfterPhase(release, run.Source)
	}
}

// RerunCommand returns the command that repeats a failed run of the current sync: a retry if that is allowed, and otherwise a sync.
func RerunCommand(release *core.Release, run Run) string {
	if RerunOf(release, run) == RerunBySync {
		return Command(release, "sync")
	}
	return HookCommand(release, "hook retry", run.Name, "--phase", FieldName(run.Phase))
}

// RerunAfterPhase says how a hook from the given source can be run after the sync has left the hook's phase.
func RerunAfterPhase(release *core.Release, source core.HookSource) Rerun {
	switch {
	case source == core.HookFromPolicy:
		return RerunByEdit
	case len(release.Status.Policies) > 0:
		// The hook would change the cluster without passing the gates and the windows of the policy.
		return RerunBySync
	case !release.Spec.SyncPolicy.Automatic:
		return RerunByRetry
	default:
		return RerunByEdit
	}
}
