package kubelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// RunInit is the node's init process. It runs inside the namespaces that Start created, and supervises the node's daemons.
func RunInit(ctx context.Context) error {
	switch {
	case os.Getpid() == 1:
		return runReaper()
	case os.Getppid() != 1:
		return errors.New("this command is internal to convoy-sandbox, and cannot be run directly")
	}

	// If the sandbox was killed, writing a report causes SIGPIPE. Catching the signal lets the node clean up.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	d := &nodeInit{commands: json.NewDecoder(os.Stdin), reports: json.NewEncoder(os.Stdout)}
	err := d.run(ctx)
	if err != nil {
		d.report(report{Failure: err.Error()})
	}
	return err
}

// runReaper runs as PID 1, which inherits the containerd shims and must reap them. Waiting for any child would also consume the
// exit statuses of the daemons, which os/exec needs. runReaper therefore starts a second process to do all other work.
func runReaper() error {
	child, err := os.StartProcess("/proc/self/exe", os.Args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return err
	}
	for {
		pid, err := unix.Wait4(-1, nil, 0, nil)
		if pid == child.Pid || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

type nodeInit struct {
	config   Config
	commands *json.Decoder
	daemons  process.Supervisor

	reportMu sync.Mutex
	reports  *json.Encoder
}

func (d *nodeInit) run(ctx context.Context) (err error) {
	if err := d.commands.Decode(&d.config); err != nil {
		return fmt.Errorf("reading the node's configuration: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	join := make(chan struct{})
	go func() {
		if d.commands.Decode(&joinCommand{}) == nil {
			close(join)
			_, _ = d.commands.Token()
		}
		stop(nil)
	}()

	// If a sandbox was just killed, its node may still be cleaning up.
	lock, err := lockFile(filepath.Join(d.config.Dir, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()

	// The archives are opened first, because they may be under a directory that isolate mounts over.
	var archives []io.Reader
	for _, path := range d.config.Images {
		archive, err := os.Open(path)
		if err != nil {
			return err
		}
		defer archive.Close()
		archives = append(archives, archive)
	}
	if err := isolate(d.config); err != nil {
		return err
	}
	cgroup := cgroupFor(d.config.Dir)
	defer func() { err = errors.Join(err, cgroup.remove()) }()
	if err := cgroup.create(); err != nil {
		return err
	}

	started := make(chan struct{})
	d.daemons = process.Supervisor{WorkDir: "/", LogDir: logDir, OnExit: func(exit process.Exit) {
		select {
		case <-started:
			d.report(report{Exit: &exit})
		default:
			stop(exit.Failure())
		}
	}}
	defer d.daemons.Stop()
	if err := d.startRuntime(ctx, cgroup, archives); err != nil {
		return err
	}
	d.report(report{Started: true})
	close(started)

	select {
	case <-ctx.Done():
		return nil
	case <-join:
	}
	if err := d.startKubernetes(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (d *nodeInit) startKubernetes() error {
	err := errors.Join(
		d.start(binDir, kubelet, "--config="+etcDir+"/kubelet.yaml", "--kubeconfig="+etcDir+"/kubelet.kubeconfig", "--node-ip="+NodeIP),
		d.start(binDir, kubeProxy, "--config="+etcDir+"/kube-proxy.yaml"),
	)
	if err != nil || !hasDNS(binDir) {
		return err
	}
	return d.start(binDir, coreDNS, "-conf="+etcDir+"/Corefile")
}

func (d *nodeInit) start(dir, name string, args ...string) error {
	return d.daemons.Start(process.Program{Name: name, Path: filepath.Join(dir, name), Args: slices.Concat(args, d.config.Args[name])})
}

func (d *nodeInit) report(r report) {
	d.reportMu.Lock()
	defer d.reportMu.Unlock()
	// Encoding fails only if the sandbox has exited, and in that case the node is already stopping.
	_ = d.reports.Encode(r)
}

// lockFile blocks until it has an exclusive lock on the file.
func lockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	return file, nil
}
