package syncer

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

const (
	// reservingInterval is the time between two checks of whether a Release of another shard has finished reserving.
	reservingInterval = 50 * time.Millisecond
	// reservingTimeout limits that wait, because the other shard may be down. The sync then fails, and is retried.
	reservingTimeout = 10 * time.Second
)

// reserveAcrossShards returns a failure for each new object of the current sync that a Release of another shard has reserved or
// has applied. The stored status says that this sync is reserving, so every sync that reserves later sees this one.
func (r *reconciler) reserveAcrossShards(ctx context.Context) (failures []syncplan.Failure, err error) {
	// The dry run may have been made by an earlier process, with another number of shards.
	if failures = r.reserve(ctx); len(failures) > 0 || !r.Shard.HasOthers() {
		return failures, nil
	}
	objects := r.newObjects(ctx)
	holders, err := r.holdersInOtherShards(ctx, objects)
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

// holdersInOtherShards returns, for each of the objects, the Release of another shard that comes before this one. While such a
// Release is still reserving, it can lose its place. This function waits for its result, because otherwise both syncs could fail.
func (r *reconciler) holdersInOtherShards(ctx context.Context, objects []manifest.Object) (holders map[manifest.ID]types.NamespacedName, err error) {
	deadline := time.Now().Add(reservingTimeout)
	err = wait.PollUntilContextCancel(ctx, reservingInterval, true, func(ctx context.Context) (bool, error) {
		applying, err := r.applying.List(ctx, r.stored)
		if err != nil {
			return false, err
		}
		earlier := slices.DeleteFunc(applying, func(other *core.Release) bool {
			return r.Shard.Owns(other.Namespace) || !reservedEarlier(other, r.stored)
		})
		holders, err = r.holdersAmong(ctx, objects, earlier)
		return !hasReservingHolder(holders, earlier) || time.Now().After(deadline), err
	})
	return holders, err
}

// hasReservingHolder reports whether one of the holders is still reserving.
func hasReservingHolder(holders map[manifest.ID]types.NamespacedName, applying []*core.Release) bool {
	names := sets.New(slices.Collect(maps.Values(holders))...)
	return slices.ContainsFunc(applying, func(release *core.Release) bool {
		return release.Status.LastAttempted.Reserving && names.Has(client.ObjectKeyFromObject(release))
	})
}

// reservedEarlier reports whether another Release that is applying comes before this Release, which is reserving. If both are
// reserving, the first write decides. A Release that is written again has to check again, because its next write would conflict.
func reservedEarlier(other, reserving *core.Release) bool {
	return !other.Status.LastAttempted.Reserving || target.IsOlder(other.ResourceVersion, reserving.ResourceVersion)
}
