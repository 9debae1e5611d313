package syncer

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// reservations make sure that when two Releases render the same new objects, one of them gets all the objects and the other none.
// The owner label is not enough for that: it protects only one object, and only once the other Release's watch has shown it.
//
// Reservations are kept in memory. After a restart, each sync reserves its objects again before its next write, and until then
// reservedBeforeRestart finds them in its stored render. Between shards, reserveAcrossShards does the same through the status.
type reservations struct {
	mutex     sync.Mutex
	byObject  map[reservedObject]*reservation
	byRelease map[types.NamespacedName]*reservation
}

type reservedObject struct {
	cluster string
	manifest.ID
}

// reservation lists the objects that one sync of a Release will create or take over.
type reservation struct {
	holder  apply.Ownership
	sync    int64
	objects []reservedObject
}

func newReservations() *reservations {
	return &reservations{byObject: map[reservedObject]*reservation{}, byRelease: map[types.NamespacedName]*reservation{}}
}

func (r *reservations) has(holder apply.Ownership, sync int64) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	known := r.byRelease[holder.Owner]
	return known != nil && known.holder == holder && known.sync == sync
}

// take replaces a Release's reservation, unless one of the objects is reserved by a sync that is still applying.
// It returns, by index, the holder of each object that was reserved by another Release.
func (r *reservations) take(wanted *reservation, isApplying func(*reservation) bool) (holders map[int]types.NamespacedName, taken bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	applying, finished := map[int]types.NamespacedName{}, map[int]types.NamespacedName{}
	for i, object := range wanted.objects {
		switch other := r.byObject[object]; {
		case other == nil || other.holder.Owner == wanted.holder.Owner:
		case isApplying(other):
			applying[i] = other.holder.Owner
		default:
			finished[i] = other.holder.Owner
		}
	}
	if len(applying) > 0 {
		return applying, false
	}
	r.dropLocked(wanted.holder.Owner)
	r.byRelease[wanted.holder.Owner] = wanted
	for _, object := range wanted.objects {
		r.byObject[object] = wanted
	}
	return finished, true
}

func (r *reservations) drop(release types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.dropLocked(release)
}

func (r *reservations) dropLocked(release types.NamespacedName) {
	if known := r.byRelease[release]; known != nil {
		for _, object := range known.objects {
			if r.byObject[object] == known {
				delete(r.byObject, object)
			}
		}
		delete(r.byRelease, release)
	}
}

// reserve reserves the objects of the current sync that the Release does not own yet. It fails if another Release has any of them.
// It is first called after the dry run, so that a Release cannot reserve objects that its identity may not write.
func (r *reconciler) reserve(ctx context.Context) []syncplan.Failure {
	wanted := &reservation{holder: apply.Ownership{Owner: r.key, OwnerUID: r.Release.UID}, sync: r.Content.Number}
	if r.reservations.has(wanted.holder, wanted.sync) {
		return nil
	}
	objects := r.newObjects(ctx)
	earlier, err := r.reservedBeforeRestart(ctx, objects)
	if err != nil {
		return failuresOf(err)
	}
	var failures []syncplan.Failure
	for _, object := range objects {
		err := r.checkOwner(ctx, object.Ref, r.ownerOf(ctx, object.Ref))
		if holder, found := earlier[object.ID()]; found && err == nil {
			err = ownedByOtherError(object.Ref, holder)
		}
		if err != nil {
			failures = append(failures, classify(object, err))
		}
		wanted.objects = append(wanted.objects, reservedObject{r.destination.Target.ClusterKey(), object.ID()})
	}
	if len(failures) > 0 {
		return failures
	}
	holders, taken := r.reservations.take(wanted, func(other *reservation) bool {
		release, err := r.owningRelease(ctx, other.holder)
		return err != nil || release != nil && isApplying(release, other.sync)
	})
	for i, object := range objects {
		holder, found := holders[i]
		if !found {
			continue
		}
		err := ownedByOtherError(object.Ref, holder)
		if taken {
			// The other Release may have applied the object so recently that this identity's watch does not show it.
			err = r.checkLiveOwner(ctx, object.Ref)
		}
		if err != nil {
			failures = append(failures, classify(object, err))
		}
	}
	if taken && len(failures) > 0 {
		r.reservations.drop(r.key)
	}
	return failures
}

// newObjects returns the objects that the current sync has to reserve.
func (r *reconciler) newObjects(ctx context.Context) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(r.Content.Objects()), func(object manifest.Object) bool {
		return !syncplan.NeedsReservation(object, r.overrides()) || r.ownerOf(ctx, object.Ref).OwnerUID == r.Release.UID
	})
}

// isApplying reports whether a sync of a Release may still apply objects. The cached Release may not show the sync yet.
func isApplying(release *core.Release, sync int64) bool {
	current := protocol.CurrentSync(release).Number
	return release.DeletionTimestamp == nil && (current < sync || current == sync && !protocol.Reached(release, core.StagePrune))
}

func (r *reconciler) checkLiveOwner(ctx context.Context, ref manifest.Ref) error {
	live, err := apply.GetMetadata(ctx, r.destination.Target, ref)
	if live == nil {
		return err
	}
	return r.checkOwner(ctx, ref, apply.OwnershipOf(live))
}
