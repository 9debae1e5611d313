package delivery

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const objectsDeleted = "ObjectsDeleted"

// deletedIn returns the objects that a sync has deleted, according to the Release's history.
func deletedIn(a *harness.App, number int64) *core.ObjectDeletions {
	a.T.Helper()
	var history core.ReleaseHistory
	require.NoError(a.T, json.Unmarshal([]byte(a.MustKubectl("get", "release", a.Name, "--subresource=history", "--output=json")), &history))
	for _, sync := range history.Syncs {
		if sync.Number == number {
			require.NotNil(a.T, sync.Deleted, "sync %d lists no deleted objects", number)
			return sync.Deleted
		}
	}
	require.FailNow(a.T, "the history has no such sync", number)
	return nil
}

func TestEventsAndTheHistoryNameEachDeletedObject(t *testing.T) {
	a := newApp(t)
	deploy(a, immutableConfigMap("one")+harness.ConfigMap("old", "x"), func(release *core.Release) {
		migrate := harness.Job("migrate", "true")
		migrate.Cleanup = core.CleanupOnSuccess
		release.Lifecycle.PreSync, release.Spec.SyncPolicy.Options.Recreate = []core.LifecycleHookSpec{migrate}, true
	})
	commit(a, immutableConfigMap("two"))
	job := a.AwaitReady(2).Status.Lifecycle.PreSync[0].ResourceName
	commit(a, immutableConfigMap("two"), baseConfigMap)
	a.AwaitReady(3)

	want := []string{
		fmt.Sprintf("ConfigMap %s/frozen (recreated)", a.Namespace),
		fmt.Sprintf("ConfigMap %s/old (pruned)", a.Namespace),
		fmt.Sprintf("Job %s/%s (hook cleanup)", a.Namespace, job),
	}
	var listed []string
	for _, object := range deletedIn(a, 2).Objects {
		listed = append(listed, deletion.Describe(object))
	}
	assert.ElementsMatch(t, want, listed)
	for _, description := range want {
		a.AwaitEvent(objectsDeleted, description)
	}

	a.Delete()
	a.AwaitDeleted()
	a.AwaitEvent(objectsDeleted, "stays (Release deleted)")
}

func TestALargePruneListsTheFirstHundredAndCountsAll(t *testing.T) {
	a := newApp(t)
	var many strings.Builder
	for i := range 130 {
		many.WriteString(harness.ConfigMap(fmt.Sprint("old-", i), "x"))
	}
	deploy(a, baseConfigMap+many.String())
	commit(a, baseConfigMap)
	a.AwaitReady(2)
	deleted := deletedIn(a, 2)
	assert.EqualValues(t, 130, deleted.Count)
	assert.Len(t, deleted.Objects, 100)
	a.AwaitEvent(objectsDeleted, "30 more objects (130 in all)")
}

func TestAnOlderControllerDoesNotEraseTheListOfDeletedObjects(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap+harness.ConfigMap("old", "x"))
	commit(a, baseConfigMap)
	a.AwaitReady(2)
	for _, manager := range []string{protocol.SyncerManager, protocol.ExecutorManager} {
		require.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			release := a.Release()
			release.Status.LastAttempted.Deleted = nil
			return a.Client.Status().Update(t.Context(), release, client.FieldOwner(manager))
		}))
		assert.EqualValues(t, 1, deletedIn(a, 2).Count, manager)
	}
}

func TestCascadeOrphanLeavesTheObjects(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap)
	before := a.UID("configmap/stays")
	a.MustKubectl("delete", "release", a.Name, "--cascade=orphan")
	assert.Equal(t, before, a.UID("configmap/stays"))

	create(a)
	a.AwaitReady(1)
	assert.Equal(t, before, a.UID("configmap/stays"), "a new Release adopts the ConfigMap")
}
