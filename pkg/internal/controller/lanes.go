package controller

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

// busyTargets is how many targets can have all their workers taken before any other has to wait. A cluster that hangs
// counts only until it has been tried: its passes then end, and the next find no Target.
const busyTargets = 16

// ByTargetOptions go with ByTarget.
func (m *Manager) ByTargetOptions() controller.Options {
	options := m.ControllerOptions()
	options.MaxConcurrentReconciles *= busyTargets
	return options
}

// ByTarget gives the Releases of each agentless Cluster, and those of the host, workers of their own.
// It also queues a Cluster's Releases when that comes into reach or goes out of it.
func (m *Manager) ByTarget(releases reconcile.Reconciler, queue *Queue) reconcile.Reconciler {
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
	lanes := &lanes{width: m.workers, requeue: queue.Add, byTarget: map[types.UID]*lane{}}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		target := m.laneOf(ctx, request.NamespacedName)
		if !lanes.enter(target, request.NamespacedName) {
			return reconcile.Result{}, nil
		}
		defer lanes.leave(target)
		return releases.Reconcile(ctx, request)
	})
}

// laneOf returns the UID of a Release's Cluster if that is agentless. All others share the empty one.
func (m *Manager) laneOf(ctx context.Context, key types.NamespacedName) types.UID {
	var release core.Release
	if m.GetClient().Get(ctx, key, &release, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	if cluster, err := m.ClusterOf(ctx, &release); err == nil && cluster.Spec.Agentless != nil {
		return cluster.UID
	}
	return ""
}

// lanes count the passes at work on each target. A Release that finds its lane full takes no worker while it waits.
type lanes struct {
	width   int
	requeue func(types.NamespacedName)

	mutex    sync.Mutex
	byTarget map[types.UID]*lane
}

type lane struct {
	working int
	// line holds each of waiting once, the first to come first.
	line    []types.NamespacedName
	waiting sets.Set[types.NamespacedName]
}

// enter is false if the Release has to wait. It is then queued again when it is its turn.
func (l *lanes) enter(target types.UID, release types.NamespacedName) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.byTarget[target]
	if found == nil {
		found = &lane{waiting: sets.New[types.NamespacedName]()}
		l.byTarget[target] = found
	}
	if found.working < l.width {
		found.working++
		return true
	}
	if !found.waiting.Has(release) {
		found.waiting.Insert(release)
		found.line = append(found.line, release)
	}
	return false
}

func (l *lanes) leave(target types.UID) {
	for _, release := range l.next(target) {
		l.requeue(release)
	}
}

// next frees a place, and returns who is to have it. The last to leave calls all, as one that is called may never come.
func (l *lanes) next(target types.UID) []types.NamespacedName {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.byTarget[target]
	if found.working--; found.working == 0 {
		delete(l.byTarget, target)
		return found.line
	}
	called := slices.Clone(found.line[:min(1, len(found.line))])
	found.line = found.line[len(called):]
	found.waiting.Delete(called...)
	return called
}
