package guard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

var (
	errCrashed = errors.New("the server crashed")
	leases     = coordinationv1.Resource("leases")
)

// fakeHost stores one Lease the way kube-apiserver does: a PUT creates the Lease if it does not exist, and must have the current
// resourceVersion otherwise.
type fakeHost struct {
	*fake.Clientset
	lease             *coordinationv1.Lease
	writes            int
	readErr, writeErr error
}

func newFakeHost() *fakeHost {
	h := &fakeHost{Clientset: fake.NewClientset(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: "host"}})}
	// The fake client runs one reactor at a time.
	h.PrependReactor("get", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
		if h.readErr == nil && h.lease == nil {
			return true, nil, apierrors.NewNotFound(leases, "record")
		}
		return true, h.lease.DeepCopy(), h.readErr
	})
	h.PrependReactor("update", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		lease := action.(clienttesting.UpdateAction).GetObject().(*coordinationv1.Lease)
		if h.writeErr != nil {
			return true, nil, h.writeErr
		}
		if h.lease != nil && h.lease.ResourceVersion != lease.ResourceVersion {
			return true, nil, apierrors.NewConflict(leases, "record", errors.New("it has changed"))
		}
		h.writes++
		lease.ResourceVersion = fmt.Sprint(h.writes)
		h.lease = lease
		return true, lease.DeepCopy(), nil
	})
	return h
}

// startEtcd starts an empty etcd and returns a Config for it.
func startEtcd(t *testing.T, h *fakeHost) Config {
	server, err := etcd.Start(t.Context(), etcd.Config{Dir: t.TempDir(), NoFsync: true})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	client, err := etcd.Connect(storagebackend.TransportConfig{ServerList: []string{server.Endpoint()}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return Config{
		Etcd: client, Prefix: "/registry", Host: h, Record: types.NamespacedName{Namespace: "kube-system", Name: "record"}, Required: true,
		RaiseRevision: etcd.External{Client: client, ScratchKey: "/scratch"}.RaiseRevision,
	}
}

func start(t *testing.T, config Config) Outcome {
	t.Helper()
	outcome, err := New(config).Start(t.Context())
	require.NoError(t, err)
	return outcome
}

func putCluster(t *testing.T, config Config, name string) {
	_, err := config.Etcd.Put(t.Context(), "/registry/core.convoy.kumodo.io/clusters/shop/"+name, "")
	require.NoError(t, err)
}

func TestReplicasThatStartConcurrentlyAgree(t *testing.T) {
	t.Parallel()
	h := newFakeHost()
	startAll := func(config Config) []Outcome {
		outcomes := make([]Outcome, 4)
		var replicas sync.WaitGroup
		for i := range outcomes {
			replicas.Go(func() {
				var err error
				outcomes[i], err = New(config).Start(t.Context())
				assert.NoError(t, err)
			})
		}
		replicas.Wait()
		for _, outcome := range outcomes {
			assert.Equal(t, outcomes[0], outcome)
		}
		return outcomes
	}
	assert.Zero(t, startAll(startEtcd(t, h))[0], "a first install")

	empty := startEtcd(t, h)
	assert.True(t, storeerror.IsAwaitingRestore(startAll(empty)[0].AwaitingRestoreErr))
	state, err := New(empty).store.read(t.Context())
	require.NoError(t, err)
	h.lease.Annotations[annotationAccept] = state.marker.ID
	assert.Len(t, startAll(empty)[0].RestoreIDs, 1)
	assert.NotContains(t, h.lease.Annotations, annotationAccept)
}

func TestACopyFromBeforeTheUpgradeIsHandledDespiteCrashes(t *testing.T) {
	t.Parallel()
	h := newFakeHost()
	current, older, foreign := startEtcd(t, h), startEtcd(t, h), startEtcd(t, h)
	putCluster(t, current, "first")
	putCluster(t, current, "second")
	putCluster(t, older, "first")
	putCluster(t, foreign, "theirs")
	assert.Zero(t, start(t, current), "the upgrade itself suspends nothing")
	require.Error(t, start(t, foreign).AwaitingRestoreErr)

	crashing := older
	crashing.RaiseRevision = func(context.Context, int64) error { return errCrashed }
	_, err := New(crashing).Start(t.Context())
	require.ErrorIs(t, err, errCrashed)
	h.writeErr = errCrashed
	_, err = New(older).Start(t.Context())
	require.ErrorIs(t, err, errCrashed)
	h.writeErr = nil

	// Start returns the restore ID every time, because only the receipt shows that the Releases have been suspended.
	outcome := start(t, older)
	require.NoError(t, outcome.AwaitingRestoreErr)
	assert.Len(t, outcome.RestoreIDs, 1)
	assert.Equal(t, outcome, start(t, older))
	now, err := older.Etcd.Get(t.Context(), "any")
	require.NoError(t, err)
	assert.Greater(t, now.Header.Revision, int64(revisionMargin))
	_, err = older.Etcd.Get(t.Context(), "any", clientv3.WithRev(revisionMargin))
	assert.ErrorContains(t, err, "compacted")
}

func TestADeclaredRestoreReplacesTheStoreOfANewInstallation(t *testing.T) {
	t.Parallel()
	h := newFakeHost()
	start(t, startEtcd(t, h))
	restored := startEtcd(t, h)
	restored.RestoreIDs = []string{"monday"}
	require.Error(t, start(t, restored).AwaitingRestoreErr, "an empty store does not count as a restore")

	putCluster(t, restored, "first")
	outcome := start(t, restored)
	require.NoError(t, outcome.AwaitingRestoreErr)
	assert.Contains(t, outcome.RestoreIDs, "monday")
}

func TestAForbiddenRecordFailsTheStartOnlyIfTheRecordIsRequired(t *testing.T) {
	t.Parallel()
	h := newFakeHost()
	start(t, startEtcd(t, h))
	h.readErr = apierrors.NewForbidden(leases, "record", errors.New("no role allows it"))
	empty := startEtcd(t, h)
	_, err := New(empty).Start(t.Context())
	require.ErrorContains(t, err, "no role allows it")

	empty.Required = false
	unguarded := New(empty)
	outcome, err := unguarded.Start(t.Context())
	require.NoError(t, err)
	assert.Zero(t, outcome)

	// When the guard can read the record again, it does not overwrite the record with the ID of the wrong store.
	h.readErr = nil
	require.ErrorIs(t, unguarded.update(t.Context()), ErrReplaced)
	assert.Equal(t, 1, h.writes)
}
