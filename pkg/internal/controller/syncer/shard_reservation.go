package syncer

import (
	"context"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// reserveAcrossShards returns a failure for each new object of the current sync that a Release of another shard has reserved or
// has applied. The stored status says that this sync is reserving, so every sync that reserves later sees this one.
func (r *reconciler) reserveAcrossShards(ctx context.Context) (failures []syncplan.Failure, err error) {
	// The dry run may have been made by an earlier process, with another number of shards.
	if failures = r.reserve(ctx); len(failures) > 0 || !r.Shard.HasOthers() {
		return failures, nil
	}
	applying, err := r.applying.List(ctx, r.stored)
	if err != nil {
		return nil, err
	}
	objects := r.newObjects(ctx)
	holders, err := r.holdersAmong(ctx, objects, slices.DeleteFunc(applying, func(other *core.Release) bool {
		return r.Shard.Owns(other.Namespace) || !reservedEarlier(other, r.stored)
	}))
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

// reservedEarlier reports whether another Release that is applying comes before this Release, which is reserving. If both are
// reserving, the first write decides. A Release that is written again has to check again, because its next write would conflict.
func reservedEarlier(other, reserving *core.Release) bool {
	return !other.Status.LastAttempted.Reserving || target.IsOlder(other.ResourceVersion, reserving.ResourceVersion)
}
