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

// objectsWithUIDs lists each of convoy's objects in the App's namespace, with its UID.
func objectsWithUIDs(a *harness.App) string {
	a.T.Helper()
	return a.MustKubectl("get", "convoy", "--output=custom-columns=KIND:.kind,NAME:.metadata.name,UID:.metadata.uid")
}

// watcher is a standard client-go informer for the Releases in an App's namespace.
type watcher struct {
	cache.Store
	// sawUnsuspended is set if a Release returns to an earlier sync without being suspended.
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
	awaitRestart(a, apiServer, func() {
		_, err := snapshot(saved, "restore")
		require.NoError(a.T, err)
	})
}

func TestARestoreSuspendsEveryReleaseAndWatchersCatchUp(t *testing.T) {
	a := sandbox.NewApp(t)
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{gate("migrate")}})
	informer, executor := watch(a), pid(a, hookExecutor)
	objects, saved := objectsWithUIDs(a), save(t)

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
	// Wait until both controllers have reconciled the Release, and the revision of the pending sync has been stored again.
	a.AwaitReason(core.ConditionApplied, core.ReasonSuspended)
	a.AwaitExecutor()
	assert.Equal(t, executor, pid(a, hookExecutor))
	assert.Subset(t, lines(objectsWithUIDs(a)), lines(objects))
	assert.Equal(t, "2", a.ConfigMapValue("config"), "the restore must not revert the objects in the cluster")
	assert.False(t, a.Exists("later", &core.Release{}))
	informer.await(a, 1, 1)
	assert.False(t, informer.sawUnsuspended.Load())
	a.Eventually("the metric of the suspended Release", func() bool {
		return scrape(t, controllerManager).has("convoy_release_suspended", namespaceLabel(a), `by="Restore"`)
	})

	// These are the steps in docs/backup.md for skipping a migration that ran after the snapshot was taken.
	resumed := a.Edit(func(release *core.Release) { release.Spec.Suspend, release.Spec.SyncPolicy.Automatic = false, false })
	assert.NotContains(t, resumed.Annotations, core.AnnotationRestored)
	a.MustKubectl("convoy", "release", "sync", a.Name, "--no-hooks", "--wait")
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Automatic = true })
	a.AwaitReady(2)
	a.AwaitExecutor()
	assert.Equal(t, map[string]int{"migrate": 2}, a.Workloads())

	restart(a, apiServer)
	a.Commit(version(3))
	a.AwaitReady(3)
	assert.Equal(t, map[string]int{"migrate": 3}, a.Workloads(), "a later restart must not suspend the Release again")
}

func TestDriftRepairDoesNotRevertTheClusterAfterARestore(t *testing.T) {
	a := sandbox.NewApp(t)
	migrate := gate("migrate")
	migrate.Cleanup = core.CleanupNever
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{migrate}})
	saved := save(t)
	a.Commit(version(2))
	a.AwaitReady(2)
	restore(a, saved)
	a.AwaitReason(core.ConditionApplied, core.ReasonSuspended)

	// The Job of the run that is missing from the snapshot still exists, so the hook fails and blocks the sync.
	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed)
	a.Await("the drift to be detected", func(release *core.Release) bool { return release.Status.Objects.Drift.Count == 1 })
	a.AwaitExecutor()
	assert.Equal(t, "2", a.ConfigMapValue("config"))

	a.MustKubectl("convoy", "release", "sync", a.Name, "--no-hooks", "--wait")
	a.MustKubectl("delete", "configmap", "config")
	a.Eventually("drift repair to resume", func() bool { return a.ConfigMapValue("config") == "2" })
}

func TestARestoredReleaseIsNotDeletedUntilItIsResumed(t *testing.T) {
	hooks := core.ReleaseLifecycle{PreDelete: []core.LifecycleHookSpec{unscheduled(gate("drain")), gate("drop")}}
	hooks.PreDelete[1].Weight = 1
	deletedBefore, deletedAfter := sandbox.NewApp(t), sandbox.NewApp(t)
	deploy(deletedBefore, hooks)
	deploy(deletedAfter, core.ReleaseLifecycle{PreDelete: []core.LifecycleHookSpec{gate("drop")}})
	deletedBefore.Delete()
	deletedBefore.AwaitPod(core.PhasePreDelete, "drain")
	// Keep the Job, so that the executor sees after the restore that the run has succeeded. The next hook is then ready to run.
	deletedBefore.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreDelete[0].Cleanup = core.CleanupNever })
	deletedBefore.AwaitExecutor()
	saved := save(t)
	deletedBefore.FinishHookPod(core.PhasePreDelete, "drain", 0)
	deletedBefore.AwaitDeleted()

	restore(deletedBefore, saved)
	deletedBefore.AwaitState(core.PhasePreDelete, "drain", core.HookSucceeded)
	deletedAfter.Delete()
	for _, a := range []*harness.App{deletedBefore, deletedAfter} {
		a.Edit(func(release *core.Release) { release.Annotations = nil })
		assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonSuspended).Message, "restored from a snapshot")
		a.AwaitExecutor()
	}
	assert.Empty(t, deletedAfter.Workloads())
	assert.Equal(t, "1", deletedAfter.ConfigMapValue("config"))

	deletedBefore.Edit(func(release *core.Release) { release.Finalizers = nil })
	deletedBefore.AwaitDeleted()
	assert.Equal(t, map[string]int{"drain": 1, "drop": 1}, deletedBefore.Workloads())
	deletedAfter.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	deletedAfter.AwaitDeleted()
	assert.Equal(t, map[string]int{"drop": 1}, deletedAfter.Workloads())
}

func TestTheSnapshotCommandsRejectInputThatWouldLoseData(t *testing.T) {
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

// lines splits a table into rows, and normalizes the spaces so that the rows do not depend on the widths of the columns.
func lines(table string) (rows []string) {
	for row := range strings.Lines(table) {
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return rows
}
