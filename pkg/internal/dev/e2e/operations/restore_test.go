package operations

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func list(a *harness.App, into client.ObjectList) {
	a.T.Helper()
	require.NoError(a.T, a.Client.List(a.T.Context(), into, client.InNamespace(a.Namespace)))
}

// inventory names each of convoy's objects in the App's namespace, with its UID.
func inventory(a *harness.App) string {
	a.T.Helper()
	return a.MustKubectl("get", "convoy", "--output=custom-columns=KIND:.kind,NAME:.metadata.name,UID:.metadata.uid")
}

// watcher is a stock informer of an App's Releases.
type watcher struct {
	cache.Store
	// sawUnsuspended is set if a Release goes back to an earlier sync and is not suspended.
	sawUnsuspended atomic.Bool
}

func watch(a *harness.App) *watcher {
	w := &watcher{}
	var informer cache.Controller
	w.Store, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(a.Convoy.CoreV1alpha1().RESTClient(), "releases", a.Namespace, fields.Everything()),
		ObjectType:    &core.Release{},
		Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
			if now := after.(*core.Release); protocol.CurrentSync(now).Number < protocol.CurrentSync(before.(*core.Release)).Number && !now.Spec.Suspend {
				w.sawUnsuspended.Store(true)
			}
		}},
	})
	go informer.RunWithContext(a.T.Context())
	return w
}

func (w *watcher) await(a *harness.App, count int, sync int64) {
	a.T.Helper()
	a.Eventually("the informer to catch up", func() bool {
		release, found, _ := w.GetByKey(a.Key(a.Name).String())
		return found && len(w.List()) == count && protocol.CurrentSync(release.(*core.Release)).Number == sync
	})
}

func restore(a *harness.App, saved []byte) {
	a.T.Helper()
	restartBy(a, apiServer, func() {
		_, err := snapshot(saved, "restore")
		require.NoError(a.T, err)
	})
}

func TestARestoreBringsEverythingBackSuspendedAndTheWatchersCatchUp(t *testing.T) {
	a := sandbox.NewApp(t)
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{gate("migrate")}})
	informer, executor := watch(a), pid(a, hookExecutor)
	objects, saved := inventory(a), save(t)

	a.Commit(version(2))
	a.AwaitReady(2)
	later := a.Named("later").NewRelease(core.ReleaseLifecycle{})
	later.Spec.Suspend = true
	a.Create(later)
	informer.await(a, 2, 2)
	restore(a, saved)

	var all core.ReleaseList
	require.NoError(t, a.Client.List(t.Context(), &all))
	for _, release := range all.Items {
		assert.True(t, release.Spec.Suspend, release.Namespace)
	}
	// Both controllers answer, and the revision of the sync that now waits is stored again.
	a.AwaitReason(core.ConditionApplied, core.ReasonSuspended)
	a.Settle()
	assert.Equal(t, executor, pid(a, hookExecutor))
	assert.Subset(t, lines(inventory(a)), lines(objects))
	assert.Equal(t, "2", a.Value("config"), "the cluster is not taken back")
	assert.False(t, a.Exists("later", &core.Release{}))
	informer.await(a, 1, 1)
	assert.False(t, informer.sawUnsuspended.Load())
	a.Eventually("the metric", func() bool {
		return scrape(t, controllerManager).has("convoy_release_suspended", of(a), `by="Restore"`)
	})

	// This is how docs/backup.md passes by a migration that the snapshot has forgotten.
	resumed := a.Edit(func(release *core.Release) { release.Spec.Suspend, release.Spec.SyncPolicy.Automatic = false, false })
	assert.NotContains(t, resumed.Annotations, core.AnnotationRestored)
	a.MustKubectl("convoy", "release", "sync", a.Name, "--no-hooks", "--wait")
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Automatic = true })
	a.AwaitReady(2)
	a.Settle()
	assert.Equal(t, map[string]int{"migrate": 2}, a.Workloads())

	restart(a, apiServer)
	a.Commit(version(3))
	a.AwaitReady(3)
	assert.Equal(t, map[string]int{"migrate": 3}, a.Workloads(), "only a restore suspends, and no later start")
}

