package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// otherReleases is what the other Releases of a cluster need of the objects that this Release is about to delete.
type otherReleases struct {
	checked bool
	// successors holds, for each object that another Release's render holds, that Release.
	successors map[manifest.ID]types.NamespacedName
	// inUse are the Namespaces and CRDs that hold another Release, objects of another Release, or a protected object.
	inUse sets.Set[manifest.ID]
	// behind are the Releases of the same source that have not rendered it yet, and since is when the wait for them began.
	behind []string
	since  time.Time
	// unknown are the Releases of the same source that cannot render it, or did not do so in time.
	unknown []string
	// err says why it is not known what a Namespace or a CRD holds.
	err error
}

// checkOthers finds out what the cluster's other Releases need of the objects.
func (p *pass) checkOthers(ctx context.Context, deletions []core.ObjectDeletion) error {
	neighbours, err := p.neighbours(ctx)
	if err != nil {
		return err
	}
	others := otherReleases{checked: true, successors: map[manifest.ID]types.NamespacedName{}, inUse: sets.New[manifest.ID]()}
	candidates := newCandidates(deletions)
	for _, other := range neighbours {
		if other.DeletionTimestamp != nil && !protocol.KeepsObjects(other.Release) {
			continue
		}
		if err := p.noteNeeds(ctx, &others, other, candidates); err != nil {
			return err
		}
	}
	// To wait for the others in every deletion would slow down the many that lose nothing.
	if p.release.DeletionTimestamp == nil || slices.ContainsFunc(candidates.kinds, deletion.HoldsData) {
		if err := p.noteProgress(ctx, &others, neighbours, candidates); err != nil {
			return err
		}
	}
	for _, holder := range candidates.holders {
		if !others.inUse.Has(holder.ID()) {
			// A list that failed must not pass for an empty one. The error is reported like that of a deletion.
			protected, err := p.holdsProtectedObject(ctx, holder, deletions[0].Cause)
			if others.err = errors.Join(others.err, err); protected {
				others.inUse.Insert(holder.ID())
			}
		}
	}
	p.others = others
	return nil
}

// noteProgress notes the Releases that could still turn out to want one of the candidates.
func (p *pass) noteProgress(ctx context.Context, others *otherReleases, neighbours []neighbour, candidates candidates) error {
	note := func(other *core.Release, mayTakeOver func() bool) {
		switch progress := p.progressOf(ctx, other); {
		case progress == caughtUp || !mayTakeOver():
		case progress == behind:
			others.behind, others.since = append(others.behind, client.ObjectKeyFromObject(other).String()), p.catchUpSince()
		default:
			others.unknown = append(others.unknown, client.ObjectKeyFromObject(other).String())
		}
	}
	// The Release that rendered this one may create another beside it, although it delivers to another cluster itself.
	marks := apply.OwnershipOf(p.release)
	if marks.OwnerUID != "" && marks.OwnerUID != p.release.UID {
		parent, err := p.cachedRelease(ctx, marks)
		if err != nil {
			return err
		}
		if parent != nil {
			note(parent, func() bool { return true })
		}
	}
	for _, other := range neighbours {
		if other.UID != marks.OwnerUID {
			note(other.Release, func() bool {
				return slices.ContainsFunc(candidates.kinds, func(kind manifest.Ref) bool { return p.mayWrite(ctx, other, kind) })
			})
		}
	}
	return nil
}

// holdsProtectedObject reports whether deleting a Namespace or a CRD would delete a live object whose annotations forbid that.
// No inventory lists a hook's object, or what a deleted Release has left behind, so this asks the cluster.
func (p *pass) holdsProtectedObject(ctx context.Context, holder manifest.Ref, cause core.DeletionCause) (bool, error) {
	for object, err := range p.destination.Target.Contents(ctx, holder) {
		if err != nil {
			return false, fmt.Errorf("listing the objects in %s before its deletion: %w", holder, err)
		}
		// A controller may copy the annotations of its own object, as a Deployment's does to the ReplicaSets.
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
	// holders are the Namespaces and CRDs among them.
	holders []manifest.Ref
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
			c.holders = append(c.holders, ref)
		}
		if ref.Name = ""; !slices.Contains(c.kinds, ref) {
			c.kinds = append(c.kinds, ref)
		}
	}
	return c
}

// noteNeeds notes the candidates that a neighbour's current or next render holds, or has objects in.
func (p *pass) noteNeeds(ctx context.Context, others *otherReleases, other neighbour, candidates candidates) error {
	current, err := p.outlines.current(ctx, other.Release)
	if err != nil {
		return err
	}
	next, err := p.outlines.next(ctx, other.Release)
	if err != nil {
		return err
	}
	noteUse := func(ref manifest.Ref) {
		for _, holder := range candidates.holders {
			if !others.inUse.Has(holder.ID()) && p.holds(holder, ref) && p.mayWrite(ctx, other, ref) {
				others.inUse.Insert(holder.ID())
			}
		}
	}
	for _, render := range []*manifest.Render{&current.Render, &next.Render} {
		for ref := range render.Refs() {
			noteUse(ref)
			// To compare the names first spares parsing the API version of every object of every Release.
			if other.DeletionTimestamp == nil && candidates.names.Has(ref.Name) && candidates.ids.Has(ref.ID()) && p.mayWrite(ctx, other, ref) {
				others.successors[ref.ID()] = other.key()
			}
		}
	}
	for _, holder := range candidates.holders {
		if holder.Is(manifest.Namespace) && holder.Name == other.Namespace && p.destination.Target.ClusterKey() == "" {
			others.inUse.Insert(holder.ID())
		}
	}
	// What a Release has dropped and not deleted is still that Release's.
	for _, object := range current.Inherited {
		if len(candidates.holders) > 0 && p.ownerOf(ctx, object.Ref).OwnerUID == other.UID {
			noteUse(object.Ref)
		}
	}
	return nil
}

// holds reports whether deleting a Namespace or a CRD would delete an object.
func (p *pass) holds(holder, object manifest.Ref) bool {
	if holder.Is(manifest.Namespace) {
		return holder.Name == object.Namespace
	}
	if _, group, _ := strings.Cut(holder.Name, "."); group != object.ID().Group {
		return false
	}
	// When in doubt, an object of the CRD's group is taken to be of its kind.
	name, err := p.destination.Target.CRDName(object.GroupVersionKind())
	return err != nil || name == holder.Name
}
