package syncer

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
)

// seenSources is what a Release had last seen of its sources when its status was written.
type seenSources struct {
	release types.UID
	// resourceVersion is that of the first version of the Release whose status is based on these polls.
	resourceVersion string
	polls           []renderer.Poll
}

// seenBy returns nil if the Release has not finished a reconcile with a render since this process started.
func (s *syncer) seenBy(release *core.Release) *seenSources {
	if value, found := s.seen.Load(client.ObjectKeyFromObject(release)); found && value.(*seenSources).release == release.UID {
		return value.(*seenSources)
	}
	return nil
}

// recordPolls is called after a successful reconcile. It wakes the Releases that may be waiting for this one to see a commit,
// because a poll that finds nothing new does not change the status.
func (r *reconciler) recordPolls(ctx context.Context) {
	if known := r.seenBy(r.stored); r.ownPolls == nil || known != nil && slices.Equal(known.polls, r.ownPolls) {
		return
	}
	r.seen.Store(r.key, &seenSources{r.stored.UID, r.stored.ResourceVersion, r.ownPolls})
	for _, follower := range r.followers.take(ctx, r.stored) {
		r.requeue(follower.NamespacedName)
	}
}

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
	if err := c.GetClient().Get(c.ctx, key, release, client.UnsafeDisableDeepCopy); err != nil {
		c.err = cmp.Or(c.err, client.IgnoreNotFound(err))
		return nil
	}
	return release
}

func (c *cachedReleases) OfCluster(release *core.Release) (found []*core.Release) {
	if len(c.namespace) == 0 || c.namespace[0].Namespace != release.Namespace {
		var list core.ReleaseList
		c.err = cmp.Or(c.err, c.GetClient().List(c.ctx, &list, client.InNamespace(release.Namespace), client.UnsafeDisableDeepCopy))
		c.namespace = list.Items
	}
	for i := range c.namespace {
		if c.namespace[i].Spec.ClusterRef.Name == release.Spec.ClusterRef.Name {
			found = append(found, &c.namespace[i])
		}
	}
	return found
}

func (c *cachedReleases) UnseenRevision(other *core.Release) string {
	ours := c.ownPolls
	if known := c.seenBy(c.Release); ours == nil && known != nil {
		ours = known.polls
	} else if ours == nil {
		// The stored render was made before this process started, so any poll of this process is recent enough.
		ours = c.renderer.UnpolledSourcesOf(c.ctx, c.Release)
	}
	// The other Release's status may not show its polls yet. A pinned Release does not poll.
	var theirs []renderer.Poll
	if known := c.seenBy(other); known != nil && other.Pin == nil && !target.IsOlder(other.ResourceVersion, known.resourceVersion) {
		theirs = known.polls
	}
	unseen, found := firstUnseen(ours, c.renderer.UnpolledSourcesOf(c.ctx, other), theirs, ptr.Deref(other.Status.Render, core.RenderStatus{}).Revision)
	if !found {
		return ""
	}
	// If the two Releases use different source objects, the other's next poll could be a long time away.
	c.polls.request(other, unseen.StartedAt)
	return cmp.Or(unseen.Revision, ptr.Deref(c.Release.Status.Render, core.RenderStatus{}).Revision, "unknown")
}

// firstUnseen returns the first of our polls that is about one of the other Release's sources, and that the other Release is behind.
// The other Release is not behind if it has found the same revision, or has polled no earlier. rendered is the revision in its status.
func firstUnseen(ours, theirSources, theirs []renderer.Poll, rendered string) (renderer.Poll, bool) {
	for _, poll := range ours {
		for _, source := range theirSources {
			isSeen := poll.Revision != "" && poll.Revision == rendered || slices.ContainsFunc(theirs, func(other renderer.Poll) bool {
				return other.Ref == source.Ref && (other.Revision == poll.Revision || !other.StartedAt.Before(poll.StartedAt))
			})
			if poll.MayBeSameRef(source.Ref) && !isSeen {
				return poll, true
			}
		}
	}
	return renderer.Poll{}, false
}

// dependents returns the Releases that list this Release in spec.dependsOn, sorted by namespace and name.
func (r *reconciler) dependents(ctx context.Context) (found []core.Dependent, err error) {
	var all core.ReleaseList
	if err := r.GetClient().List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	others := &cachedReleases{reconciler: r, ctx: ctx}
	dependsOnUs := func(other *core.Release) bool { return other != nil && slices.Contains(dependency.Keys(other), r.key) }
	for i := range all.Items {
		// The second read subscribes to the dependent, and notices a change that came after the list.
		if other := &all.Items[i]; dependsOnUs(other) && dependsOnUs(others.Get(client.ObjectKeyFromObject(other))) {
			found = append(found, core.Dependent{Namespace: other.Namespace, Name: other.Name, UID: other.UID})
		}
	}
	slices.SortFunc(found, func(a, b core.Dependent) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, others.err
}
