package store

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// copyVolume copies the store as it is at one moment, like a CSI snapshot.
func copyVolume(a *harness.App) string {
	volume := a.T.TempDir()
	require.NoError(a.T, a.Signal(apiServer, syscall.SIGSTOP))
	require.NoError(a.T, os.CopyFS(filepath.Join(volume, "data"), os.DirFS(filepath.Join(dataDir(a.Sandbox), "data"))))
	require.NoError(a.T, a.Signal(apiServer, syscall.SIGCONT))
	return volume
}

// replaceVolume kills the API server, and makes it restart with the data in another volume.
func replaceVolume(a *harness.App, volume string) {
	awaitRestart(a, func() {
		require.NoError(a.T, a.Signal(apiServer, syscall.SIGSTOP))
		require.NoError(a.T, os.RemoveAll(dataDir(a.Sandbox)))
		require.NoError(a.T, os.CopyFS(dataDir(a.Sandbox), os.DirFS(volume)))
		require.NoError(a.T, a.Signal(apiServer, syscall.SIGKILL))
	})
}

func inKubeSystem(a *harness.App) *harness.App {
	other := *a
	other.Namespace = metav1.NamespaceSystem
	return &other
}

func snapshot(a *harness.App, verb string, input []byte) []byte {
	command := exec.Command(harness.Root("bin", apiServer), "snapshot", verb, "--data-dir="+dataDir(a.Sandbox))
	command.Stdin = bytes.NewReader(input)
	output, err := command.Output()
	require.NoError(a.T, err)
	return output
}

const triggerWithPVC = `
apiVersion: pullup.dev/v1beta1
kind: Trigger
metadata: {name: preview}
spec:
  resourceName: data
  patches:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      merge: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: pullup.dev/v1beta1
kind: ResourceTemplate
metadata: {name: data}
spec:
  triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, name: preview}
  data: {event: {}}
`

func createPVCWithTrigger(a *harness.App) *corev1.PersistentVolumeClaim {
	output, err := a.KubectlWithInput(triggerWithPVC, "apply", "--filename=-")
	require.NoError(a.T, err, output)
	pvc := &corev1.PersistentVolumeClaim{}
	a.Eventually("the Trigger's PVC", func() bool { return a.Exists("data", pvc) })
	require.NotEmpty(a.T, pvc.OwnerReferences)
	return pvc
}

// awaitGarbageCollector creates an object whose owner does not exist, and waits until the garbage collector has deleted the
// object.
func awaitGarbageCollector(a *harness.App) {
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "orphan", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: "missing", UID: "missing"}},
	}})
	a.Eventually("the garbage collector to delete the ConfigMap", func() bool { return !a.Exists("orphan", &corev1.ConfigMap{}) })
}

func TestTheEmbeddedStore(t *testing.T) {
	sandbox := start(t)
	for _, step := range []struct {
		name string
		run  func(*harness.App)
	}{
		{"an older copy of the volume suspends the Releases", checkOlderVolume},
		{"restarts and kills under load suspend nothing", checkRestartsUnderLoad},
		{"only a changed object causes a write to the host cluster", checkIdleStore},
		{"a lost volume causes no deletions before the restore", checkLostVolume},
		{"an administrator can accept an empty store", checkAcceptingAnEmptyStore},
		{"the RBAC roles of earlier versions work, with a warning", checkOldRBACRoles},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(sandbox.NewApp(t)) })
	}
}

func checkOlderVolume(a *harness.App) {
	deploy(a)
	older := copyVolume(a)
	a.Commit(version(2))
	a.AwaitReady(2)
	a.AwaitExecutor()
	seen := resourceVersion(a)

	replaceVolume(a, older)
	checkRolledBackSafely(a)
	assert.Greater(a.T, resourceVersion(a), seen)
	assert.NoDirExists(a.T, filepath.Join(dataDir(a.Sandbox), "replaced"), "raising the revision must not leave a second copy of the data")

	// The same copy is detected a second time, although the store has been rebuilt in the meantime.
	replaceVolume(a, older)
	checkRolledBackSafely(a)
}

func checkRestartsUnderLoad(a *harness.App) {
	deploy(a)
	ctx, stop := context.WithCancel(a.T.Context())
	var writers sync.WaitGroup
	var written atomic.Int64
	for range 4 {
		writers.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				set := &extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, GenerateName: "load-"}}
				if a.Client.Create(ctx, set) == nil && a.Client.Delete(ctx, set) == nil {
					written.Add(1)
				}
			}, harness.PollInterval/5)
		})
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL} {
		before := written.Load()
		a.Eventually("more writes", func() bool { return written.Load() > before+30 })
		awaitRestart(a, func() { require.NoError(a.T, a.Signal(apiServer, signal)) })
	}
	stop()
	writers.Wait()

	a.AwaitReady(1)
	a.Commit(version(2))
	assert.False(a.T, a.AwaitReady(2).Spec.Suspend)
}

