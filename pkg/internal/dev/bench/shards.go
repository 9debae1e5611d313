package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/etcdmember"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

const (
	shardCount     = 4
	etcdMembers    = 3
	namespaceCount = 100
	apiServer      = "convoy-apiserver"
	// fewStreams makes kube-apiserver open several connections. With one connection, one API server would get every request.
	// A lower number would make requests fail, because Go's client assumes 100 streams until the server has said otherwise.
	fewStreams = "--http2-max-streams-per-connection=100"
)

// measureShards installs 5 and 50 times --fleet Releases, each in a new installation with four shards.
func measureShards(ctx context.Context, o *options) error {
	var times []time.Duration
	for _, size := range []int{5 * o.fleet, 50 * o.fleet} {
		if err := withShardedInstallation(ctx, o, func(ctx context.Context, s *shardedInstallation) error {
			took, err := s.install(ctx, names("app", size))
			times = append(times, took)
			return err
		}); err != nil {
			return err
		}
	}
	printTarget("Ten times the Releases, times the time", ratio(times[1], times[0]), atMost, 12)
	return nil
}

// shardedInstallation has an external etcd, two API servers, and one replica of each controller for each shard.
type shardedInstallation struct {
	*convoyDriver
	controllers *harness.Controllers
	// servers runs the members of etcd and the second API server.
	servers *process.Supervisor
	ports   []io.Closer
}

func withShardedInstallation(ctx context.Context, o *options, measure func(context.Context, *shardedInstallation) error) error {
	dir, err := os.MkdirTemp(o.dir, "convoy-bench-etcd-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s := &shardedInstallation{servers: &process.Supervisor{WorkDir: dir, LogDir: dir, PIDDir: dir, OnExit: func(exit process.Exit) { fail(exit.Failure()) }}}
	defer func() {
		s.servers.Stop()
		for _, port := range s.ports {
			port.Close()
		}
	}()
	etcdFlag, err := s.startEtcd(dir)
	if err != nil {
		return err
	}
	sharded := *o
	sharded.sandboxArgs = append(slices.Clone(o.sandboxArgs), apiServer+"="+etcdFlag, apiServer+"="+fewStreams)
	sharded.sandboxFlags = harness.IdleControllers
	return withEnvironment(ctx, &sharded, convoyTool, func(ctx context.Context, e *environment) error {
		if err := s.addAPIServer(ctx, e, etcdFlag); err != nil {
			return err
		}
		s.controllers, err = e.StartControllers(ctx, shardCount, shardCount, o.replicaArgs...)
		defer s.controllers.Stop()
		if err != nil {
			return err
		}
		if s.convoyDriver, err = e.setUpConvoy(ctx); err != nil {
			return err
		}
		return measure(ctx, s)
	})
}

func (s *shardedInstallation) newAddress() string {
	port, reservation := harness.ReservePort()
	s.ports = append(s.ports, reservation)
	return fmt.Sprint("127.0.0.1:", port)
}

// startEtcd returns the flag that connects an API server to the members.
func (s *shardedInstallation) startEtcd(dir string) (string, error) {
	self, err := os.Executable()
	var peers, endpoints []string
	for _, name := range names("etcd", etcdMembers) {
		peers, endpoints = append(peers, name+"=http://"+s.newAddress()), append(endpoints, "http://"+s.newAddress())
	}
	for n, name := range names("etcd", etcdMembers) {
		args := etcdmember.Args(name, filepath.Join(dir, name+"-data"), endpoints[n], strings.Join(peers, ","))
		err = errors.Join(err, s.servers.Start(process.Program{Name: name, Path: self, Args: args}))
	}
	return "--etcd-servers=" + strings.Join(endpoints, ","), err
}

// addAPIServer starts a second API server, and has the connections alternate between it and the sandbox's own.
func (s *shardedInstallation) addAPIServer(ctx context.Context, e *environment, etcdFlag string) error {
	var ports struct{ ConvoyAPIServer int }
	stored, err := os.ReadFile(filepath.Join(e.Dir, "ports.json"))
	if err = cmp.Or(err, json.Unmarshal(stored, &ports)); err != nil {
		return err
	}
	addresses, identity := []string{fmt.Sprint("127.0.0.1:", ports.ConvoyAPIServer), s.newAddress()}, filepath.Join(e.Dir, "pki", apiServer)
	host, port, _ := strings.Cut(addresses[1], ":")
	if err := s.servers.Start(process.Program{Name: apiServer, Path: harness.Root("bin", apiServer), Args: []string{
		etcdFlag, fewStreams, "--bind-address=" + host, "--secure-port=" + port, "--tls-cert-file=" + identity + ".crt", "--tls-private-key-file=" + identity + ".key",
		"--kubeconfig=" + identity + ".kubeconfig", "--authentication-kubeconfig=" + identity + ".kubeconfig", "--authorization-kubeconfig=" + identity + ".kubeconfig",
	}}); err != nil {
		return err
	}
	if err := process.Await(ctx, "the second API server", func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", addresses[1])
		if err != nil {
			return err
		}
		return connection.Close()
	}); err != nil {
		return err
	}
	var connections atomic.Int64
	proxy, err := e.RouteAPI(ctx, func() string { return addresses[connections.Add(1)%2] })
	if proxy != nil {
		s.ports = append(s.ports, proxy)
	}
	return cmp.Or(err, sleep(ctx, upgradeDelay))
}

