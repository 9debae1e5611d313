package operations

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/etcdmember"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// requestTimeout is how long the tests wait for a response before they send a request again.
const requestTimeout = 3 * time.Second

// replica is a process that is restarted when it exits, unless a test keeps it down.
type replica struct {
	process.Program
	supervisor process.Supervisor
	// url is the address at which the replica serves its clients. For a controller, it is the address of the metrics.
	url  string
	down sync.Mutex
}

// installation is a highly available installation of convoy. It runs on a sandbox, but does not use the sandbox's own API server
// and controllers.
type installation struct {
	*harness.Sandbox
	t           *testing.T
	etcdCluster string
	etcd        *clientv3.Client
	members     []*replica
	replicas    map[string][]*replica
}

func install(t *testing.T) *installation {
	i := &installation{Sandbox: &harness.Sandbox{}, t: t, replicas: map[string][]*replica{}}
	// The sandbox's own API server must not write the store's record on the host cluster. That is left to the replicas, which
	// both start on an empty etcd at the same time.
	args := append(argsFor(apiServer, "--store-record=none"), "--node=simulated")
	i.StartForTest(t, append(args, harness.IdleControllers...)...)

	endpoints := i.startEtcd()
	for n := range 2 {
		identity, port := filepath.Join(i.Dir, "pki", apiServer), harness.FreePort(i.t)
		i.add(apiServer, n, fmt.Sprint("https://127.0.0.1:", port), "--etcd-servers="+strings.Join(endpoints, ","), "--shutdown-delay-duration=2s",
			"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--tls-cert-file="+identity+".crt", "--tls-private-key-file="+identity+".key",
			"--authentication-kubeconfig="+identity+".kubeconfig", "--authorization-kubeconfig="+identity+".kubeconfig")
	}
	i.awaitAPIServers()
	i.routeAPI()
	for n := range 2 {
		for _, program := range controllers {
			address := fmt.Sprint("127.0.0.1:", harness.FreePort(i.t))
			// The Leases have their default duration. With a shorter one, the leaders on a busy machine exit before they make
			// progress.
			args := []string{"--metrics-bind-address=" + address, "--health-probe-bind-address=0"}
			if program == controllerManager {
				args = append(args, "--cache-dir="+t.TempDir())
			}
			i.add(program, n, "http://"+address, args...)
		}
	}
	return i
}

func (i *installation) startEtcd() (endpoints []string) {
	var peers []string
	for n := range 3 {
		peers = append(peers, fmt.Sprintf("etcd-%d=http://127.0.0.1:%d", n, harness.FreePort(i.t)))
		endpoints = append(endpoints, fmt.Sprint("http://127.0.0.1:", harness.FreePort(i.t)))
	}
	i.etcdCluster = strings.Join(peers, ",")
	self, err := os.Executable()
	require.NoError(i.t, err)
	for n, endpoint := range endpoints {
		name := fmt.Sprint("etcd-", n)
		i.members = append(i.members, i.run(endpoint, process.Program{
			Name: name, Path: self, Args: etcdmember.Args(name, filepath.Join(i.Dir, name), endpoint, i.etcdCluster),
		}))
	}
	i.etcd, err = clientv3.New(clientv3.Config{Endpoints: endpoints, Logger: zap.NewNop()})
	require.NoError(i.t, err)
	i.t.Cleanup(func() { _ = i.etcd.Close() })
	return endpoints
}

func (i *installation) add(program string, n int, url string, args ...string) {
	i.replicas[program] = append(i.replicas[program], i.run(url, process.Program{
		Name: fmt.Sprint(program, "-", n), Path: harness.Root("bin", program),
		Args: slices.Concat(args, jsonLogs, []string{"--kubeconfig=" + filepath.Join(i.Dir, "pki", program+".kubeconfig")}),
	}))
}

func (i *installation) run(url string, program process.Program) *replica {
	r := &replica{Program: program, url: url}
	r.supervisor = process.Supervisor{
		WorkDir: i.Dir, LogDir: filepath.Join(i.Dir, "logs"), PIDDir: filepath.Join(i.Dir, "pids"),
		OnExit: func(process.Exit) {
			r.down.Lock()
			defer r.down.Unlock()
		},
	}
	require.NoError(i.t, r.supervisor.Start(program))
	i.t.Cleanup(r.supervisor.Stop)
	return r
}

// whileKilled kills a replica, and keeps it down until meanwhile returns.
func (i *installation) whileKilled(r *replica, meanwhile func()) {
	r.down.Lock()
	defer r.down.Unlock()
	require.NoError(i.t, i.Signal(r.Name, syscall.SIGKILL))
	meanwhile()
}

func (i *installation) await(what string, condition func() bool) {
	i.t.Helper()
	require.Eventually(i.t, condition, harness.WaitTimeout, harness.PollInterval, "waiting for "+what)
}

func (i *installation) awaitAPIServers() {
	for _, server := range i.replicas[apiServer] {
		i.await(server.Name, func() bool { return isReady(i.Sandbox, server.url) })
	}
}

// routeAPI points the APIServices at a proxy that acts like a Service: it forwards each connection to a replica that is ready.
func (i *installation) routeAPI() {
	servers := i.replicas[apiServer]
	proxy, err := i.RouteAPI(i.t.Context(), func() string {
		for _, n := range rand.Perm(len(servers)) {
			if isReady(i.Sandbox, servers[n].url) {
				return strings.TrimPrefix(servers[n].url, "https://")
			}
		}
		return ""
	})
	require.NoError(i.t, err)
	i.t.Cleanup(func() { _ = proxy.Close() })
	// Freeze the sandbox's own API server, so that every response must come from a replica.
	require.NoError(i.t, i.Signal(apiServer, syscall.SIGSTOP))
	i.t.Cleanup(func() { _ = i.Signal(apiServer, syscall.SIGCONT) })
	for _, kind := range []client.ObjectList{&core.ReleaseList{}, &source.GitRepositoryList{}, &extensions.HealthRuleSetList{}} {
		i.await("a replica to respond", func() bool {
			ctx, cancel := context.WithTimeout(i.t.Context(), requestTimeout)
			defer cancel()
			return i.Client.List(ctx, kind) == nil
		})
	}
}
