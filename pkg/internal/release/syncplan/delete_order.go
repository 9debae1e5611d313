package syncplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// deleteInOrder deletes the objects that were applied last, and goes on only when they have finished terminating, so that an
// operator is still running when its custom resources are finalized. It returns true once no object is left.
func (p *planner) deleteInOrder(left []removal, reason string) (step Step, complete bool) {
	if len(left) == 0 {
		return done, true
	}
	first := slices.MaxFunc(left, compareForDeletion)
	var toDelete []core.ObjectDeletion
	var terminating []string
	for _, object := range left {
		switch live := p.Live[object.Ref]; {
		case compareForDeletion(object, first) != 0:
		case !live.Terminating:
			toDelete = append(toDelete, p.deletionOf(object))
		case len(live.Finalizers) > 0:
			terminating = append(terminating, fmt.Sprintf("%s, which has the finalizers %s", object.Ref, strings.Join(live.Finalizers, ", ")))
		default:
			terminating = append(terminating, object.String())
		}
	}
	p.waitFor(reason, text.WithDetail("waiting for objects to be deleted", text.List(terminating)))
	if len(toDelete) == 0 {
		return done, false
	}
	return p.deleteStep(toDelete), false
}

// compareForDeletion sorts the objects that are deleted first to the end. PVCs, PersistentVolumes, CRDs and Namespaces are
// deleted after all other objects, whatever their wave is: they cannot be deleted while in use, or they delete other objects too.
func compareForDeletion(a, b removal) int {
	rank := func(object removal) int {
		if i := slices.IndexFunc(manifest.KindsWithData, object.Is); i >= 0 {
			return i
		}
		return len(manifest.KindsWithData)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), manifest.CompareApplyOrder(a.Placed, b.Placed))
}