func TestNoRepairTakesTheClusterBackToASnapshot(t *testing.T) {
	a := sandbox.NewApp(t)
	migrate := gate("migrate")
	migrate.Cleanup = core.CleanupNever
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{migrate}})
	saved := save(t)
	a.Commit(version(2))
	a.AwaitReady(2)
	restore(a, saved)
	a.AwaitReason(core.ConditionApplied, core.ReasonSuspended)

	// The forgotten run's workload is in the way, so the gate holds.
	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed)
	a.Await("the drift to be found", func(release *core.Release) bool { return release.Status.Objects.Drift.Count == 1 })
	a.Settle()
	assert.Equal(t, "2", a.Value("config"))

	a.MustKubectl("convoy", "release", "sync", a.Name, "--no-hooks", "--wait")
	a.MustKubectl("delete", "configmap", "config")
	a.Eventually("repairs to have resumed", func() bool { return a.Value("config") == "2" })
}

func TestARestoredReleaseIsNotDeletedUntilItIsResumed(t *testing.T) {
	hooks := core.ReleaseLifecycle{PreDelete: []core.LifecycleHookSpec{unscheduled(gate("drain")), gate("drop")}}
	hooks.PreDelete[1].Weight = 1
	during, after := sandbox.NewApp(t), sandbox.NewApp(t)
	deploy(during, hooks)
	deploy(after, core.ReleaseLifecycle{PreDelete: []core.LifecycleHookSpec{gate("drop")}})
	during.Delete()
	during.AwaitPod(core.PhasePreDelete, "drain")
	// With its Job left there, the run is seen to have succeeded after the restore too, and the next is due.
	during.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreDelete[0].Cleanup = core.CleanupNever })
	during.Settle()
	saved := save(t)
	during.Exit(core.PhasePreDelete, "drain", 0)
	during.AwaitGone()

	restore(during, saved)
	during.AwaitState(core.PhasePreDelete, "drain", core.HookSucceeded)
	after.Delete()
	for _, a := range []*harness.App{during, after} {
		a.Edit(func(release *core.Release) { release.Annotations = nil })
		assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonSuspended).Message, "restored from a snapshot")
		a.Settle()
	}
	assert.Empty(t, after.Workloads())
	assert.Equal(t, "1", after.Value("config"))

	during.Edit(func(release *core.Release) { release.Finalizers = nil })
	during.AwaitGone()
	assert.Equal(t, map[string]int{"drain": 1, "drop": 1}, during.Workloads())
	after.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	after.AwaitGone()
	assert.Equal(t, map[string]int{"drop": 1}, after.Workloads())
}

func TestTheSnapshotCommandsRefuseWhatWouldLoseData(t *testing.T) {
	file := filepath.Join(t.TempDir(), "backup")
	_, err := snapshot(nil, "save", file)
	require.NoError(t, err)
	_, err = snapshot(nil, "save", file)
	require.ErrorContains(t, err, "file exists")
	_, err = snapshot(nil, "verify", file)
	require.NoError(t, err)
	_, err = snapshot(nil, "safe")
	require.ErrorContains(t, err, "unknown command")

	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	for _, command := range []string{"verify", "restore"} {
		_, err = snapshot(saved[:len(saved)-4096], command)
		require.ErrorContains(t, err, "damaged, truncated or not a snapshot")
	}
	assert.NoDirExists(t, filepath.Join(sandbox.Dir, "data", "restored"))
}

func pid(a *harness.App, program string) int {
	a.T.Helper()
	pid, err := a.PID(program)
	require.NoError(a.T, err)
	return pid
}

// lines makes the rows of two tables comparable, whatever the widths of their columns.
func lines(table string) (rows []string) {
	for row := range strings.Lines(table) {
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return rows
}
