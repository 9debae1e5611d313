package framework

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxBusyClusters is how many target clusters can use all of their workers before the Releases of other clusters have to wait. A
// cluster that does not respond uses workers only until its next probe. That cancels its reconciles, and later reconciles end
// early because they get no Target.
const maxBusyClusters = 16

// PerClusterOptions returns the options for a controller whose reconciler is wrapped with LimitPerCluster.
func (m *Manager) PerClusterOptions() controller.Options {
	options := m.ControllerOptions()
	options.MaxConcurrentReconciles *= maxBusyClusters
	return options
}

// LimitPerCluster wraps a reconciler of Releases, so that one slow target cluster cannot use all workers. Each agentless Cluster gets
// its own share of workers, and all inCluster Clusters together get one share. It also requeues the Releases of a Cluster when
// that Cluster becomes reachable or unreachable.
func (m *Manager) LimitPerCluster(releases reconcile.Reconciler, queue *Queue) reconcile.Reconciler {
	m.Targets.Subscribe(func(cluster types.NamespacedName) {
		var list core.ReleaseList
		if err := m.GetClient().List(context.Background(), &list, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			log.Log.Error(err, "Cannot list the cached Releases")
		}
		for i := range list.Items {
			if release := &list.Items[i]; release.Spec.ClusterRef.Name == cluster.Name {
				queue.Add(client.ObjectKeyFromObject(release))
			}
		}
	})
	pools := &workerPools{size: m.workers, requeue: queue.Add, byTarget: map[types.UID]*workerPool{}}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		target := m.poolKey(ctx, request.NamespacedName)
		if !pools.acquire(target, request.NamespacedName) {
			return reconcile.Result{}, nil
		}
		defer pools.finish(target, request.Namespace)
		return releases.Reconcile(ctx, request)
	})
}

// poolKey returns the key of a Release's worker pool: the UID of its Cluster if the Cluster is agentless, and
// otherwise an empty UID.
func (m *Manager) poolKey(ctx context.Context, key types.NamespacedName) types.UID {
	var release core.Release
	if m.GetClient().Get(ctx, key, &release, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	if cluster, err := m.ClusterOf(ctx, &release); err == nil && cluster.Spec.Agentless != nil {
		return cluster.UID
	}
	return ""
}

// workerPools limits the concurrent reconciles for each target cluster, and shares a cluster's workers fairly between namespaces.
// A Release whose pool is full does not occupy a worker while it waits.
type workerPools struct {
	size    int
	requeue func(types.NamespacedName)

	mutex    sync.Mutex
	byTarget map[types.UID]*workerPool
}

type workerPool struct {
	running     int
	byNamespace map[string]int
	// queues contains the names of each namespace's waiting Releases, oldest first. waiting contains the same Releases as a set.
	queues  map[string][]string
	waiting sets.Set[types.NamespacedName]
	// rotation contains the namespaces that have waiting Releases. The namespace that was served least recently is first.
	rotation []string
}

// hasCapacity reports whether a Release of the namespace may start now. A namespace that has no running reconcile may start one
// even if the pool is full, up to twice the pool's size. So it does not have to wait for the slow reconciles of another namespace
// that uses all workers.
func (p *workerPool) hasCapacity(namespace string, size int) bool {
	return p.running < size || p.byNamespace[namespace] == 0 && p.running < 2*size
}

// acquire takes a worker for a Release. It returns false if the Release has to wait. The Release is then requeued
// when its turn comes.
func (p *workerPools) acquire(target types.UID, release types.NamespacedName) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	pool := p.byTarget[target]
	if pool == nil {
		pool = &workerPool{byNamespace: map[string]int{}, queues: map[string][]string{}, waiting: sets.New[types.NamespacedName]()}
		p.byTarget[target] = pool
	}
	if pool.hasCapacity(release.Namespace, p.size) {
		pool.running++
		pool.byNamespace[release.Namespace]++
		return true
	}
	if !pool.waiting.Has(release) {
		if len(pool.queues[release.Namespace]) == 0 {
			pool.rotation = append(pool.rotation, release.Namespace)
		}
		pool.waiting.Insert(release)
		pool.queues[release.Namespace] = append(pool.queues[release.Namespace], release.Name)
	}
	return false
}

func (p *workerPools) finish(target types.UID, namespace string) {
	for _, release := range p.free(target, namespace) {
		p.requeue(release)
	}
}

// free frees a worker, and returns the Releases to requeue. Normally that is the next waiting Release. When the last worker
// finishes, it is all waiting Releases, because a Release that was requeued earlier may have been deleted.
func (p *workerPools) free(target types.UID, namespace string) []types.NamespacedName {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	pool := p.byTarget[target]
	if pool.byNamespace[namespace]--; pool.byNamespace[namespace] == 0 {
		delete(pool.byNamespace, namespace)
	}
	var toRequeue []types.NamespacedName
	if pool.running--; pool.running == 0 {
		delete(p.byTarget, target)
		for len(pool.rotation) > 0 {
			toRequeue = append(toRequeue, pool.dequeue())
		}
	} else if len(pool.rotation) > 0 {
		toRequeue = append(toRequeue, pool.dequeue())
	}
	return toRequeue
}

// dequeue removes and returns the next waiting Release: the oldest Release of the namespace that uses the fewest workers.
func (p *workerPool) dequeue() types.NamespacedName {
	namespace := slices.MinFunc(p.rotation, func(a, b string) int { return p.byNamespace[a] - p.byNamespace[b] })
	next := types.NamespacedName{Namespace: namespace, Name: p.queues[namespace][0]}
	p.waiting.Delete(next)
	p.rotation = slices.DeleteFunc(p.rotation, func(other string) bool { return other == namespace })
	if p.queues[namespace] = p.queues[namespace][1:]; len(p.queues[namespace]) == 0 {
		delete(p.queues, namespace)
	} else {
		p.rotation = append(p.rotation, namespace)
	}
	return next
}
