package syncplan

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// ObjectsToDryRun returns the objects that a sync of the content checks in its dry run. It leaves out the Sync hooks:
// they are deleted and created again, and a dry run would be rejected as an update of the old object.
func ObjectsToDryRun(content *revision.Content, overrides *core.SyncOverrides) []manifest.Object {
	return filter(content.Objects(), func(object manifest.Object) bool {
		return !isSyncHook(object) && !protocol.LeavesOut(overrides, object)
	})
}

// recordDryRun remembers what a user or a hook may have to fix, so that no repair undoes the fix. It returns the failures that stop the sync.
func (p *planner) recordDryRun(failures []Failure) []Failure {
	sync := p.status.LastAttempted
	for _, failure := range failures {
		sync.FailedDryRun = sync.FailedDryRun || !failure.Unreachable && !failure.OwnerWillDrop
		ref := core.ObjectReference(failure.Object.Ref)
		if failure.ImmutableField && len(sync.Unchangeable) < maxListedProblems && !slices.Contains(sync.Unchangeable, ref) {
			sync.Unchangeable = append(sync.Unchangeable, ref)
		}
	}
	if protocol.Reached(p.Release, core.StagePrepare) || !p.policy().Options.DryRunAfterHooks || !protocol.HasHooks(p.Release, core.PhasePreSync) {
		return failures
	}
	// No hook can fix these, and a sync must not reserve objects that its identity may not write.
	return filter(failures, func(failure Failure) bool {
		return failure.Unreachable || failure.OwnedByOther || failure.OwnerWillDrop
	})
}

// repeatsDryRun reports whether the sync has a second dry run between its preSync hooks and its waves.
func (p *planner) repeatsDryRun() bool {
	return p.policy().Options.DryRunAfterHooks && (p.status.LastAttempted.FailedDryRun || protocol.HasHooks(p.Release, core.PhasePreSync))
}

// NeedsReservation reports whether a sync has to reserve an object, unless the Release already owns that object.
func NeedsReservation(object manifest.Object, overrides *core.SyncOverrides) bool {
	return !object.Shared && !protocol.LeavesOut(overrides, object)
}

// hasNewObjects reports whether the current sync creates an object, or takes one over.
func (p *planner) hasNewObjects() bool {
	return slices.ContainsFunc(p.Content.Objects(), func(object manifest.Object) bool {
		return NeedsReservation(object, p.overrides()) && !p.Live[object.Ref].Found
	})
}
