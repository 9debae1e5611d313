package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// scrapeTimeout limits a request for metrics, because a frozen replica never responds.
const scrapeTimeout = 2 * time.Second

// Replica is one of the processes of a controller program.
type Replica struct {
	// Name is the name of the replica's log file. Pass it to Sandbox.PID and Sandbox.Signal.
	Name        string
	metricsPort int
}

// StartStandby runs a second replica of convoy-controller-manager or convoy-hook-executor until the test ends, and
// starts it again whenever it exits. It returns the sandbox's own replica and the new one.
func (s *Sandbox) StartStandby(t *testing.T, program string, args ...string) [2]Replica {
	t.Helper()
	var ports struct{ ControllerManager, HookExecutor struct{ Metrics int } }
	content, err := os.ReadFile(filepath.Join(s.Dir, "ports.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &ports))

	first := Replica{Name: program, metricsPort: ports.HookExecutor.Metrics}
	second := Replica{Name: program + "-standby", metricsPort: FreePort(t)}
	common := []string{
		"--kubeconfig=" + filepath.Join(s.Dir, "pki", program+".kubeconfig"),
		"--health-probe-bind-address=0",
		fmt.Sprint("--metrics-bind-address=127.0.0.1:", second.metricsPort),
	}
	if program == "convoy-controller-manager" {
		first.metricsPort = ports.ControllerManager.Metrics
		common = append(common, "--cache-dir="+t.TempDir(), "--triggers")
	}
	supervisor := &process.Supervisor{
		WorkDir: s.Dir, LogDir: filepath.Join(s.Dir, "logs"), PIDDir: filepath.Join(s.Dir, "pids"),
		OnExit: func(process.Exit) {},
	}
	require.NoError(t, supervisor.Start(process.Program{Name: second.Name, Path: Root("bin", program), Args: append(common, args...)}))
	t.Cleanup(supervisor.Stop)
	return [2]Replica{first, second}
}

// Metrics returns the replica's /metrics page.
func (r Replica) Metrics(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", r.metricsPort), nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}

// IsLeader reports whether the replica believes that it holds the Lease. It returns an error if the replica does not respond.
func (r Replica) IsLeader(ctx context.Context) (bool, error) {
	page, err := r.Metrics(ctx)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "leader_election_master_status{") {
			return strings.HasSuffix(line, " 1\n"), err
		}
	}
	return false, err
}
