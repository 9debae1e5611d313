package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// hasReservedIndex finds the Releases whose current sync has reserved its objects, and has not applied them all.
const hasReservedIndex = "hasReserved"

func indexHasReserved(obj client.Object) []string {
	release := obj.(*core.Release)
	return []string{strconv.FormatBool(protocol.IsApplying(release) && protocol.Reached(release, core.StageGates))}
}

// reservedBeforeRestart returns the holder of each object that a sync of this shard has reserved in an earlier process. Such a sync
// may wait for a hook or an approval for a long time before it reserves its objects again.
func (r *reconciler) reservedBeforeRestart(ctx context.Context, objects []manifest.Object) (map[manifest.ID]types.NamespacedName, error) {
	if len(objects) == 0 || protocol.Reached(r.Release, core.StageGates) {
		return nil, nil
	}
	var list core.ReleaseList
	if err := r.GetClient().List(ctx, &list, client.MatchingFields{hasReservedIndex: "true"}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var earlier []*core.Release
	for i := range list.Items {
		other := &list.Items[i]
		holder := apply.Ownership{Owner: client.ObjectKeyFromObject(other), OwnerUID: other.UID}
		if holder.Owner != r.key && !r.reservations.has(holder, protocol.CurrentSync(other).Number) {
			earlier = append(earlier, other)
		}
	}
	return r.holdersAmong(ctx, objects, earlier)
}

// holdersAmong returns, for each of the objects, the Release among others whose current sync will apply it to the same cluster.
func (r *reconciler) holdersAmong(ctx context.Context, objects []manifest.Object, others []*core.Release) (map[manifest.ID]types.NamespacedName, error) {
	ctx, cancel := context.WithTimeout(ctx, otherShardTimeout)
	defer cancel()
	wanted, holders := sets.New[manifest.ID](), map[manifest.ID]types.NamespacedName{}
	for _, object := range objects {
		wanted.Insert(object.ID())
	}
	r.loadOutlines(ctx, others)
	for _, other := range others {
		content, err := r.outlines.current(ctx, other)
		if errors.Is(err, revision.ErrCorrupt) {
			// That sync cannot apply anything, so it must not stop every other sync.
			continue
		} else if err != nil {
			return nil, fmt.Errorf("finding the objects that Release %s has reserved: %w", client.ObjectKeyFromObject(other), err)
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
