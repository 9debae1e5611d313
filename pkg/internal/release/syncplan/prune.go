package syncplan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// prune returns the next step towards deleting the orphans and the finished Sync hooks. It returns true once none are left.
func (p *planner) prune() (step Step, complete bool) {
	orphans := p.orphansToPrune(p.overrides())
	var syncHooks []manifest.Placed
	for _, object := range p.withoutLeftOut(filter(p.Content.Objects(), isSyncHook)) {
		if object.PerSync.DeleteOnSuccess {
			syncHooks = append(syncHooks, object.Placed)
		}
	}
	if failure := p.firstWatchError(slices.Concat(orphans, syncHooks)); failure != nil {
		return p.fail(failure.Message), false
	}

	removals := p.deletable(orphans, core.CausePruned)
	if step := p.otherReleasesStep(removals); step.Verb != None {
		return step, false
	}
	switch others := p.otherReleases(); {
	case others.Failure != nil:
		return p.fail(others.Failure.Message), false
	case len(others.Behind) > 0:
		return p.waitForOtherReleases(core.ReasonProgressing, "the prune"), false
	}
	removals = p.leaveForOtherReleases(orphans, removals)

	options := p.policy().Options
	if len(removals) > 0 && (options.PruneAfterHealthy || slices.ContainsFunc(removals, p.isPrunedLast)) {
		withoutHooks := filter(p.Content.Objects(), func(object manifest.Object) bool { return !isSyncHook(object) })
		if problems := p.problemsOfApplied(withoutHooks); len(problems) > 0 {
			return p.waitForHealth("the prune", problems), false
		}
	}
	if unapproved := p.unapproved(removals, options.ConfirmPrune); len(unapproved) > 0 {
		return p.waitForApproval(unapproved, removals), false
	}
	return p.deleteInOrder(append(removals, p.deletable(syncHooks, core.CauseHookCleanedUp)...), core.ReasonProgressing)
}

func (p *planner) isPrunedLast(object removal) bool {
	return p.Live[object.Ref].PruneLast
}

// WouldPrune returns the live objects that a sync of input.Content would prune. input.Live must include the content's orphans.
func WouldPrune(input Input, overrides *core.SyncOverrides) []manifest.Placed {
	p := &planner{Input: input, status: &input.Release.Status}
	var objects []manifest.Placed
	for _, object := range p.deletable(p.orphansToPrune(overrides), core.CausePruned) {
		objects = append(objects, object.Placed)
	}
	return objects
}

// orphansToPrune returns the orphans that the prune policy, with the overrides of a sync, asks to delete.
func (p *planner) orphansToPrune(overrides *core.SyncOverrides) []manifest.Placed {
	if policy := protocol.Policy(p.Release, overrides).Prune; !policy.Orphaned || len(p.Content.Render.Objects) == 0 && !policy.AllowEmpty {
		return nil
	}
	return filter(p.orphans(), func(object manifest.Placed) bool { return protocol.Selects(overrides, object.Ref) })
}

// orphans returns the objects that earlier syncs applied and that the render no longer contains, not even as a hook or as a
// skipped object. It compares UIDs too, because one object can have two names, for example when its kind moves to another API group.
func (p *planner) orphans() []manifest.Placed {
	orphans := p.Content.Orphans()
	if len(orphans) == 0 {
		return nil
	}
	rendered := sets.New[types.UID]()
	for _, object := range p.Content.Objects() {
		if live := p.Live[object.Ref]; live.Found {
			rendered.Insert(live.UID)
		}
	}
	return slices.DeleteFunc(orphans, func(object manifest.Placed) bool {
		live := p.Live[object.Ref]
		return live.Found && rendered.Has(live.UID) || p.Content.Render.HasHook(object.ID()) || p.Content.Render.Skips(object.ID())
	})
}

// countOrphans counts the orphans that make the Release out of sync. As in Argo CD, those with Prune=false count too.
func (p *planner) countOrphans() int32 {
	return int32(len(filter(p.orphans(), func(object manifest.Placed) bool {
		live := p.Live[object.Ref]
		return live.Found && !live.Keep && !live.IgnoreExtraneous && !p.isExcluded(object.Ref) && !p.containsObjectsThatStay(object, core.CausePruned)
	})))
}
