package syncer

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// neighbor is another Release that deploys to the same cluster.
type neighbor struct {
	*core.Release
	// target is nil while that Release's cluster cannot be reached.
	target *target.Target
}

func (n neighbor) key() types.NamespacedName {
	return client.ObjectKeyFromObject(n.Release)
}

// allReleases returns the cached Releases of all shards.
func (r *reconciler) allReleases(ctx context.Context, options ...client.ListOption) ([]core.Release, error) {
	scope, err := r.scopeOfAll(ctx)
	if err != nil {
		return nil, err
	}
	var list core.ReleaseList
	err = scope.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// neighbors returns those of the Releases that deploy to the same cluster as this Release, sorted by namespace and name.
func (r *reconciler) neighbors(ctx context.Context, all []core.Release) (found []neighbor, err error) {
	destinations := map[types.NamespacedName]framework.Destination{}
	for i := range all {
		other := &all[i]
		key := types.NamespacedName{Namespace: other.Namespace, Name: other.Spec.ClusterRef.Name}
		destination, known := destinations[key]
		if !known {
			// The loop goes on after an error, so that all Clusters are contacted at the same time.
			var destinationErr error
			if destination, destinationErr = r.destinationOf(ctx, other); destinationErr != nil {
				err = destinationErr
			}
			destinations[key] = destination
		}
		if err == nil && other.UID != r.Release.UID && destination.IsSameCluster(r.destination) {
			found = append(found, neighbor{other, destination.Target})
		}
	}
	slices.SortFunc(found, func(a, b neighbor) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, err
}

// mayWrite reports whether a neighbor's identity is allowed to apply an object. A Release without that permission must not
// keep the object from being deleted, or any tenant could block the deletions of any other. If the check fails, mayWrite reports true.
func (r *reconciler) mayWrite(ctx context.Context, other neighbor, ref manifest.Ref) bool {
	if other.target == nil || other.target == r.destination.Target {
		return true
	}
	key := permission{other.target, ref}
	allowed, known := r.permissions[key]
	if !known {
		var err error
		allowed, err = other.target.MayPatch(ctx, ref)
		allowed = allowed || err != nil
		r.permissions[key] = allowed
	}
	return allowed
}

// permission is the key under which mayWrite caches an answer for the rest of the reconcile.
type permission struct {
	identity *target.Target
	object   manifest.Ref
}
