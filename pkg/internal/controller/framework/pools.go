package framework

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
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
	m.Targets.Subscribe(m.OnlyOwn(func(cluster types.NamespacedName) {
		var list core.ReleaseList
		if err := m.GetClient().List(context.Background(), &list, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			log.Log.Error(err, "Cannot list the cached Releases")
		}
		for i := range list.Items {
			if release := &list.Items[i]; release.Spec.ClusterRef.Name == cluster.Name {
				queue.Add(client.ObjectKeyFromObject(release))
			}
		}
	}))
	pools := newWorkerPools(m.workers, queue.Add)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		target, claim := m.claimOf(ctx, request.NamespacedName)
		finish := pools.acquire(target, request.NamespacedName, claim.Priority)
		if finish == nil {
			return reconcile.Result{}, nil
		}
		defer finish()
		return releases.Reconcile(fair.WithClaim(ctx, claim), request)
	})
}

// claimOf returns the key of a Release's worker pool, and its claim on a worker. The key is the UID of the Release's Cluster if the
// Cluster is agentless, and otherwise empty.
func (m *Manager) claimOf(ctx context.Context, key types.NamespacedName) (types.UID, fair.Claim) {
	claim := fair.Claim{Namespace: key.Namespace}
	var release core.Release
	if !m.Shard.Owns(key.Namespace) {
		// A Release of this shard is waiting for the request to the other shard.
		claim.Priority = fair.Begun
		return "", claim
	}
	if m.GetClient().Get(ctx, key, &release, client.UnsafeDisableDeepCopy) != nil {
		return "", claim
	}
	claim.Priority = priorityOf(&release)
	if cluster, err := m.Scope().ClusterOf(ctx, &release); err == nil && cluster.Spec.Agentless != nil {
		return cluster.UID, claim
	}
	return "", claim
}

// priorityOf puts what a person has asked for, and rollbacks, before the other syncs that have begun, and those before new syncs.
// A hook's result belongs to a sync or a deletion that has begun. So does the wait for a sync's objects to become healthy.
func priorityOf(release *core.Release) fair.Priority {
	sync := ptr.Deref(release.Status.LastAttempted, core.SyncStatus{})
	isSyncing := sync.Number > 0 && sync.Stage != core.StageDone
	healthy := meta.FindStatusCondition(release.Status.Conditions, core.ConditionHealthy)
	isProgressing := healthy != nil && healthy.Reason == core.ReasonProgressing
	switch {
	case protocol.PendingSyncRequest(release) != nil || len(protocol.PendingHookActions(release)) > 0,
		release.Pin != nil && release.Status.ObservedGeneration != release.Generation,
		isSyncing && (sync.RequestedBy != "" || sync.RollbackCause != "" || sync.Pin != nil):
		return fair.Urgent
	case isSyncing || isProgressing || release.Status.Deletion != nil || len(protocol.Unfinished(release)) > 0:
		return fair.Begun
	default:
		return fair.Normal
	}
}

// workerPools limits the concurrent reconciles for each target cluster. A Release whose pool is full does not occupy a worker
// while it waits. It is requeued when its turn comes.
type workerPools struct {
	size    int
	requeue func(types.NamespacedName)

	mutex    sync.Mutex
	byTarget map[types.UID]*fair.Slots[types.NamespacedName]
	// granted contains the pool of each Release that has been given a worker, and has been requeued to use it.
	granted map[types.NamespacedName][]types.UID
}

func newWorkerPools(size int, requeue func(types.NamespacedName)) *workerPools {
	return &workerPools{
		size: size, requeue: requeue,
		byTarget: map[types.UID]*fair.Slots[types.NamespacedName]{}, granted: map[types.NamespacedName][]types.UID{},
	}
}

// acquire takes a worker for a Release, and returns the function that frees it. It returns nil if the Release has to wait.
func (p *workerPools) acquire(target types.UID, release types.NamespacedName, priority fair.Priority) (finish func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// A Release that has been deleted, or has changed its Cluster, uses the workers that it was given all the same.
	targets := p.granted[release]
	if delete(p.granted, release); len(targets) == 0 {
		if p.byTarget[target] == nil {
			p.byTarget[target] = fair.NewSlots[types.NamespacedName](p.size, p.size)
		}
		if !p.byTarget[target].Take(release, fair.Claim{Namespace: release.Namespace, Priority: priority}) {
			return nil
		}
		targets = []types.UID{target}
	}
	return func() {
		for _, target := range targets {
			p.free(target, release.Namespace)
		}
	}
}

func (p *workerPools) free(target types.UID, namespace string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, next := range p.byTarget[target].Free(namespace) {
		p.granted[next] = append(p.granted[next], target)
		p.requeue(next)
	}
	if p.byTarget[target].Used() == 0 {
		delete(p.byTarget, target)
	}
}
