package syncer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/apply"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/revision"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

// prune returns the next step towards deleting the orphans, or true once they are gone.
func (s *state) prune() (step, bool) {
	doomed := toPrune(s.orphans(), s.content, s.policy().Prune, s.overrides())
	if err := s.firstError(doomed); err != nil {
		return s.fail(err.Error()), false
	}
	if left := s.deletable(doomed); len(left) > 0 && !s.mayPrune(left) {
		return step{verb: wait}, false
	}
	for _, object := range s.content.Objects() {
		if isPerSync(object) && object.PerSync.DeleteOnSuccess && !isLeftOut(object, s.overrides()) {
			doomed = append(doomed, object.Placed)
		}
	}
	if err := s.firstError(doomed); err != nil {
		return s.fail(err.Error()), false
	}
	return s.removeInOrder(doomed, core.ReasonProgressing)
}

// toPrune returns those of the orphans that a sync of the content is to delete.
func toPrune(orphans []manifest.Placed, content *revision.Content, policy core.PrunePolicy, overrides *core.SyncOverrides) []manifest.Placed {
	if !policy.Orphaned || len(content.Render.Objects) == 0 && !policy.AllowEmpty {
		return nil
	}
	return slices.DeleteFunc(orphans, func(object manifest.Placed) bool { return !isChosen(object.Ref, overrides) })
}

// mayPrune is true once all that the options and the orphans ask to wait for has come.
func (s *state) mayPrune(orphans []manifest.Placed) bool {
	options := s.policy().Options
	isLast := func(object manifest.Placed) bool { return s.live[object.Ref].PruneLast }
	isLasting := func(object manifest.Object) bool { return !isPerSync(object) }
	if (options.PruneAfterHealthy || slices.ContainsFunc(orphans, isLast)) && !s.awaitHealth("the prune", s.content.Objects(), isLasting) {
		return false
	}
	return s.isConfirmed(orphans, options.ConfirmPrune, lifecycle.CurrentSync(s.release).StartedAt)
}

// isConfirmed is true unless deleting one of the objects takes an approval, and none has been given since a time.
func (s *state) isConfirmed(objects []manifest.Placed, all bool, since *metav1.Time) bool {
	var names []string
	for _, object := range objects {
		if all || s.consent(object.Ref) == apply.AfterApproval {
			names = append(names, object.String())
		}
	}
	if len(names) == 0 || slices.ContainsFunc(approvalAnnotations, func(key string) bool {
		approved, err := time.Parse(time.RFC3339, s.release.Annotations[key])
		return err == nil && !approved.Before(since.Time)
	}) {
		return true
	}
	s.waitFor(core.ReasonWaitingForApproval, `waiting for "kubectl convoy release approve" to delete `+text.List(names))
	return false
}

var approvalAnnotations = []string{core.AnnotationDeletionApproved, "argocd.argoproj.io/deletion-approved"}

// consent is what a live object says to the prune or, once that has begun, to the Release's deletion.
func (s *state) consent(ref manifest.Ref) apply.Consent {
	if s.release.DeletionTimestamp != nil {
		return s.live[ref].Delete
	}
	return s.live[ref].Prune
}

// countOrphans counts those that a prune would delete, or that refuse it and still want to be noticed.
func (s *state) countOrphans() int32 {
	return int32(len(slices.DeleteFunc(s.orphans(), func(object manifest.Placed) bool {
		return s.isBeyondReach(object) || s.live[object.Ref].Uncounted
	})))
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
		return s.isBeyondReach(object) || s.consent(object.Ref) == apply.Refused
	})
}

func (s *state) isBeyondReach(object manifest.Placed) bool {
	return s.live[object.Ref].Live == nil || s.isExempt(object.Ref) || object.Tier.IsFoundation() && s.holdsWhatStays(object.Ref)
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
		if seen.Live != nil && s.consent(ref) == apply.Refused && holds(ref) {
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

// compareForDeletion puts last what is deleted first. The irreplaceable kinds go after all others,
// whatever their wave: they cannot go while in use, or take others with them.
func compareForDeletion(a, b manifest.Placed) int {
	rank := func(object manifest.Placed) int {
		if i := slices.IndexFunc(manifest.Irreplaceable, object.Is); i >= 0 {
			return i
		}
		return len(manifest.Irreplaceable)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), manifest.ComparePlaces(a, b))
}
