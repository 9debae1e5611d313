// Package store tests what happens when the API server's store is lost, rolled back or full. Each test has its own sandbox,
// because the test replaces the store or needs different flags.
package store

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	apiServer = "convoy-apiserver"
	keyPrefix = "/registry/convoy.kumodo.io/"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	m.Run()
}

// start runs a sandbox whose API server has these flags.
func start(t *testing.T, flags ...string) *harness.Sandbox {
	args := []string{"--node=simulated"}
	for _, flag := range flags {
		args = append(args, "--arg="+apiServer+"="+flag)
	}
	sandbox := &harness.Sandbox{}
	sandbox.StartForTest(t, args...)
	return sandbox
}

func connect(t *testing.T, endpoint string) *clientv3.Client {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = etcd.Close() })
	return etcd
}

func dataDir(sandbox *harness.Sandbox) string {
	return filepath.Join(sandbox.Dir, "data")
}

func connectEmbedded(a *harness.App) *clientv3.Client {
	return connect(a.T, "unix://"+filepath.Join(dataDir(a.Sandbox), "run", "etcd.sock"))
}

// awaitRestart calls cause, which must make the API server exit. It then waits until the sandbox has restarted the API server and
// discovery works.
func awaitRestart(a *harness.App, cause func()) {
	a.T.Helper()
	old, err := a.PID(apiServer)
	require.NoError(a.T, err)
	cause()
	a.Eventually("another API server", func() bool {
		pid, err := a.PID(apiServer)
		return err == nil && pid != old
	})
	a.AwaitAPI()
}

func kill(a *harness.App) {
	a.T.Helper()
	awaitRestart(a, func() { require.NoError(a.T, a.Signal(apiServer, syscall.SIGKILL)) })
}

func serverLog(a *harness.App) string {
	content, err := os.ReadFile(filepath.Join(a.Dir, "logs", apiServer+".log"))
	require.NoError(a.T, err)
	return string(content)
}

// storeRecord returns the Lease on the host cluster that identifies the store. It returns an empty Lease if there is none.
func storeRecord(a *harness.App) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{}
	require.NoError(a.T, client.IgnoreNotFound(a.Client.Get(a.T.Context(), client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "convoy-store"}, lease)))
	return lease
}

func version(number int) harness.Files {
	return harness.Files{"app/config.yaml": harness.ConfigMap("config", fmt.Sprint(number))}
}

// deploy syncs version 1 with a migration hook. The hook's Job is deleted when it succeeds, so that an existing Job cannot
// prevent a second run.
func deploy(a *harness.App) {
	migrate := harness.Job("migrate", "true")
	migrate.OnFailure, migrate.Cleanup = core.FailureFail, core.CleanupOnSuccess
	a.Commit(version(1))
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{migrate}}))
	a.AwaitReady(1)
	a.AwaitExecutor()
}

// checkRolledBackSafely checks a Release whose store was rolled back from sync 2 to sync 1. It resumes the Release as
// docs/backup.md describes, which works only if both controllers have discarded what they had cached from the newer store.
func checkRolledBackSafely(a *harness.App) {
	t := a.T
	t.Helper()
	first := a.Await("the older store to be served", func(*core.Release) bool { return true })
	require.True(t, first.Spec.Suspend && protocol.Restored(first), "the Release must already be suspended in the first response")
	a.AwaitReason(core.ConditionApplied, core.ReasonSuspended)
	assert.EqualValues(t, 1, protocol.CurrentSync(a.AwaitExecutor()).Number)
	assert.Equal(t, "2", a.ConfigMapValue("config"))

	a.Edit(func(release *core.Release) { release.Spec.Suspend, release.Spec.SyncPolicy.Automatic = false, false })
	a.MustKubectl("convoy", "release", "sync", a.Name, "--no-hooks", "--wait")
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Automatic = true })
	a.AwaitReady(2)
	a.AwaitExecutor()
	assert.Equal(t, map[string]int{"migrate": 2}, a.Workloads())
}

// awaitStoreNotServed waits until the API server reports that it serves no objects. It returns the arguments of the kubectl
// command that the error message suggests for accepting the store.
func awaitStoreNotServed(a *harness.App) (accept []string) {
	a.T.Helper()
	var output string
	a.Eventually("the API server to explain why it serves no objects", func() bool {
		var err error
		output, err = a.Kubectl("get", "releases")
		require.Error(a.T, err, "the wrong store must not be served")
		return strings.Contains(output, "convoy serves no objects")
	})
	assert.Contains(a.T, output, "snapshot restore")
	_, command, _ := strings.Cut(output, "run: kubectl ")
	return strings.Fields(command)
}

func resourceVersion(a *harness.App) (version int64) {
	_, err := fmt.Sscan(a.Release().ResourceVersion, &version)
	require.NoError(a.T, err)
	return version
}

// isReady reports whether the API server's /readyz succeeds. Like the kubelet, it calls the API server directly.
func isReady(a *harness.App) bool {
	var ports struct{ ConvoyAPIServer int }
	content, err := os.ReadFile(filepath.Join(a.Dir, "ports.json"))
	require.NoError(a.T, err)
	require.NoError(a.T, json.Unmarshal(content, &ports))
	_, err = a.Kubectl(fmt.Sprint("--server=https://127.0.0.1:", ports.ConvoyAPIServer), "get", "--raw=/readyz")
	return err == nil
}
