package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// checkOtherReleases finds out what the other Releases of the cluster need of the objects that are about to be deleted.
func (r *reconciler) checkOtherReleases(ctx context.Context, deletions []core.ObjectDeletion) (*syncplan.OtherReleases, error) {
	all, err := r.allReleases(ctx)
	if err != nil {
		return nil, err
	}
	neighbors, err := r.neighbors(ctx, all)
	if err != nil {
		return nil, err
	}
	releases := make([]*core.Release, len(neighbors))
	for i, other := range neighbors {
		releases[i] = other.Release
	}
	r.loadOutlines(ctx, releases)
	others := &syncplan.OtherReleases{NewOwners: map[manifest.ID]types.NamespacedName{}, InUse: sets.New[manifest.ID]()}
	candidates := newCandidates(deletions)
	for _, other := range neighbors {
		// A Release that is waiting for its preDelete hooks, or for an approval, still needs the Namespaces and CRDs of its objects.
		if isDeletingObjects(other.Release) {
			continue
		}
		if err := r.recordNeeds(ctx, others, other, candidates); err != nil {
			return nil, err
		}
	}
	// A Release that is being deleted waits for the other Releases only if data could be lost. Most deletions stay fast that way.
	if r.Release.DeletionTimestamp == nil || slices.ContainsFunc(candidates.kinds, deletion.ContainsData) {
		r.recordProgress(ctx, others, r.parentAmong(all), neighbors, candidates)
	}
	var listErr error
	for _, container := range candidates.containers {
		if !others.InUse.Has(container.ID()) {
			protected, err := r.containsProtectedObject(ctx, container, deletions[0].Cause)
			if listErr = errors.Join(listErr, err); protected {
				others.InUse.Insert(container.ID())
			}
		}
	}
	if listErr != nil {
		// A list that has failed must not be taken for an empty one.
		others.Failure = new(classify(manifest.Object{}, listErr))
	}
	return others, nil
}

// parentAmong returns the Release that has applied this Release, or nil. A parent that was read later than the neighbors could
// already have applied a Release that is missing from them.
func (r *reconciler) parentAmong(all []core.Release) *core.Release {
	owner := apply.OwnershipOf(r.Release).OwnerUID
	if i := slices.IndexFunc(all, func(other core.Release) bool { return other.UID == owner }); i >= 0 && owner != r.Release.UID {
		return &all[i]
	}
	return nil
}

func isDeletingObjects(release *core.Release) bool {
	stage := ptr.Deref(release.Status.Deletion, core.DeletionStatus{}).Stage
	return release.DeletionTimestamp != nil && !protocol.KeepsObjects(release) && stage != "" && stage != core.DeletionPreDelete
}

// recordProgress records the Releases that have not rendered the same commit yet, and could turn out to need one of the candidates.
func (r *reconciler) recordProgress(ctx context.Context, others *syncplan.OtherReleases, parent *core.Release, neighbors []neighbor, candidates candidates) {
	record := func(other *core.Release, mayTakeOver func() bool) {
		switch progress := r.progressOf(ctx, other); {
		case progress == caughtUp || !mayTakeOver():
		case progress == behind:
			others.Behind, others.Since = append(others.Behind, client.ObjectKeyFromObject(other).String()), r.catchUpSince()
		default:
			others.Unknown = append(others.Unknown, client.ObjectKeyFromObject(other).String())
		}
	}
	// If a parent Release has applied this Release, the parent may create a new Release that takes the objects over. The parent itself
	// may deploy to another cluster.
	if parent != nil {
		record(parent, func() bool { return true })
	}
	for _, other := range neighbors {
		if other.Release != parent {
			record(other.Release, func() bool {
				return slices.ContainsFunc(candidates.kinds, func(kind manifest.Ref) bool { return r.mayWrite(ctx, other, kind) })
			})
		}
	}
}

