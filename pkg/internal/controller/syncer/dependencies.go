package syncer

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
)

// dependencyWait says why the next sync has to wait for another Release. It returns nil if the sync does not have to.
func (r *reconciler) dependencyWait(ctx context.Context) (*dependency.Wait, error) {
	others := &cachedReleases{reconciler: r, ctx: ctx}
	wait := dependency.Check(r.Release, others)
	return wait, others.err
}

// cachedReleases reads other Releases from the cache, and has this Release reconciled again when one that it has read changes.
type cachedReleases struct {
	*reconciler
	ctx context.Context
	// err is the first error. It must be checked, because a Release that cannot be read looks like one that does not exist.
	err       error
	namespace []core.Release
}

func (c *cachedReleases) Get(key types.NamespacedName) *core.Release {
	c.followers.follow(c.key, key)
	release := &core.Release{}
	scope, err := c.scopeOf(c.ctx, key.Namespace)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return nil
	}
	if err := scope.Get(c.ctx, key, release, client.UnsafeDisableDeepCopy); err != nil {
		c.err = cmp.Or(c.err, client.IgnoreNotFound(err))
		return nil
	}
	return release
}

func (c *cachedReleases) OfCluster(release *core.Release) (found []*core.Release) {
	if len(c.namespace) == 0 || c.namespace[0].Namespace != release.Namespace {
		var list core.ReleaseList
		scope, err := c.scopeOf(c.ctx, release.Namespace)
		if err == nil {
			err = scope.List(c.ctx, &list, client.InNamespace(release.Namespace), client.UnsafeDisableDeepCopy)
		}
		c.err, c.namespace = cmp.Or(c.err, err), list.Items
	}
	for i := range c.namespace {
		if c.namespace[i].Spec.ClusterRef.Name == release.Spec.ClusterRef.Name {
			found = append(found, &c.namespace[i])
		}
	}
	return found
}

// dependsOnIndex finds the Releases that list a Release in spec.dependsOn, by that Release's namespace and name.
const dependsOnIndex = "dependsOn"

func indexDependsOn(release client.Object) (keys []string) {
	for _, key := range dependency.Keys(release.(*core.Release)) {
		keys = append(keys, key.String())
	}
	return keys
}

// dependents returns the Releases that the deletion of this Release waits for, sorted by namespace and name.
func (r *reconciler) dependents(ctx context.Context) (found []core.Dependent, err error) {
	all, err := r.allReleases(ctx, client.MatchingFields{dependsOnIndex: r.key.String()})
	if err != nil {
		return nil, err
	}
	others := &cachedReleases{reconciler: r, ctx: ctx}
	for i := range all {
		// The second read subscribes to the dependent, and notices a change that came after the list.
		if other := &all[i]; dependency.HoldsUpDeletion(others.Get(client.ObjectKeyFromObject(other)), r.Release, others) {
			found = append(found, core.Dependent{Namespace: other.Namespace, Name: other.Name, UID: other.UID})
		}
	}
	slices.SortFunc(found, func(a, b core.Dependent) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, others.err
}
