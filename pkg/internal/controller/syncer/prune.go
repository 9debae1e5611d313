package syncer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

// prune returns the next step towards deleting the orphans, or true once they are gone.
func (s *state) prune() (step, bool) {
	policy, objects := s.release.Spec.SyncPolicy.Prune, s.content.Objects()
	var doomed []manifest.Placed
	if policy.Orphaned && (len(objects) > 0 || policy.AllowEmpty) {
		doomed = s.orphans()
	}
	for _, object := range objects {
		if isPerSync(object) && object.PerSync.DeleteOnSuccess {
			doomed = append(doomed, object.Placed)
		}
	}
	if err := s.firstError(doomed); err != nil {
		return s.fail(err.Error()), false
	}
	return s.removeInOrder(doomed, core.ReasonProgressing)
}

// orphans returns what earlier syncs applied and this one does not. It compares UIDs too: the same object
// can be known under two names, as when its kind moves to another group.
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
		return seen.Live != nil && rendered.Has(seen.UID)
	})
}

// isExempt is true of the kinds that take much else with them, unless the policy includes them.
func (s *state) isExempt(ref manifest.Ref) bool {
	policy := s.release.Spec.SyncPolicy.Prune
	return ref.Is(manifest.CRD) && !policy.IncludeCRDs || ref.Is(manifest.Namespace) && !policy.IncludeNamespaces
}

// deletable returns those of the objects that are there, are still ours, and may be deleted.
func (s *state) deletable(objects []manifest.Placed) []manifest.Placed {
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Placed) bool {
		seen := s.live[object.Ref]
		return seen.Live == nil || seen.Keep || s.isExempt(object.Ref) || object.Tier.IsFoundation() && s.holdsWhatStays(object.Ref)
	})
}

// holdsWhatStays is true of a Namespace or a CRD that would take with it something that is not to go.
func (s *state) holdsWhatStays(holder manifest.Ref) bool {
	deletion := s.release.Status.Deletion
	if holder.Is(manifest.Namespace) && holder.Name == s.release.Namespace &&
		// It holds the Release itself, so it goes last, and cannot be waited for.
		(deletion == nil || deletion.Stage != core.DeletionFinish || s.live[holder].Deleting) {
		return true
	}
	holds := func(ref manifest.Ref) bool {
		return holder.Is(manifest.Namespace) && holder.Name == ref.Namespace || holder.Is(manifest.CRD) && holder.Name == s.live[ref].resource
	}
	for ref, seen := range s.live {
		if seen.Live != nil && seen.Keep && holds(ref) {
			return true
		}
	}
	return deletion == nil && slices.ContainsFunc(s.content.Objects(), func(object manifest.Object) bool { return holds(object.Ref) })
}

// firstError says why it is not known whether one of the objects is to be deleted.
func (s *state) firstError(objects []manifest.Placed) error {
	for _, object := range objects {
		if err := s.live[object.Ref].err; err != nil && !s.isExempt(object.Ref) {
			return err
		}
	}
	return nil
}

// removeInOrder deletes what was applied last, and goes on only when that is gone,
// so that an operator is still there to finalize its custom resources. It is true once nothing is left.
func (s *state) removeInOrder(objects []manifest.Placed, reason string) (step, bool) {
	left := s.deletable(objects)
	if len(left) == 0 {
		return step{verb: wait}, true
	}
	last := slices.MaxFunc(left, compareForDeletion)
	var doomed []manifest.Ref
	var held []string
	for _, object := range left {
		switch seen := s.live[object.Ref]; {
		case compareForDeletion(object, last) != 0:
		case !seen.Deleting:
			doomed = append(doomed, object.Ref)
		case len(seen.Finalizers) > 0:
			held = append(held, fmt.Sprintf("%s, held by %s", object.Ref, strings.Join(seen.Finalizers, ", ")))
		default:
			held = append(held, object.String())
		}
	}
	next := s.waitFor(reason, text.Explain("waiting for objects to be deleted", text.List(held)))
	if len(doomed) > 0 {
		next = step{verb: remove, doomed: doomed[:min(len(doomed), batchSize)]}
	}
	return next, false
}

// outlasting are the kinds that go after all others, whatever their wave: they cannot go while in use, or take others with them.
var outlasting = []schema.GroupKind{manifest.Namespace, manifest.CRD, {Kind: "PersistentVolume"}, manifest.Claim}

// compareForDeletion puts last what is deleted first.
func compareForDeletion(a, b manifest.Placed) int {
	rank := func(object manifest.Placed) int {
		if i := slices.IndexFunc(outlasting, object.Is); i >= 0 {
			return i
		}
		return len(outlasting)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), manifest.ComparePlaces(a, b))
}
