package syncer

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// reserveAcrossShards returns a failure for each new object of the current sync that a Release of another shard has reserved or
// has applied. The stored status says that this sync is reserving, so every sync that reserves later sees this one.
func (r *reconciler) reserveAcrossShards(ctx context.Context) (failures []syncplan.Failure, err error) {
	objects := r.newObjects(ctx)
	holders, err := r.reservedByOtherShards(ctx, objects)
	if err != nil {
		return nil, err
	}
	// The objects are read after the Releases. A sync that had ended by then has applied them, although no watch may show that yet.
	failures = r.forEachObject(ctx, objects, func(i int) error {
		if holder, found := holders[objects[i].ID()]; found {
			return ownedByOtherError(objects[i].Ref, holder)
		}
		return r.checkLiveOwner(ctx, objects[i].Ref)
	})
	if len(failures) > 0 {
		r.reservations.drop(r.key)
	}
	return failures, nil
}

func (r *reconciler) reservedByOtherShards(ctx context.Context, objects []manifest.Object) (map[manifest.ID]types.NamespacedName, error) {
	ctx, cancel := context.WithTimeout(ctx, otherShardTimeout)
	defer cancel()
	applying, err := r.applying.List(ctx, r.stored)
	if err != nil {
		return nil, err
	}
	applying = slices.DeleteFunc(applying, func(other *core.Release) bool {
		return r.Shard.Owns(other.Namespace) || !reservedEarlier(other, r.stored)
	})
	wanted, holders := sets.New[manifest.ID](), map[manifest.ID]types.NamespacedName{}
	for _, object := range objects {
		wanted.Insert(object.ID())
	}
	if err := r.loadOutlines(ctx, applying); err != nil {
		return nil, err
	}
	for _, other := range applying {
		content, err := r.outlines.current(ctx, other)
		if err != nil {
			return nil, err
		}
		contested := slices.DeleteFunc(slices.Clone(content.Objects()), func(object manifest.Object) bool {
			return !wanted.Has(object.ID()) || !syncplan.NeedsReservation(object, other.Status.LastAttempted.Overrides)
		})
		if len(contested) == 0 {
			continue
		}
		destination, err := r.destinationOf(ctx, other)
		if err != nil {
			return nil, err
		}
		if !destination.IsSameCluster(r.destination) {
			continue
		}
		for _, object := range contested {
			holders[object.ID()] = client.ObjectKeyFromObject(other)
		}
	}
	return holders, nil
}

// reservedEarlier reports whether another Release that is applying comes before this Release, which is reserving. If both are
// reserving, the first write decides. A Release that is written again has to check again, because its next write would conflict.
func reservedEarlier(other, reserving *core.Release) bool {
	return !other.Status.LastAttempted.Reserving || target.IsOlder(other.ResourceVersion, reserving.ResourceVersion)
}
