package syncer

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// reservations let a sync take all of its new objects or none. An object's owner label does that only for the one object,
// and only once the watch of the other Release's identity has seen it.
//
// They are kept in memory. After a restart each sync reserves its objects again before its next write.
type reservations struct {
	mutex     sync.Mutex
	byObject  map[reservedObject]*reservation
	byRelease map[types.NamespacedName]*reservation
}

type reservedObject struct {
	cluster string
	manifest.ID
}

// reservation is the objects that one sync of a Release is to create or take over.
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

// reserve reserves the objects of the current sync that are not the Release's yet, or returns those that another Release has.
// It is first called after the dry run, so that a Release cannot reserve what its identity may not write.
func (p *pass) reserve(ctx context.Context) []fault {
	wanted := &reservation{holder: apply.Ownership{Owner: p.key, OwnerUID: p.release.UID}, sync: p.content.Number}
	if p.reservations.has(wanted.holder, wanted.sync) {
		return nil
	}
	var objects []manifest.Object
	var faults []fault
	for _, object := range p.content.Objects() {
		marks := p.ownerOf(ctx, object.Ref)
		if marks.OwnerUID == p.release.UID || isLeftOut(object, p.overrides()) {
			continue
		}
		if err := p.checkOwner(ctx, object.Ref, marks); err != nil {
			faults = append(faults, fault{object, err})
		}
		objects = append(objects, object)
		wanted.objects = append(wanted.objects, reservedObject{p.destination.Target.ClusterKey(), object.ID()})
	}
	if len(faults) > 0 {
		return faults
	}
	holders, taken := p.reservations.take(wanted, func(other *reservation) bool {
		release, err := p.cachedRelease(ctx, other.holder)
		return err != nil || release != nil && isApplying(release, other.sync)
	})
	for i, object := range objects {
		holder, found := holders[i]
		if !found {
			continue
		}
		err := fmt.Errorf("%s %w, %s", object.Ref, errOwned, holder)
		if taken {
			// The other Release may have applied the object so recently that this identity's watch does not show it.
			err = p.checkLiveOwner(ctx, object.Ref)
		}
		if err != nil {
			faults = append(faults, fault{object, err})
		}
	}
	if taken && len(faults) > 0 {
		p.reservations.drop(p.key)
	}
	return faults
}

// isApplying reports whether a sync of a Release may still apply objects. The cached Release may not show the sync yet.
func isApplying(release *core.Release, sync int64) bool {
	current := protocol.CurrentSync(release).Number
	return release.DeletionTimestamp == nil && (current < sync || current == sync && !protocol.Reached(release, core.StagePrune))
}

func (p *pass) checkLiveOwner(ctx context.Context, ref manifest.Ref) error {
	live, err := apply.Get(ctx, p.destination.Target, ref)
	if live == nil {
		return err
	}
	return p.checkOwner(ctx, ref, apply.OwnershipOf(live))
}
