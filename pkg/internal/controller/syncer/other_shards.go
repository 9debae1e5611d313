package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
)

const (
	// otherShardTimeout limits the requests that find out about the Releases of other shards.
	otherShardTimeout = 30 * time.Second
	// followInterval is how often a Release is reconciled while it follows a Release of another shard. That is the only way in
	// which it notices a change while the cache of all shards is stopped.
	followInterval = time.Minute
	// keepUnused is how long a shard remembers what it has read about other shards.
	keepUnused = 5 * time.Minute
)

// prepareAllShards lets the changes of other shards' Releases wake the Releases that follow them.
func (s *syncer) prepareAllShards(ctx context.Context, all cache.Cache) error {
	informer, err := all.GetInformer(ctx, &core.Release{})
	if err != nil {
		return err
	}
	wake := func(obj any) {
		if release, ok := obj.(*core.Release); ok && !s.Shard.Owns(release.Namespace) {
			s.followers.wake(release)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: wake, UpdateFunc: func(_, obj any) { wake(obj) }, DeleteFunc: wake})
	return errors.Join(err, all.IndexField(ctx, &core.Release{}, dependsOnIndex, indexDependsOn))
}

// maintainOtherShards runs until the context ends.
func (s *syncer) maintainOtherShards(ctx context.Context) error {
	isOfOtherShard := func(release types.NamespacedName) bool { return !s.Shard.Owns(release.Namespace) }
	wait.UntilWithContext(ctx, func(context.Context) {
		s.followers.wakeAll(isOfOtherShard)
		s.allShards.StopIfUnused(keepUnused)
		s.outlines.forgetUnused(isOfOtherShard, keepUnused)
		s.shardPolls.forgetUnused(keepUnused)
	}, followInterval)
	return nil
}

// scopeOf returns the cached objects that include those of a namespace.
func (r *reconciler) scopeOf(ctx context.Context, namespace string) (framework.Scope, error) {
	if r.Shard.Owns(namespace) {
		return r.Scope(), nil
	}
	return r.scopeOfAll(ctx)
}

// scopeOfAll returns the cached objects of all namespaces. It must not be called in parallel.
func (r *reconciler) scopeOfAll(ctx context.Context) (framework.Scope, error) {
	if r.allScope.Reader == nil && r.allScopeErr == nil {
		r.allScope, r.allScopeErr = r.allShards.Scope(ctx, r.key)
	}
	return r.allScope, r.allScopeErr
}

// loadOutlines reads the revisions of other shards in parallel, so that outlines.current then finds them in memory. It ignores
// errors, because outlines.current tries again and returns them.
func (r *reconciler) loadOutlines(ctx context.Context, releases []*core.Release) {
	ofOtherShards := slices.DeleteFunc(slices.Clone(releases), func(other *core.Release) bool { return r.Shard.Owns(other.Namespace) })
	workqueue.ParallelizeUntil(ctx, parallelRequests, len(ofOtherShards), func(i int) { _, _ = r.outlines.current(ctx, ofOtherShards[i]) })
}

// destinationOf returns the Destination of another Release.
func (r *reconciler) destinationOf(ctx context.Context, other *core.Release) (framework.Destination, error) {
	scope, err := r.scopeOf(ctx, other.Namespace)
	if err != nil {
		return framework.Destination{}, err
	}
	if cluster, err := scope.ClusterOf(ctx, other); err == nil && areOtherClusters(cluster, r.destination.Cluster) {
		// This keeps a shard from connecting to every Cluster of the other shards.
		return framework.Destination{Cluster: cluster}, nil
	}
	destination, err := scope.Destination(ctx, other)
	switch {
	case !errors.Is(err, framework.ErrConnecting):
		return destination, err
	case r.Shard.Owns(other.Namespace) || destination.Cluster.Status.Server == "":
		return destination, nil
	default:
		// The other shard may have been using this Cluster for a long time, so it must not be taken for another cluster.
		return destination, fmt.Errorf("waiting for the first contact with Cluster %s", client.ObjectKeyFromObject(destination.Cluster))
	}
}

// areOtherClusters reports whether the statuses of two Clusters show that they are not the same cluster.
func areOtherClusters(a, b *core.Cluster) bool {
	return a.Status.ClusterID != "" && b.Status.ClusterID != "" && a.Status.ClusterID != b.Status.ClusterID
}

// sourcesOf returns the refs that a Release reads, without revisions.
func (r *reconciler) sourcesOf(ctx context.Context, release *core.Release) ([]renderer.Poll, error) {
	scope, err := r.scopeOf(ctx, release.Namespace)
	if err != nil {
		return nil, err
	}
	return renderer.UnpolledSourcesOf(ctx, scope, release), nil
}

// requestPoll asks a Release to poll its sources after a time, unless that has been asked already. It returns true once the given
// version of the Release shows the result of such a poll.
func (s *syncer) requestPoll(release *core.Release, since time.Time) bool {
	if s.Shard.Owns(release.Namespace) {
		return s.polls.request(release, since)
	}
	return s.shardPolls.request(release, since)
}
