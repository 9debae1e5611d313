package rollout

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// neededRevisions returns the names of the FleetRevisions of the stored candidates, and of the current template.
func (r *reconciler) neededRevisions() sets.Set[string] {
	names := sets.New(fleet.RevisionName(r.fleet))
	for _, candidate := range r.fleet.Status.Candidates {
		names.Insert(candidate.FleetRevision)
	}
	return names
}

// cachedRevisions returns the metadata of the Fleet's FleetRevisions.
func (r *reconciler) cachedRevisions(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("FleetRevisionList"))
	err := r.GetClient().List(ctx, &list, client.InNamespace(r.fleet.Namespace), client.MatchingLabels{core.LabelFleetUID: string(r.fleet.UID)})
	return list.Items, err
}

// loadTemplates reads the FleetRevisions that are not in memory yet. If the current template may become a candidate, it stores
// that template first, so that no status refers to a FleetRevision that does not exist.
func (r *reconciler) loadTemplates(ctx context.Context, mayBecomeCandidate bool) error {
	cached, err := r.cachedRevisions(ctx)
	if err != nil {
		return err
	}
	// The UID is compared because after a restore, the same name can stand for another template.
	existing := sets.New[types.UID]()
	for _, revision := range cached {
		existing.Insert(revision.UID)
	}
	loaded := map[string]*core.FleetRevision{}
	for name := range r.neededRevisions() {
		if known := r.templates[name]; known != nil && existing.Has(known.UID) {
			loaded[name] = known
			continue
		}
		revision := &core.FleetRevision{}
		err := r.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: r.fleet.Namespace, Name: name}, revision)
		if apierrors.IsNotFound(err) && name == fleet.RevisionName(r.fleet) && mayBecomeCandidate {
			if revision, err = r.createRevision(ctx); err != nil {
				return fmt.Errorf("creating FleetRevision %s: %w", name, err)
			}
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading FleetRevision %s: %w", name, err)
		} else if err == nil {
			revision.ManagedFields, loaded[name] = nil, revision
		}
	}
	r.templates = loaded
	return nil
}

func (r *reconciler) createRevision(ctx context.Context) (*core.FleetRevision, error) {
	revision := &core.FleetRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.fleet.Namespace, Name: fleet.RevisionName(r.fleet),
			Labels: map[string]string{core.LabelFleet: r.fleet.Name, core.LabelFleetUID: string(r.fleet.UID)},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: core.SchemeGroupVersion.String(), Kind: "Fleet", Name: r.fleet.Name, UID: r.fleet.UID, Controller: new(true)},
			},
		},
		Spec: core.FleetRevisionSpec{FleetName: r.fleet.Name, TemplateGeneration: fleet.TemplateGeneration(r.fleet), Template: *r.fleet.Spec.Template.DeepCopy()},
	}
	if err := r.confirm(ctx); err != nil {
		return nil, err
	}
	return revision, r.GetClient().Create(ctx, revision)
}

// deleteRevisions deletes the Fleet's FleetRevisions, except for the named ones.
func (r *reconciler) deleteRevisions(ctx context.Context, keep sets.Set[string]) error {
	cached, err := r.cachedRevisions(ctx)
	if err != nil {
		return err
	}
	for _, revision := range cached {
		if keep.Has(revision.Name) {
			continue
		}
		if err := r.confirm(ctx); err != nil {
			return err
		}
		unused := &core.FleetRevision{ObjectMeta: metav1.ObjectMeta{Namespace: revision.Namespace, Name: revision.Name}}
		if err := r.GetClient().Delete(ctx, unused); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting FleetRevision %s: %w", revision.Name, err)
		}
	}
	return nil
}

// desiredKey contains all inputs of fleet.Desired.
type desiredKey struct {
	revision, cluster       types.UID
	number                  int64
	sources, clusterVersion string
}

type desiredResult struct {
	release *core.Release
	err     error
}

// cachedDesired returns a function for fleetplan.Input.Desired that reuses the results of the previous reconcile. Expanding the
// template for each member would otherwise take most of the time of each reconcile.
func (r *reconciler) cachedDesired() func(*core.FleetCandidate, *core.Cluster) (*core.Release, error) {
	previous, sources := r.desired, map[*core.FleetCandidate]string{}
	r.desired = map[desiredKey]desiredResult{}
	return func(candidate *core.FleetCandidate, cluster *core.Cluster) (*core.Release, error) {
		revision := r.templates[candidate.FleetRevision]
		if revision == nil {
			return nil, fmt.Errorf("FleetRevision %s, the template of candidate %d, has been deleted; let a newer candidate reach this stage", candidate.FleetRevision, candidate.Number)
		}
		if sources[candidate] == "" {
			sources[candidate] = naming.Digest(candidate.Sources)
		}
		key := desiredKey{revision.UID, cluster.UID, candidate.Number, sources[candidate], cluster.ResourceVersion}
		result, found := r.desired[key]
		if !found {
			if result, found = previous[key]; !found {
				result.release, result.err = fleet.Desired(r.fleet, &revision.Spec.Template, candidate, cluster)
			}
			r.desired[key] = result
		}
		return result.release, result.err
	}
}
