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
	if IsOpen(release, run.Phase) || !IsPassed(release, run.Phase) {
		return RerunByEdit
	}
	return RerunAfterPhase(release, run.Source)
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

// IsLateApproval reports whether a run is an approval whose phase the sync has left. It cannot be retried, but a new sync asks for
// approval again.
func IsLateApproval(release *core.Release, run Run) bool {
	return run.IsApproval() && IsPassed(release, run.Phase) && !IsOpen(release, run.Phase)
}