// containsProtectedObject reports whether deleting a Namespace or a CRD would delete a live object whose annotations forbid that.
// It has to ask the cluster, because no inventory lists the objects of hooks, or the objects that a deleted Release has left behind.
func (r *reconciler) containsProtectedObject(ctx context.Context, container manifest.Ref, cause core.DeletionCause) (bool, error) {
	for object, err := range r.destination.Target.Contents(ctx, container) {
		if err != nil {
			return false, fmt.Errorf("listing the objects in %s before its deletion: %w", container, err)
		}
		// Objects with a controller are ignored, because they may have inherited the annotations, as a ReplicaSet does from its Deployment.
		if object.DeletionTimestamp == nil && metav1.GetControllerOf(object) == nil &&
			deletion.Decide(deletion.Request{Cause: cause, Annotations: deletion.AnnotationsOf(object)}).Permission == deletion.Denied {
			return true, nil
		}
	}
	return false, nil
}

// candidates are the objects that are about to be deleted.
type candidates struct {
	names sets.Set[string]
	ids   sets.Set[manifest.ID]
	// containers are the Namespaces and CRDs among them.
	containers []manifest.Ref
	// kinds has a Ref without a name for each of their kinds and namespaces.
	kinds []manifest.Ref
}

func newCandidates(deletions []core.ObjectDeletion) candidates {
	c := candidates{names: sets.New[string](), ids: sets.New[manifest.ID]()}
	for _, object := range deletions {
		ref := deletion.RefOf(object)
		c.names.Insert(ref.Name)
		c.ids.Insert(ref.ID())
		if ref.Is(manifest.Namespace) || ref.Is(manifest.CRD) {
			c.containers = append(c.containers, ref)
		}
		if ref.Name = ""; !slices.Contains(c.kinds, ref) {
			c.kinds = append(c.kinds, ref)
		}
	}
	return c
}

// recordNeeds records the candidates that are in a neighbor's current or next render, or that contain objects of that neighbor.
func (r *reconciler) recordNeeds(ctx context.Context, others *syncplan.OtherReleases, other neighbor, candidates candidates) error {
	current, err := r.outlines.current(ctx, other.Release)
	if err != nil {
		return err
	}
	next, err := r.outlines.next(ctx, other.Release)
	if err != nil {
		return err
	}
	recordUse := func(ref manifest.Ref) {
		for _, container := range candidates.containers {
			if !others.InUse.Has(container.ID()) && r.contains(container, ref) && r.mayWrite(ctx, other, ref) {
				others.InUse.Insert(container.ID())
			}
		}
	}
	for _, render := range []*manifest.Render{&current.Render, &next.Render} {
		for ref := range render.Refs() {
			recordUse(ref)
			// Comparing the names first avoids parsing the API version of every object of every Release.
			if other.DeletionTimestamp == nil && candidates.names.Has(ref.Name) && candidates.ids.Has(ref.ID()) && r.mayWrite(ctx, other, ref) {
				others.NewOwners[ref.ID()] = other.key()
			}
		}
	}
	for _, container := range candidates.containers {
		if container.Is(manifest.Namespace) && container.Name == other.Namespace && r.destination.Target.ClusterKey() == "" {
			others.InUse.Insert(container.ID())
		}
	}
	// An object that the neighbor has dropped but not deleted still belongs to the neighbor.
	for _, object := range current.Inherited {
		if len(candidates.containers) > 0 && r.ownerOf(ctx, object.Ref).OwnerUID == other.UID {
			recordUse(object.Ref)
		}
	}
	return nil
}

// contains reports whether deleting a Namespace or a CRD would delete an object.
func (r *reconciler) contains(container, object manifest.Ref) bool {
	if container.Is(manifest.Namespace) {
		return container.Name == object.Namespace
	}
	if _, group, _ := strings.Cut(container.Name, "."); group != object.ID().Group {
		return false
	}
	// If the kind cannot be looked up, any object of the CRD's API group is assumed to be of the CRD's kind.
	name, err := r.destination.Target.CRDName(object.GroupVersionKind())
	return err != nil || name == container.Name
}
