package store

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcdutl "go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

// externalEtcd is a single etcd member that listens on TCP. It can be restarted with different data at the same address.
type externalEtcd struct {
	t            *testing.T
	client, peer url.URL
	member       *embed.Etcd
}

func (e *externalEtcd) restartIn(dir string) {
	if e.member != nil {
		// Close alone would wait for the API server's watches to end.
		e.member.Server.Stop()
		e.member.Close()
	}
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.UnsafeNoFsync, config.QuotaBackendBytes = dir, "fatal", true, 32<<20
	config.ListenClientUrls, config.AdvertiseClientUrls = []url.URL{e.client}, []url.URL{e.client}
	config.ListenPeerUrls, config.AdvertisePeerUrls = []url.URL{e.peer}, []url.URL{e.peer}
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	var err error
	e.member, err = embed.StartEtcd(config)
	require.NoError(e.t, err)
	<-e.member.Server.ReadyNotify()
}

// save copies the current data to a new directory, as a snapshot and a restore with the given revision bump would. It returns the
// directory.
func (e *externalEtcd) save(bump uint64) string {
	file, dir, tool := filepath.Join(e.t.TempDir(), "snapshot"), filepath.Join(e.t.TempDir(), "data"), etcdutl.NewV3(zap.NewNop())
	_, err := tool.Save(e.t.Context(), clientv3.Config{Endpoints: []string{e.client.String()}, Logger: zap.NewNop()}, file)
	require.NoError(e.t, err)
	require.NoError(e.t, tool.Restore(etcdutl.RestoreConfig{
		SnapshotPath: file, OutputDataDir: dir, RevisionBump: bump, MarkCompacted: bump > 0,
		Name: embed.DefaultName, PeerURLs: []string{e.peer.String()}, InitialCluster: embed.DefaultName + "=" + e.peer.String(),
	}))
	return dir
}

func (e *externalEtcd) setNoSpaceAlarm(action etcdserverpb.AlarmRequest_AlarmAction) {
	server := e.member.Server
	_, err := server.Alarm(e.t.Context(), &etcdserverpb.AlarmRequest{Action: action, Alarm: etcdserverpb.AlarmType_NOSPACE, MemberID: uint64(server.MemberID())})
	require.NoError(e.t, err)
}

func TestAnExternalEtcd(t *testing.T) {
	address := func() url.URL { return url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", harness.FreePort(t))} }
	etcd := &externalEtcd{t: t, client: address(), peer: address()}
	etcd.restartIn(t.TempDir())
	defer func() { etcd.member.Close() }()
	// --restore-id is left over from an earlier restore. It must not make the server accept a store that is replaced later.
	sandbox := start(t, "--etcd-servers="+etcd.client.String(), "--restore-id=long-ago")

	t.Run("a Put that fills etcd leaves no parts", func(t *testing.T) {
		a := sandbox.NewApp(t)
		release := createSuspended(a)
		var created int
		fillsUp := interceptor.NewClient(a.Client, interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.CreateOption) error {
				if created++; created == 3 {
					etcd.setNoSpaceAlarm(etcdserverpb.AlarmRequest_ACTIVATE)
				}
				return c.Create(ctx, obj, options...)
			},
		})
		defer etcd.setNoSpaceAlarm(etcdserverpb.AlarmRequest_DEACTIVATE)

		err := revisionstore.New(fillsUp).Put(t.Context(), release, incompressible(1, 3<<20), isCurrent)
		assert.True(t, revisionstore.IsStoreFull(err), err)
		require.ErrorContains(t, err, "--quota-backend-bytes")
		assert.Equal(t, 3, created)
		assert.Empty(t, storedParts(a))
	})

	t.Run("a render larger than the quota is rejected immediately", func(t *testing.T) {
		a := sandbox.NewApp(t)
		err := revisionstore.New(a.Client).Put(t.Context(), createSuspended(a), incompressible(1, 30<<20), isCurrent)
		require.ErrorContains(t, err, "does not have enough space for this render")
		assert.Empty(t, etcd.member.Server.Alarms())
	})

	t.Run("a restart of etcd suspends nothing", func(t *testing.T) {
		a := sandbox.NewApp(t)
		deploy(a)
		etcd.restartIn(etcd.member.Config().Dir)
		a.AwaitReady(1)
		a.Commit(version(2))
		assert.False(t, a.AwaitReady(2).Spec.Suspend)
	})

	for _, bump := range []uint64{0, 1e9} {
		t.Run(fmt.Sprint("a restore with a revision bump of ", bump, " is detected by the running server"), func(t *testing.T) {
			a := sandbox.NewApp(t)
			deploy(a)
			older := etcd.save(bump)
			a.Commit(version(2))
			a.AwaitReady(2)
			a.AwaitExecutor()
			seen := resourceVersion(a)

			etcd.restartIn(older)
			// Until the server has detected the restore, a list from its cache may still show the newer data. A get always reads
			// etcd.
			restored := a.Await("the older store to be served", func(*core.Release) bool { return true })
			require.True(t, restored.Spec.Suspend)
			a.AwaitAPI()
			assert.Greater(t, resourceVersion(a), seen)
			checkRolledBackSafely(a)
		})
	}

	t.Run("an empty etcd is not served", func(t *testing.T) {
		a, original := sandbox.NewApp(t), etcd.member.Config().Dir
		deploy(a)
		etcd.restartIn(etcd.t.TempDir())
		awaitStoreNotServed(a)

		etcd.restartIn(original)
		assert.False(t, a.AwaitReady(1).Spec.Suspend, "the original store is complete, so the Release must not be suspended")
	})
}
