// Package sandbox runs a Kubernetes cluster with convoy on one machine, as child processes.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/gitserver"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/kubelet"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// sandbox is the state that the startup steps share.
type sandbox struct {
	config Config
	dir    stateDir
	out    *log.Logger

	// fail stops the sandbox with an error.
	fail     context.CancelCauseFunc
	ready    atomic.Bool
	cleanups []func()

	ports    *ports
	cluster  pki.Cluster
	node     NodeKind
	kubelet  *kubelet.Node
	programs *process.Supervisor
	client   kubernetes.Interface
	dynamic  dynamic.Interface
}

// Run starts a sandbox and keeps it running until the context is cancelled. Cancellation is not an error. Run writes progress
// messages to out.
func Run(ctx context.Context, config Config, out io.Writer) error {
	paths := []*string{&config.Dir, &config.BinDir}
	for i := range config.Images {
		paths = append(paths, &config.Images[i])
	}
	for _, path := range paths {
		var err error
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s := &sandbox{config: config, dir: stateDir(config.Dir), out: log.New(out, "", 0), fail: fail}

	if err := s.start(running); err != nil {
		fail(err)
	}
	<-running.Done()
	err := context.Cause(running)
	if ctx.Err() != nil {
		s.out.Print("Stopping")
		err = nil
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return err
}

type step func(context.Context) error

// forConvoy wraps a step so that it is skipped if Config.WithoutConvoy is set.
func (s *sandbox) forConvoy(convoyStep step) step {
	if s.config.WithoutConvoy {
		return func(context.Context) error { return nil }
	}
	return convoyStep
}

func (s *sandbox) start(ctx context.Context) error {
	began := time.Now()
	for _, step := range []step{
		s.checkInputs,
		s.prepareDir,
		s.serveGit,
		s.chooseNode,
		s.startKubeAPIServer,
		s.startNode,
		s.forConvoy(s.setUpRBAC),
		s.forConvoy(s.startConvoyAPIServer),
		s.forConvoy(s.registerAPIs),
		// The garbage collector discovers new kinds only every 30 seconds, so it starts after convoy's APIs are registered.
		s.startKubeControllerManager,
		s.forConvoy(s.startConvoyControllers),
		s.forConvoy(s.awaitGarbageCollector),
		s.awaitDefaultServiceAccount,
		s.awaitNode,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}

	s.ready.Store(true)
	if err := s.dir.writeEnv(s.config.BinDir, s.gitURL(), s.webhookURL()); err != nil {
		return err
	}
	s.onStop(func() { _ = os.Remove(s.dir.env()) })
	s.out.Printf("Ready in %.1fs. To use the sandbox: . %s", time.Since(began).Seconds(), shellQuote(s.dir.env()))
	return nil
}

// onStop registers a cleanup function. When the sandbox stops, the functions run in reverse order.
func (s *sandbox) onStop(cleanup func()) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *sandbox) checkInputs(context.Context) error {
	required := controlPlane
	if !s.config.WithoutConvoy {
		required = slices.Concat(controlPlane, convoyPrograms)
	}
	for _, program := range required {
		if _, err := os.Stat(filepath.Join(s.config.BinDir, program)); err != nil {
			return fmt.Errorf("%s is missing; run `make build` to get it: %w", program, err)
		}
	}
	for _, image := range s.config.Images {
		if _, err := os.Stat(image); err != nil {
			return fmt.Errorf("cannot read the image archive given with --image: %w", err)
		}
	}
	if _, err := os.Stat(s.config.Chart); err != nil && !s.config.WithoutConvoy {
		return fmt.Errorf("cannot find convoy's Helm chart; set --chart to its path: %w", err)
	}
	return nil
}

func (s *sandbox) prepareDir(context.Context) error {
	lock, err := s.dir.lock()
	if err != nil {
		return err
	}
	s.onStop(func() { _ = lock.Close() })

	s.ports, err = reservePorts(s.dir.path("ports.json"), func(from, to port) {
		s.out.Printf("Port %d from the previous run is in use; using port %d instead", from, to)
	})
	if err != nil {
		return err
	}
	s.onStop(s.ports.release)

	authority, err := pki.LoadAuthority(s.dir.pki("ca"), "convoy-sandbox")
	s.cluster = pki.Cluster{URL: "https://" + s.ports.KubeAPIServer.address(), Authority: authority}
	return err
}

func (s *sandbox) serveGit(context.Context) error {
	logs, err := s.openLog("git")
	if err != nil {
		return err
	}
	handler, err := gitserver.NewHandler(s.dir.path("git"), logs)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.ports.Git.address())
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.fail(fmt.Errorf("serving Git repositories: %w", err))
		}
	}()
	s.onStop(func() { _ = server.Close() })
	return nil
}

// gitURL returns the URL at which convoy reaches the Git server. With Config.WithoutConvoy and a kubelet, convoy will be
// installed in Pods, which reach the Git server through the node's address.
func (s *sandbox) gitURL() string {
	if s.config.WithoutConvoy && s.kubelet != nil {
		return "http://" + net.JoinHostPort(kubelet.NodeIP, s.ports.Git.String())
	}
	return "http://" + s.ports.Git.address()
}

// webhookURL returns the URL of convoy-webhook, or an empty string if the sandbox does not run convoy.
func (s *sandbox) webhookURL() string {
	if s.config.WithoutConvoy {
		return ""
	}
	return "http://" + s.ports.WebhookCalls.address()
}

// openLog opens the log file of a component that runs inside this process.
func (s *sandbox) openLog(name string) (io.Writer, error) {
	file, err := process.OpenLog(s.dir.log(name))
	if err != nil {
		return nil, err
	}
	s.onStop(func() { _ = file.Close() })
	return file, nil
}

// run starts a program under the supervisor. The user's arguments come last, so that they override the sandbox's arguments.
func (s *sandbox) run(name string, args ...string) error {
	if s.programs == nil {
		s.programs = &process.Supervisor{
			WorkDir: s.dir.path(),
			LogDir:  s.dir.path("logs"),
			PIDDir:  s.dir.path("pids"),
			OnExit:  s.handleExit,
		}
		s.onStop(s.programs.Stop)
	}
	return s.programs.Start(process.Program{
		Name: name,
		Path: filepath.Join(s.config.BinDir, name),
		Env:  s.environmentOf(name),
		Args: slices.Concat(args, s.config.Args[name]),
	})
}

// handleExit is called when a program exits unexpectedly. If the program exits by itself during startup, the sandbox fails,
// because a restart cannot fix a cause such as a wrong flag. Otherwise the supervisor restarts the program.
func (s *sandbox) handleExit(exit process.Exit) {
	if !s.ready.Load() && !exit.Killed {
		s.fail(exit.Failure())
		return
	}
	// The benchmark searches the output for "restarting it".
	s.out.Printf("%s: restarting it", exit)
}
