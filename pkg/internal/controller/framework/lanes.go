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
		defer lanes.leave(target, request.Namespace)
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

// lanes count the reconciles that run for each target cluster, and share its workers between namespaces.
// A Release that finds its lane full takes no worker while it waits.
type lanes struct {
	width   int
	requeue func(types.NamespacedName)

	mutex    sync.Mutex
	byTarget map[types.UID]*lane
}

type lane struct {
	running     int
	byNamespace map[string]int
	// line holds the names of each namespace's waiting Releases, oldest first. waiting holds the same Releases as a set.
	line    map[string][]string
	waiting sets.Set[types.NamespacedName]
	// turns holds the namespaces that have waiting Releases. The one that was served longest ago is first.
	turns []string
}

// hasRoom reports whether a Release of the namespace may start now. A namespace that has no worker may exceed the width,
// up to twice, so that it does not have to wait for the slow reconciles of a namespace that holds them all.
func (l *lane) hasRoom(namespace string, width int) bool {
	return l.running < width || l.byNamespace[namespace] == 0 && l.running < 2*width
}

// enter returns false if the Release has to wait. It is then queued again when it is its turn.
func (l *lanes) enter(target types.UID, release types.NamespacedName) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.byTarget[target]
	if found == nil {
		found = &lane{byNamespace: map[string]int{}, line: map[string][]string{}, waiting: sets.New[types.NamespacedName]()}
		l.byTarget[target] = found
	}
	if found.hasRoom(release.Namespace, l.width) {
		found.running++
		found.byNamespace[release.Namespace]++
		return true
	}
	if !found.waiting.Has(release) {
		if len(found.line[release.Namespace]) == 0 {
			found.turns = append(found.turns, release.Namespace)
		}
		found.waiting.Insert(release)
		found.line[release.Namespace] = append(found.line[release.Namespace], release.Name)
	}
	return false
}

func (l *lanes) leave(target types.UID, namespace string) {
	for _, release := range l.free(target, namespace) {
		l.requeue(release)
	}
}

// free frees a worker, and returns the Releases to requeue. When the last worker finishes that is every waiting Release,
// because a Release that was requeued earlier may have been deleted.
func (l *lanes) free(target types.UID, namespace string) []types.NamespacedName {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.byTarget[target]
	if found.byNamespace[namespace]--; found.byNamespace[namespace] == 0 {
		delete(found.byNamespace, namespace)
	}
	var called []types.NamespacedName
	if found.running--; found.running == 0 {
		delete(l.byTarget, target)
		for len(found.turns) > 0 {
			called = append(called, found.callNext())
		}
	} else if len(found.turns) > 0 {
		called = append(called, found.callNext())
	}
	return called
}

// callNext takes the next Release out of the line: the oldest of the namespace that has the fewest workers.
func (l *lane) callNext() types.NamespacedName {
	namespace := slices.MinFunc(l.turns, func(a, b string) int { return l.byNamespace[a] - l.byNamespace[b] })
	next := types.NamespacedName{Namespace: namespace, Name: l.line[namespace][0]}
	l.waiting.Delete(next)
	l.turns = slices.DeleteFunc(l.turns, func(other string) bool { return other == namespace })
	if l.line[namespace] = l.line[namespace][1:]; len(l.line[namespace]) == 0 {
		delete(l.line, namespace)
	} else {
		l.turns = append(l.turns, namespace)
	}
	return next
}
