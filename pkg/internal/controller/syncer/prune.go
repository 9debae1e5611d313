package syncer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// handoverRecheck spaces the checks of orphans that are left for another Release, whose render may change unnoticed.
const handoverRecheck = 10 * time.Second

// removal is a live object that the deletion rule allows to be deleted.
type removal struct {
	manifest.Placed
	cause         core.DeletionCause
	needsApproval bool
}

func (s *state) deletionOf(object removal) core.ObjectDeletion {
	return deletion.Of(object.Ref, s.live[object.Ref].UID, object.cause)
}

// prune returns the next step towards deleting the orphans, or true once they are gone.
func (s *state) prune() (step, bool) {
	orphans := toPrune(s.orphans(), s.content, s.policy().Prune, s.overrides())
	var syncHooks []manifest.Placed
	for _, object := range s.content.Objects() {
		if isPerSync(object) && object.PerSync.DeleteOnSuccess && !isLeftOut(object, s.overrides()) {
			syncHooks = append(syncHooks, object.Placed)
		}
	}
	if err := s.firstError(slices.Concat(orphans, syncHooks)); err != nil {
		return s.fail(err.Error()), false
	}
	removals := s.deletable(orphans, core.CausePruned)
	if next, needed := s.checkOthersFirst(removals); needed {
		return next, false
	}
	if s.others.err != nil {
		return s.fail(s.others.err.Error()), false
	}
	if len(s.others.behind) > 0 {
		return s.waitForOthers(core.ReasonProgressing, "the prune"), false
	}
	removals = s.leaveForOthers(orphans, removals)
	if len(removals) > 0 && !s.mayPrune(removals) {
		return step{verb: wait}, false
	}
	return s.removeInOrder(append(removals, s.deletable(syncHooks, core.CauseHookCleanedUp)...), core.ReasonProgressing)
}

// checkOthersFirst returns the step that finds out what other Releases need of the objects, unless that is known already.
func (s *state) checkOthersFirst(removals []removal) (next step, needed bool) {
	for _, object := range removals {
		if !s.others.checked && !s.live[object.Ref].Deleting {
			next.verb, next.deletions = checkOthers, append(next.deletions, s.deletionOf(object))
		}
	}
	return next, next.verb == checkOthers
}

func (s *state) waitForOthers(reason, subject string) step {
	s.lookIn(growingPause(s.now.Sub(s.others.since)))
	return s.waitFor(reason, subject+" waits for other Releases of the same source to render it, as they may take objects over: "+text.List(s.others.behind))
}

// mayHaveMoved says why an orphan with data must stay, or returns "".
func (s *state) mayHaveMoved(orphan manifest.Ref) string {
	if len(s.others.unknown) == 0 || !deletion.HoldsData(orphan) || s.live[orphan].Deleting {
		return ""
	}
	return fmt.Sprintf("%s may have moved to Release %s, which has not taken up the latest commit of the same source; "+
		"fix, unpin or sync that Release, or delete the object yourself", orphan, s.others.unknown[0])
}

// leaveForOthers notes why some orphans stay for another Release, and returns the removals that remain. While it is not
// known what a Release of the same source holds, no orphan with data is deleted: one commit may have moved it there.
func (s *state) leaveForOthers(orphans []manifest.Placed, removals []removal) []removal {
	s.leftForOthers = nil
	for _, object := range orphans {
		if successor, found := s.others.successors[object.ID()]; found && s.live[object.Ref].Live != nil {
			s.leftForOthers = append(s.leftForOthers, fmt.Sprintf("%s waits for Release %s to take it over", object.Ref, successor))
		}
	}
	removals = slices.DeleteFunc(removals, func(object removal) bool {
		reason := s.mayHaveMoved(object.Ref)
		if reason != "" {
			s.leftForOthers = append(s.leftForOthers, reason)
		}
		return reason != ""
	})
	if len(s.leftForOthers) > 0 {
		s.lookIn(handoverRecheck)
	}
	return removals
}

// toPrune returns those of the orphans that a sync of the content is to delete.
func toPrune(orphans []manifest.Placed, content *revision.Content, policy core.PrunePolicy, overrides *core.SyncOverrides) []manifest.Placed {
	if !policy.Orphaned || len(content.Render.Objects) == 0 && !policy.AllowEmpty {
		return nil
	}
	return slices.DeleteFunc(orphans, func(object manifest.Placed) bool { return !isChosen(object.Ref, overrides) })
}

// mayPrune reports whether the health and the approval that the options and the orphans ask for are there.
func (s *state) mayPrune(removals []removal) bool {
	options := s.policy().Options
	isLast := func(object removal) bool { return s.live[object.Ref].PruneLast }
	isLasting := func(object manifest.Object) bool { return !isPerSync(object) }
	if (options.PruneAfterHealthy || slices.ContainsFunc(removals, isLast)) && !s.awaitHealth("the prune", s.content.Objects(), isLasting) {
		return false
	}
	return s.isConfirmed(removals, options.ConfirmPrune)
}

// countOrphans counts the orphans that a prune would delete, and those that refuse it but still want to be noticed.
func (s *state) countOrphans() int32 {
	return int32(len(slices.DeleteFunc(s.orphans(), func(object manifest.Placed) bool {
		seen := s.live[object.Ref]
		return seen.Live == nil || s.isExcluded(object.Ref) || s.holdsWhatStays(object, core.CausePruned) || seen.Keep || seen.IgnoreExtraneous
	})))
}

