// Package operations tests what an operator relies on: failover, shutdown, backups, encryption, metrics and logs. Most of the
// tests stop a program, so no test runs in parallel.
package operations

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/etcdmember"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	apiServer         = "convoy-apiserver"
	controllerManager = "convoy-controller-manager"
	hookExecutor      = "convoy-hook-executor"
)

var (
	sandbox     harness.Sandbox
	controllers = []string{controllerManager, hookExecutor}
	programs    = []string{apiServer, controllerManager, hookExecutor}
	jsonLogs    = []string{"--logging-format=json", "-v=2"}
)

func TestMain(m *testing.M) {
	etcdmember.RunIfAsked()
	var err error
	if sandbox.Dir, err = os.MkdirTemp("", "convoy-e2e-"); err != nil {
		panic(err)
	}
	if err := writeKeys(currentKey); err != nil {
		panic(err)
	}
	args := append(argsFor(apiServer, "--encryption-provider-config="+keysFile(), "--encryption-provider-config-automatic-reload"), "--node=simulated")
	for _, program := range programs {
		args = append(args, argsFor(program, jsonLogs...)...)
	}
	for _, program := range controllers {
		// The Lease lasts longer than any test. So a controller that works after a restart shows that the old process released
		// the Lease.
		args = append(args, argsFor(program, "--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=10m")...)
	}
	harness.Main(m, &sandbox, args...)
}

func argsFor(program string, flags ...string) (args []string) {
	for _, flag := range flags {
		args = append(args, "--arg="+program+"="+flag)
	}
	return args
}

// urls returns the base URLs at which one of the sandbox's programs serves its health probes and its metrics.
func urls(t *testing.T, program string) (probes, metrics string) {
	t.Helper()
	var ports struct {
		ConvoyAPIServer                 int
		ControllerManager, HookExecutor struct{ Health, Metrics int }
	}
	content, err := os.ReadFile(filepath.Join(sandbox.Dir, "ports.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &ports))
	controller := ports.ControllerManager
	switch program {
	case apiServer:
		url := fmt.Sprint("https://127.0.0.1:", ports.ConvoyAPIServer)
		return url, url
	case hookExecutor:
		controller = ports.HookExecutor
	}
	return fmt.Sprint("http://127.0.0.1:", controller.Health), fmt.Sprint("http://127.0.0.1:", controller.Metrics)
}

// fetch sends a GET request as the sandbox's administrator. The status is 0 if there is no response.
func fetch(s *harness.Sandbox, url string) (status int, body string) {
	client, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return 0, err.Error()
	}
	response, err := client.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(content)
}

func isReady(s *harness.Sandbox, url string) bool {
	status, _ := fetch(s, url+"/readyz")
	return status == http.StatusOK
}

// awaitRestart calls cause, which must make the program exit. It then waits until the sandbox has restarted the program and the
// API is available.
func awaitRestart(a *harness.App, program string, cause func()) {
	a.T.Helper()
	old := pid(a, program)
	cause()
	probes, _ := urls(a.T, program)
	a.Eventually("another "+program+" to be ready", func() bool {
		pid, err := a.PID(program)
		return err == nil && pid != old && isReady(a.Sandbox, probes) && a.Client.List(a.T.Context(), &core.ReleaseList{}, client.Limit(1)) == nil
	})
	a.AwaitAPI()
}

func restart(a *harness.App, program string) {
	a.T.Helper()
	awaitRestart(a, program, func() { require.NoError(a.T, a.Signal(program, syscall.SIGTERM)) })
}

// snapshot runs a snapshot command as kubectl exec would: next to the running server, using only the standard streams.
func snapshot(input []byte, args ...string) ([]byte, error) {
	command := exec.Command(harness.Root("bin", apiServer), slices.Concat([]string{"snapshot", "--data-dir=" + filepath.Join(sandbox.Dir, "data")}, args)...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return output, nil
}

func save(t *testing.T) []byte {
	t.Helper()
	saved, err := snapshot(nil, "save")
	require.NoError(t, err)
	return saved
}

// deploy creates a Release with the given hooks, and waits until its first sync is complete.
func deploy(a *harness.App, hooks core.ReleaseLifecycle) {
	a.T.Helper()
	a.Commit(version(1))
	a.Create(a.NewRelease(hooks))
	a.AwaitReady(1)
}

func version(number int64) harness.Files {
	return harness.Files{"app/config.yaml": harness.ConfigMap("config", fmt.Sprint(number))}
}

// gate returns a blocking hook. Its Job is deleted when it succeeds, so that an existing Job cannot prevent a second
// run.
func gate(name string) core.LifecycleHookSpec {
	hook := harness.Job(name, "true")
	hook.OnFailure, hook.Cleanup = core.FailureFail, core.CleanupOnSuccess
	hook.JobTemplate.Spec.Template.ObjectMeta = metav1.ObjectMeta{Annotations: map[string]string{"sync": "{{ .sync.number }}"}}
	return hook
}

// loggers checks that each line of a log is in Kubernetes' JSON format, and returns the names of the loggers in it.
func loggers(t *testing.T, path string) (names []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(content)) {
		var entry struct {
			TS          json.RawMessage
			Logger, Msg string
		}
		if !strings.HasSuffix(line, "\n") {
			continue
		}
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		// k8s.io/apiserver gives its etcd clients a separate logger, which writes the time as text.
		if entry.Logger != "etcd-client" {
			assert.Regexp(t, `^[\d.]+$`, string(entry.TS), line)
		}
		if !slices.Contains(names, entry.Logger) {
			names = append(names, entry.Logger)
		}
	}
	return names
}
