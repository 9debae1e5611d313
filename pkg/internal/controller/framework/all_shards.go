package framework

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
)

const (
	// catchUpInterval is the time between two checks of whether a cache of all shards has a version of a Release.
	catchUpInterval = 5 * time.Millisecond
	// catchUpTimeout ends a reconcile that waits for that cache. The cache keeps loading, and the reconcile is retried.
	catchUpTimeout = 10 * time.Second
)

// AllShards is a cache of the Releases, Clusters and sources of all namespaces. A shard needs it only while a Release deletes
// objects or depends on another shard, so it runs only from its first use until it is stopped for being unused. Its Releases
// have no hooks, and no status of hooks or objects.
type AllShards struct {
	manager *Manager
	// prepare adds indexes and event handlers to a new cache.
	prepare func(context.Context, cache.Cache) error

	mutex   sync.Mutex
	running *allShardsCache
}

type allShardsCache struct {
	Scope
	cache  cache.Cache
	stop   func()
	usedAt time.Time
}

// NewAllShards returns an AllShards that is not running yet.
func NewAllShards(manager *Manager, prepare func(context.Context, cache.Cache) error) *AllShards {
	return &AllShards{manager: manager, prepare: prepare}
}

// Scope returns the objects of all shards. Because one watch delivers all Releases in order, they are at least as new as the given
// Release is in the shard's own cache. With one shard, the result is that cache.
func (a *AllShards) Scope(ctx context.Context, release client.ObjectKey) (Scope, error) {
	if !a.manager.Shard.HasOthers() {
		return a.manager.Scope(), nil
	}
	var own, other core.Release
	if err := a.manager.GetCache().Get(ctx, release, &own, client.UnsafeDisableDeepCopy); err != nil {
		return Scope{}, err
	}
	running, err := a.use()
	if err != nil {
		return Scope{}, err
	}
	err = wait.PollUntilContextTimeout(ctx, catchUpInterval, catchUpTimeout, true, func(ctx context.Context) (bool, error) {
		return running.cache.WaitForCacheSync(ctx) && running.cache.Get(ctx, release, &other, client.UnsafeDisableDeepCopy) == nil &&
			!target.IsOlder(other.ResourceVersion, own.ResourceVersion), nil
	})
	if err != nil {
		return Scope{}, fmt.Errorf("waiting for the Releases of the other shards: %w", err)
	}
	return running.Scope, nil
}

func (a *AllShards) use() (_ *allShardsCache, err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.running == nil {
		if a.running, err = a.start(); err != nil {
			return nil, err
		}
	}
	a.running.usedAt = time.Now()
	return a.running, nil
}

func (a *AllShards) start() (*allShardsCache, error) {
	m := a.manager
	cached, err := cache.New(m.GetConfig(), cache.Options{
		HTTPClient: m.GetHTTPClient(), Scheme: m.GetScheme(), Mapper: m.GetRESTMapper(), ReaderFailOnMissingInformer: true,
		NewInformer: informerFactory(m.protobuf, func(source toolscache.ListerWatcher, _ runtime.Object) toolscache.ListerWatcher {
			return filterSource(source, "", withoutDetails)
		}),
	})
	if err != nil {
		return nil, err
	}
	reader, err := client.New(m.GetConfig(), client.Options{
		HTTPClient: m.GetHTTPClient(), Scheme: m.GetScheme(), Mapper: m.GetRESTMapper(), Cache: &client.CacheOptions{Reader: cached, DisableFor: uncachedKinds},
	})
	ctx, stop := context.WithCancel(m.lifetime)
	for _, kind := range []client.Object{&core.Release{}, &core.Cluster{}, &source.GitRepository{}, &source.HelmRegistry{}, &source.OCIRegistry{}} {
		_, informerErr := cached.GetInformer(ctx, kind)
		err = errors.Join(err, informerErr)
	}
	if err = errors.Join(err, a.prepare(ctx, cached)); err != nil {
		stop()
		return nil, err
	}
	go func() {
		if err := cached.Start(ctx); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot start the cache of all shards")
		}
	}()
	return &allShardsCache{Scope: Scope{reader, m.newTargets(ctx, reader)}, cache: cached, stop: stop}, nil
}

// withoutDetails removes the large fields of a Release that matter only to its own shard.
func withoutDetails(obj client.Object) bool {
	if release, ok := obj.(*core.Release); ok {
		delete(release.Annotations, corev1.LastAppliedConfigAnnotation)
		status := &release.Status
		release.Lifecycle, status.Lifecycle, status.Objects = core.ReleaseLifecycle{}, core.LifecycleStatus{}, core.ObjectsStatus{}
		status.PolicySnapshots, status.RetiredRuns, status.DryRun, status.Outbox = nil, nil, nil, ""
	}
	return true
}

// StopIfUnused frees the cache if nobody has asked for it for a while.
func (a *AllShards) StopIfUnused(idle time.Duration) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.running != nil && time.Since(a.running.usedAt) > idle {
		a.running.stop()
		a.running = nil
	}
}