// install spreads the Releases over the namespaces, and prints what each process has used.
func (s *shardedInstallation) install(ctx context.Context, releases []string) (time.Duration, error) {
	// The number comes first, because names that differ only in their last two characters have nearly the same hash.
	namespaces := map[string]string{}
	for i, name := range releases {
		if namespaces[name] = fmt.Sprintf("%d-%s", i%namespaceCount, namespace); i < namespaceCount {
			if err := s.prepareNamespace(ctx, namespaces[name]); err != nil {
				return 0, err
			}
		}
	}
	t := s.tool()
	t.start = func(ctx context.Context, name string) error {
		return s.Client.Create(ctx, newRelease(namespaces[name], name, core.HelmContent{Path: appChart}))
	}
	if err := sleep(ctx, upgradeDelay); err != nil {
		return 0, err
	}
	measured, err := s.installFleet(ctx, t, releases)
	if err != nil {
		return 0, err
	}
	if exits := s.controllers.Exits(); exits > 0 {
		return 0, fmt.Errorf("the controllers have exited %d times", exits)
	}
	if err := s.checkInstalled(ctx, len(releases)); err != nil {
		return 0, err
	}
	fmt.Printf("\n%d Releases: %s, %.1f writes each, %.0f%% stolen\n",
		len(releases), seconds(measured.duration), float64(measured.allWrites())/float64(len(releases)), 100*measured.stolen)
	return measured.duration, s.printProcesses(ctx)
}

func (s *shardedInstallation) printProcesses(ctx context.Context) error {
	rows := []string{"Process\tReleases\tCPU\tMemory at the end\tPeak memory"}
	var errs []error
	add := func(title, releases, pidFile string) {
		cells, err := describeProcess(pidFile)
		rows, errs = append(rows, title+"\t"+releases+"\t"+cells), append(errs, err)
	}
	for _, program := range harness.ControllerPrograms {
		for _, replica := range s.controllers.Replicas[program] {
			releases, err := replica.Sum(ctx, "convoy_shard_releases")
			errs = append(errs, err)
			add(replica.Name, fmt.Sprint(releases), filepath.Join(s.Dir, "pids", replica.Name))
		}
	}
	add(apiServer+"-0", "", filepath.Join(s.Dir, "pids", apiServer))
	add(apiServer+"-1", "", filepath.Join(s.servers.PIDDir, apiServer))
	for _, name := range names("etcd", etcdMembers) {
		add(name, "", filepath.Join(s.servers.PIDDir, name))
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager"} {
		add(name, "", filepath.Join(s.Dir, "pids", name))
	}
	printTable(rows...)
	return errors.Join(errs...)
}

func describeProcess(pidFile string) (string, error) {
	text, readErr := os.ReadFile(pidFile)
	pid, parseErr := strconv.Atoi(strings.TrimSpace(string(text)))
	proc, err := procfs.NewProc(pid)
	if err := cmp.Or(readErr, parseErr, err); err != nil {
		return "", err
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	cpu := time.Duration(stat.UTime+stat.STime) * clockTick
	return fmt.Sprintf("%s\t%s\t%s", seconds(cpu), mebibytes(int(status.VmRSS)), mebibytes(int(status.VmHWM))), errors.Join(statErr, statusErr)
}