// orphans returns what earlier syncs applied and the render no longer holds, not even as a hook or as skipped. It compares UIDs too:
// the same object can be known under two names, as when its kind moves to another group.
func (s *state) orphans() []manifest.Placed {
	orphans := s.content.Orphans()
	if len(orphans) == 0 {
		return nil
	}
	rendered := sets.New[types.UID]()
	for _, object := range s.content.Objects() {
		if seen := s.live[object.Ref]; seen.Live != nil {
			rendered.Insert(seen.UID)
		}
	}
	return slices.DeleteFunc(orphans, func(object manifest.Placed) bool {
		seen := s.live[object.Ref]
		return seen.Live != nil && rendered.Has(seen.UID) || s.content.Render.HasHook(object.ID()) || s.content.Render.Skips(object.ID())
	})
}

func (s *state) isExcluded(ref manifest.Ref) bool {
	return deletion.IsExcluded(ref, s.release.Spec.SyncPolicy.Prune)
}

// deletable returns those of the objects that are there, are still ours, and may be deleted for this cause.
func (s *state) deletable(objects []manifest.Placed, cause core.DeletionCause) (removals []removal) {
	for _, object := range objects {
		if s.live[object.Ref].Live == nil {
			continue
		}
		request := s.deletionRequest(object.Ref, cause)
		request.HoldsObjectsThatStay = s.holdsWhatStays(object, cause) || s.others.inUse.Has(object.ID())
		if permission := deletion.Decide(request).Permission; permission != deletion.Denied {
			removals = append(removals, removal{object, cause, permission == deletion.NeedsApproval})
		}
	}
	return removals
}

func (s *state) deletionRequest(ref manifest.Ref, cause core.DeletionCause) deletion.Request {
	_, isHandedOver := s.others.successors[ref.ID()]
	return deletion.Request{
		Cause: cause, Object: ref, Annotations: s.live[ref].Annotations, Policy: s.release.Spec.SyncPolicy.Prune, OfAnotherRelease: isHandedOver,
	}
}

// holdsWhatStays reports whether an object is a Namespace or a CRD that holds something of this Release's which must stay.
func (s *state) holdsWhatStays(holder manifest.Placed, cause core.DeletionCause) bool {
	if !holder.Tier.IsFoundation() {
		return false
	}
	holds := func(ref manifest.Ref) bool {
		return holder.Is(manifest.Namespace) && holder.Name == ref.Namespace || holder.Is(manifest.CRD) && holder.Name == s.live[ref].resource
	}
	for ref, seen := range s.live {
		if seen.Live != nil && holds(ref) && deletion.Decide(s.deletionRequest(ref, cause)).Permission == deletion.Denied {
			return true
		}
	}
	return cause != core.CauseReleaseDeleted && (s.isOwnNamespace(holder.Ref) ||
		slices.ContainsFunc(s.content.Objects(), func(object manifest.Object) bool { return holds(object.Ref) }) ||
		slices.ContainsFunc(s.content.Render.Hooks, func(hook manifest.Hook) bool { return holds(hook.Ref) }))
}

// isOwnNamespace reports whether an object is the Namespace that holds the Release itself.
func (s *state) isOwnNamespace(ref manifest.Ref) bool {
	return ref.Is(manifest.Namespace) && ref.Name == s.release.Namespace
}

// firstError says why it is not known whether one of the objects is to be deleted.
func (s *state) firstError(objects []manifest.Placed) error {
	for _, object := range objects {
		if err := s.live[object.Ref].err; err != nil && !s.isExcluded(object.Ref) {
			return err
		}
	}
	return nil
}

// removeInOrder deletes what was applied last, and goes on only when that is gone,
// so that an operator is still there to finalize its custom resources. It is true once nothing is left.
func (s *state) removeInOrder(left []removal, reason string) (step, bool) {
	if len(left) == 0 {
		return step{verb: wait}, true
	}
	last := slices.MaxFunc(left, compareForDeletion)
	var toDelete []core.ObjectDeletion
	var held []string
	for _, object := range left {
		switch seen := s.live[object.Ref]; {
		case compareForDeletion(object, last) != 0:
		case !seen.Deleting:
			toDelete = append(toDelete, s.deletionOf(object))
		case len(seen.Finalizers) > 0:
			held = append(held, fmt.Sprintf("%s, held by %s", object.Ref, strings.Join(seen.Finalizers, ", ")))
		default:
			held = append(held, object.String())
		}
	}
	next := s.waitFor(reason, text.Explain("waiting for objects to be deleted", text.List(held)))
	if len(toDelete) > 0 {
		next = step{verb: remove, deletions: toDelete[:min(len(toDelete), deletionBatch)]}
	}
	return next, false
}

// compareForDeletion puts last what is deleted first. The irreplaceable kinds go after all others,
// whatever their wave: they cannot go while in use, or take others with them.
func compareForDeletion(a, b removal) int {
	rank := func(object removal) int {
		if i := slices.IndexFunc(manifest.Irreplaceable, object.Is); i >= 0 {
			return i
		}
		return len(manifest.Irreplaceable)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), manifest.ComparePlaces(a.Placed, b.Placed))
}
