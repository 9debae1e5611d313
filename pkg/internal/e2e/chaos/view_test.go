package chaos

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

// view is what convoy's API says of the Releases. Of all that, the judge is told only which syncs convoy calls complete.
type view struct {
	mutex     sync.Mutex
	releases  map[types.UID]*core.Release
	completed sets.Set[syncID]
}

// watchReleases lists again as soon as the API server is back, where an informer would back off.
func watchReleases(ctx context.Context) *view {
	v := &view{releases: map[types.UID]*core.Release{}, completed: sets.New[syncID]()}
	go func() {
		for ctx.Err() == nil {
			v.follow(ctx)
			time.Sleep(2 * harness.PollPause)
		}
	}()
	return v
}

func (v *view) follow(ctx context.Context) {
	all := sandbox.Convoy.CoreV1alpha1().Releases("")
	list, err := all.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	v.mutex.Lock()
	clear(v.releases)
	for i := range list.Items {
		v.note(&list.Items[i])
	}
	v.mutex.Unlock()

	watcher, err := all.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		release, ok := event.Object.(*core.Release)
		if !ok {
			return
		}
		v.mutex.Lock()
		if v.note(release); event.Type == watch.Deleted {
			delete(v.releases, release.UID)
		}
		v.mutex.Unlock()
	}
}

func (v *view) note(release *core.Release) {
	v.releases[release.UID] = release
	if last := release.Status.LastSuccessful; last != nil {
		v.completed.Insert(syncID{release.UID, last.Number})
	}
}

// get returns nil for a Release that has gone, or has yet to be seen.
func (v *view) get(uid types.UID) *core.Release {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.releases[uid]
}

func (v *view) syncCount() int {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.completed.Len()
}

func (v *view) completedSyncs() sets.Set[syncID] {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.completed.Clone()
}

// entry is a run as a Release's status shows it.
type entry struct {
	phase core.HookPhase
	core.LifecycleHookStatus
}

func (e entry) hook() core.HookReference {
	return core.HookReference{Phase: e.phase, Name: e.Name}
}

func entries(release *core.Release) (found []entry) {
	status := release.Status.Lifecycle
	phases := []core.HookPhase{core.PhasePreSync, core.PhasePostSync, core.PhasePreDelete, core.PhasePostDelete}
	for i, list := range [][]core.LifecycleHookStatus{status.PreSync, status.PostSync, status.PreDelete, status.PostDelete} {
		for _, run := range list {
			if run.Sync == syncNumber(release) {
				found = append(found, entry{phases[i], run})
			}
		}
	}
	return found
}

func syncNumber(release *core.Release) int64 {
	if release.Status.LastAttempted == nil {
		return 0
	}
	return release.Status.LastAttempted.Number
}

// blocker returns the failed gate that holds a Release back.
func blocker(release *core.Release) (entry, bool) {
	for _, run := range entries(release) {
		if open := release.Status.HookPhase; open != nil && open.Phase == run.phase && run.State == core.HookFailed && run.FollowUpAction == core.FailureFail {
			return run, true
		}
	}
	return entry{}, false
}

// atRest is true of a Release that says that it has done all that it was asked to.
func atRest(release *core.Release) bool {
	status, ready := release.Status, harness.Condition(release, core.ConditionReady)
	return release.DeletionTimestamp == nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == release.Generation &&
		status.LastHandledReconcileAt == release.Annotations[core.AnnotationReconcileRequestedAt] &&
		!slices.ContainsFunc(entries(release), func(run entry) bool { return run.State == core.HookRunning }) &&
		!slices.ContainsFunc(status.Requests, func(request core.Request) bool {
			if request.Action == core.ActionSync {
				return request.ID > status.LastHandledSyncRequest
			}
			return request.ID > status.LastHandledHookAction
		})
}
