package etcd

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// serveEnv is an environment variable that makes the test binary run etcd in the given directory instead of running tests. It is
// for tests that need a process to kill.
const serveEnv = "ETCD_TEST_SERVE"

func TestMain(m *testing.M) {
	dir := os.Getenv(serveEnv)
	if dir == "" {
		os.Exit(m.Run())
	}
	server, err := Start(context.Background(), Config{Dir: dir, NoFsync: true})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.Endpoint())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func start(t *testing.T, dir string) *Server {
	t.Helper()
	server, err := Start(t.Context(), Config{Dir: dir, NoFsync: true})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func connect(t *testing.T, endpoint string) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func put(t *testing.T, endpoint, value string) {
	t.Helper()
	client := connect(t, endpoint)
	_, err := client.Put(t.Context(), "key", value)
	require.NoError(t, err)
	require.NoError(t, client.Close())
}

func get(t *testing.T, endpoint string) string {
	t.Helper()
	response, err := connect(t, endpoint).Get(t.Context(), "key")
	require.NoError(t, err)
	require.Len(t, response.Kvs, 1)
	return string(response.Kvs[0].Value)
}

func TestDataSurvivesARestart(t *testing.T) {
	for name, dir := range map[string]string{
		"in a plain directory":                               "etcd",
		"in a directory whose path is too long for a socket": strings.Repeat("long", 50),
		"in a directory whose path is not valid in a URL":    "a b,c%d#e",
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), dir)
			first := start(t, dir)
			put(t, first.Endpoint(), "kept")
			first.Close()

			assert.Empty(t, first.Err())
			assert.NoDirExists(t, first.socket.dir)
			assert.Equal(t, "kept", get(t, start(t, dir).Endpoint()))
		})
	}
}

func TestDataSurvivesAKilledProcess(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), serveEnv+"="+dir)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	endpoint, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	put(t, strings.TrimSpace(endpoint), "kept")

	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	assert.Equal(t, "kept", get(t, start(t, dir).Endpoint()))
}

func TestASecondServerFailsToStartAndDoesNotAffectTheFirst(t *testing.T) {
	dir := t.TempDir()
	first := start(t, dir)

	_, err := Start(t.Context(), Config{Dir: dir})

	require.ErrorIs(t, err, ErrInUse)
	require.ErrorContains(t, err, dir)
	put(t, first.Endpoint(), "still served")
}

func TestServerListensOnOnePrivateSocket(t *testing.T) {
	server := start(t, t.TempDir())

	assert.Empty(t, server.etcd.Peers)
	require.Len(t, server.etcd.Clients, 1)
	assert.Equal(t, "unix", server.etcd.Clients[0].Addr().Network())
	info, err := os.Stat(server.socket.dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestAnIdleWatchReceivesProgressNotifications(t *testing.T) {
	client := connect(t, start(t, t.TempDir()).Endpoint())

	response := <-client.Watch(t.Context(), "quiet", clientv3.WithProgressNotify())

	assert.True(t, response.IsProgressNotify())
}

func TestAnUnexpectedStopIsReported(t *testing.T) {
	server := start(t, t.TempDir())

	server.etcd.Server.HardStop()

	assert.ErrorContains(t, <-server.Err(), "stopped unexpectedly")
}