// checkIdleStore counts the writes of the marker key in etcd. The API server writes the marker once before each write to the
// store's record on the host cluster.
func checkIdleStore(a *harness.App) {
	t, etcd := a.T, connectEmbedded(a)
	set := &extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "rules"}}
	// changeAndAwaitRecord changes an object, waits until the record covers the change, and returns how often the marker has been
	// written.
	changeAndAwaitRecord := func(value string) (count int64) {
		set.Labels = map[string]string{"value": value}
		require.NoError(t, a.Client.Update(t.Context(), set))
		changedAt, err := strconv.ParseInt(set.ResourceVersion, 10, 64)
		require.NoError(t, err)
		a.Eventually("the record to cover the write", func() bool {
			marker, err := etcd.Get(t.Context(), keyPrefix+"store")
			require.NoError(t, err)
			require.Len(t, marker.Kvs, 1)
			count = marker.Kvs[0].Version
			return marker.Kvs[0].ModRevision > changedAt &&
				strings.Contains(storeRecord(a).Annotations["convoy.kumodo.io/store-position"], fmt.Sprintf(`"markerRevision":%d,`, marker.Kvs[0].ModRevision))
		})
		return count
	}
	a.Create(set)

	// The controllers may still be finishing the work of earlier steps. Their writes are recorded too, so this may take several
	// tries.
	var round int
	a.Eventually("a round in which only the real change is recorded", func() bool {
		round++
		before := changeAndAwaitRecord(fmt.Sprint("before-", round))
		for range 50 {
			_, err := etcd.Put(t.Context(), "compact_rev_key", "0")
			require.NoError(t, err)
			require.NoError(t, a.Client.Update(t.Context(), set))
			require.NoError(t, a.Client.Delete(t.Context(), set, client.DryRunAll))
		}
		return changeAndAwaitRecord(fmt.Sprint("after-", round)) == before+1
	})
}

func checkLostVolume(a *harness.App) {
	t := a.T
	deploy(a)
	pvc, saved := createPVCWithTrigger(a), snapshot(a, "save", nil)
	checkPVC := func() {
		t.Helper()
		awaitGarbageCollector(a)
		now := &corev1.PersistentVolumeClaim{}
		require.True(t, a.Exists(pvc.Name, now), "the PVC must not be deleted")
		require.Equal(t, pvc.UID, now.UID)
		require.Nil(t, now.DeletionTimestamp)
	}

	replaceVolume(a, t.TempDir())
	// A new dependent object makes the garbage collector look up the owner immediately.
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "dependent", OwnerReferences: pvc.OwnerReferences}})
	checkPVC()
	require.True(t, a.Exists("dependent", &corev1.ConfigMap{}), "the garbage collector must not be told that the owner does not exist")
	awaitStoreNotServed(a)
	assert.Contains(t, serverLog(a), "Waiting for an administrator to restore or accept the store")
	a.Eventually("the API server to be ready", func() bool { return isReady(a) })

	// Neither a restart nor restoring a backup of the empty store makes the server accept that store.
	empty := snapshot(a, "save", nil)
	awaitRestart(a, func() { snapshot(a, "restore", empty) })
	awaitStoreNotServed(a)

	awaitRestart(a, func() { snapshot(a, "restore", saved) })
	a.Await("the Release to be restored as suspended", protocol.Restored)
	a.AwaitExecutor()
	checkPVC()
	assert.True(t, a.Exists("dependent", &corev1.ConfigMap{}))
	assert.Contains(t, a.MustKubectl("get", "resourcetemplates", "--output=yaml"), pullup.AnnotationRestoredAt)
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
}

func checkAcceptingAnEmptyStore(a *harness.App) {
	pvc, original := createPVCWithTrigger(a), copyVolume(a)
	replaceVolume(a, a.T.TempDir())
	accept := awaitStoreNotServed(a)

	awaitRestart(a, func() { inKubeSystem(a).MustKubectl(accept...) })
	a.Eventually("the empty store to be served", func() bool { return a.Client.List(a.T.Context(), &core.ReleaseList{}) == nil })
	a.Eventually("the garbage collector to delete the PVC", func() bool { return !a.Exists(pvc.Name, pvc) || pvc.DeletionTimestamp != nil })
	deploy(a.NewApp(a.T))

	// The administrator accepted only that one store, so the original store is not served any more.
	accepted := copyVolume(a)
	replaceVolume(a, original)
	awaitStoreNotServed(a)
	replaceVolume(a, accepted)
	a.Eventually("the accepted store to be served", func() bool { return a.Client.List(a.T.Context(), &core.ReleaseList{}) == nil })
}

func checkOldRBACRoles(a *harness.App) {
	deploy(a)
	binding := inKubeSystem(a).MustKubectl("get", "rolebinding", "convoy-store-record", "--output=yaml")
	inKubeSystem(a).MustKubectl("delete", "rolebinding/convoy-store-record", "lease/convoy-store")
	kill(a)
	a.Eventually("the warning in the API server's log", func() bool { return strings.Contains(serverLog(a), "will NOT be noticed") })
	a.AwaitReady(1)
	a.Commit(version(2))
	a.AwaitReady(2)

	output, err := inKubeSystem(a).KubectlWithInput(binding, "create", "--filename=-")
	require.NoError(a.T, err, output)
	a.Eventually("the record to be written without a restart", func() bool { return storeRecord(a).Spec.HolderIdentity != nil })
	assert.False(a.T, a.Release().Spec.Suspend)
}

func TestASandboxStartsWithoutItsStore(t *testing.T) {
	sandbox := start(t)
	a := sandbox.NewApp(t)
	sandbox.Stop()
	require.NoError(t, os.RemoveAll(dataDir(sandbox)))
	require.NoError(t, sandbox.Start("--node=simulated"))
	awaitStoreNotServed(a)
	assert.Contains(t, sandbox.Output(), "convoy serves no objects")
}
