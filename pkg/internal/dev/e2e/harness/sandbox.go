// Package harness runs the end-to-end tests against bin/convoy-sandbox, which "make build" builds.
package harness

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	kubescheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/scheme"
)

const (
	// WaitTimeout is how long a test waits for a condition. Only a failing test waits this long.
	WaitTimeout = 90 * time.Second
	// PollInterval is the time between two checks of a condition.
	PollInterval = 50 * time.Millisecond
	// parallelTests is higher than the number of CPU cores, because the tests spend most of their time waiting.
	parallelTests = "12"
)

// Sandbox is a running sandbox, with an administrator's clients.
type Sandbox struct {
	Dir, GitURL, Kubeconfig string
	WebhookURL              string
	Config                  *rest.Config
	Client                  client.WithWatch
	Kube                    kubernetes.Interface
	Convoy                  clientset.Interface

	process *exec.Cmd
	exited  chan struct{}
}

// Root returns the absolute path of a file in convoy's repository.
func Root(path ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../../../..", filepath.Join(path...))
}

// Tests is a *testing.M, or a wrapper that prepares more once the sandbox is running.
type Tests interface{ Run() int }

// Main runs a package's tests on one sandbox. If a test fails, the sandbox's directory is kept for debugging.
func Main(m Tests, sandbox *Sandbox, args ...string) {
	os.Exit(Run(m, sandbox, args...))
}

// Run is like Main, but returns the exit code instead of exiting. Use it in a package that has more to clean up.
func Run(m Tests, sandbox *Sandbox, args ...string) int {
	log.SetLogger(logr.Discard())
	// The command line is parsed later, so it can still override this flag.
	if err := errors.Join(flag.Set("test.parallel", parallelTests), sandbox.Start(args...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	code := m.Run()
	sandbox.Stop()
	if code == 0 {
		os.RemoveAll(sandbox.Dir)
	} else {
		fmt.Fprintln(os.Stderr, "The programs' logs are in", filepath.Join(sandbox.Dir, "logs"))
	}
	return code
}

// Start starts the sandbox, and waits until it is ready. If s.Dir is empty, Start creates a temporary directory.
func (s *Sandbox) Start(args ...string) (err error) {
	if s.Dir == "" {
		if s.Dir, err = os.MkdirTemp("", "convoy-e2e-"); err != nil {
			return err
		}
	}
	output, err := os.Create(filepath.Join(s.Dir, "sandbox.log"))
	if err != nil {
		return err
	}
	defer output.Close()
	s.process = exec.Command(Root("bin", "convoy-sandbox"), append([]string{"--dir", s.Dir}, args...)...)
	s.process.Stdout, s.process.Stderr = output, output
	dieWithParent(s.process)
	if err := s.process.Start(); err != nil {
		return fmt.Errorf("%w; run \"make build\" first", err)
	}
	s.exited = make(chan struct{})
	go func() {
		// The exit code is ignored, because the sandbox's output is more useful.
		_ = s.process.Wait()
		close(s.exited)
	}()

	for deadline := time.After(3 * WaitTimeout); ; {
		select {
		case <-s.exited:
			return fmt.Errorf("the sandbox exited:\n%s", s.Output())
		case <-deadline:
			s.Stop()
			return fmt.Errorf("the sandbox did not become ready:\n%s", s.Output())
		case <-time.After(PollInterval):
			if _, err := os.Stat(filepath.Join(s.Dir, "env")); err == nil {
				return s.connect()
			}
		}
	}
}

// StartForTest starts the sandbox for a single test. If the test fails, the sandbox's directory is kept for debugging.
func (s *Sandbox) StartForTest(t *testing.T, args ...string) {
	t.Helper()
	require.NoError(t, s.Start(args...))
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			t.Log("The programs' logs are in", filepath.Join(s.Dir, "logs"))
		} else {
			os.RemoveAll(s.Dir)
		}
	})
}

// Output returns what the sandbox has printed.
func (s *Sandbox) Output() string {
	// The error is ignored, because Start has created the file.
	output, _ := os.ReadFile(filepath.Join(s.Dir, "sandbox.log"))
	return string(output)
}

func (s *Sandbox) connect() error {
	values, err := exec.Command("sh", "-c", `. "$0" && echo "$KUBECONFIG" && echo "$GIT_URL" && echo "$WEBHOOK_URL"`, filepath.Join(s.Dir, "env")).Output()
	if err != nil {
		return err
	}
	lines := strings.Split(string(values), "\n")
	s.Kubeconfig, s.GitURL, s.WebhookURL = lines[0], lines[1], lines[2]
	if s.Config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig); err != nil {
		return err
	}
	s.Config.QPS = -1
	kinds := scheme.New()
	if err := kubescheme.AddToScheme(kinds); err != nil {
		return err
	}
	s.Kube, s.Convoy = kubernetes.NewForConfigOrDie(s.Config), clientset.NewForConfigOrDie(s.Config)
	s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: kinds})
	return err
}

// Stop stops the sandbox, and waits until it has exited.
func (s *Sandbox) Stop() {
	if s.process.Process.Signal(syscall.SIGTERM) == nil {
		<-s.exited
	}
}

// PID returns the process ID of one of the sandbox's programs.
func (s *Sandbox) PID(program string) (int, error) {
	text, err := os.ReadFile(filepath.Join(s.Dir, "pids", program))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
