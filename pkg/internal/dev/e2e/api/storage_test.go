package api

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const apiServer = "convoy-apiserver"

// This test is not parallel, because it makes the API unavailable to all other tests.
func TestAnAcknowledgedWriteSurvivesAKilledAPIServer(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "one")})
	createIdle(a, preSync())
	killed, err := a.PID(apiServer)
	require.NoError(t, err)

	written := a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { *lifecycle = preSync("migrate") })
	require.NoError(t, a.Signal(apiServer, syscall.SIGKILL))
	a.Eventually("another API server to accept writes", func() bool {
		if pid, err := a.PID(apiServer); err != nil || pid == killed {
			return false
		}
		_, err := dryRunHooks(a, preSync())
		require.False(t, apierrors.IsForbidden(err), "a server that is starting must return only errors that clients retry: %v", err)
		return err == nil
	})
	a.AwaitAPI()

	release := a.Release()
	assert.Equal(t, []any{written.UID, written.Lifecycle}, []any{release.UID, release.Lifecycle})
	a.Sync()
	a.AwaitReady(1)
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
}

// startAPIServer starts an additional API server that uses the given etcd. The server is not registered with kube-apiserver, so
// the returned client connects to the server directly.
func startAPIServer(a *harness.App, store *etcd.Server, args ...string) coreclient.ReleaseInterface {
	t := a.T
	port := harness.FreePort(t)
	identity, dataDir := filepath.Join(a.Dir, "pki", apiServer), filepath.Join(t.TempDir(), "unused")
	server := exec.CommandContext(t.Context(), harness.Root("bin", apiServer), "--etcd-servers="+store.Endpoint(), "--data-dir="+dataDir,
		// The record on the host cluster belongs to the sandbox's store, not to this etcd.
		"--store-record=none",
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file="+identity+".crt", "--tls-private-key-file="+identity+".key", "--kubeconfig="+identity+".kubeconfig",
		"--authentication-kubeconfig="+identity+".kubeconfig", "--authorization-kubeconfig="+identity+".kubeconfig")
	server.Args = append(server.Args, args...)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		// The server is killed when the test's context ends, so Wait always returns an error.
		_ = server.Wait()
		assert.NoDirExists(t, dataDir)
	})

	config := rest.CopyConfig(a.Config)
	config.Host = fmt.Sprint("https://127.0.0.1:", port)
	direct := clientset.NewForConfigOrDie(config).CoreV1alpha1().Releases(a.Namespace)
	a.Eventually("the API server to be ready", func() bool {
		_, err := direct.List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
	return direct
}

func startEtcd(t *testing.T) *etcd.Server {
	store, err := etcd.Start(t.Context(), etcd.Config{Dir: t.TempDir(), NoFsync: true})
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return store
}

func TestTwoAPIServersShareAnExternalEtcd(t *testing.T) {
	a, store := newApp(t), startEtcd(t)

	written, err := startAPIServer(a, store).Create(t.Context(), manualRelease(a, preSync("migrate")), metav1.CreateOptions{})
	require.NoError(t, err)
	read, err := startAPIServer(a, store).GetLifecycle(t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, written, read)
	assert.False(t, a.Exists(a.Name, &core.Release{}), "the sandbox's API server must use a different etcd")
}

func TestAReleaseStoredAsJSONIsReadAndRewrittenAsProtobuf(t *testing.T) {
	a, store := newApp(t), startEtcd(t)
	raw, err := clientv3.New(clientv3.Config{Endpoints: []string{store.Endpoint()}})
	require.NoError(t, err)
	defer raw.Close()
	stored := func() string {
		found, err := raw.Get(t.Context(), "/registry/convoy.kumodo.io/"+group+"/releases/"+a.Namespace+"/"+a.Name)
		require.NoError(t, err)
		require.Len(t, found.Kvs, 1)
		return string(found.Kvs[0].Value)
	}
	asJSON := startAPIServer(a, store, "--storage-media-type=application/json")
	written, err := asJSON.Create(t.Context(), manualRelease(a, preSync("migrate")), metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Regexp(t, `^{"kind":"Release"`, stored())

	releases := startAPIServer(a, store)
	read, err := releases.Get(t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, written, read)
	read.Spec.Suspend = true
	written, err = releases.Update(t.Context(), read, metav1.UpdateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "k8s\x00", stored()[:4])

	read, err = asJSON.Get(t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, written, read)
}
