package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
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

// IsLeader reports whether the replica believes that it holds a Lease. It returns an error if the replica does not respond.
func (r Replica) IsLeader(ctx context.Context) (bool, error) {
	leases, err := r.Leases(ctx)
	return leases > 0, err
}

// Leases returns the number of Leases that the replica believes that it holds.
func (r Replica) Leases(ctx context.Context) (int, error) {
	return r.Sum(ctx, "leader_election_master_status")
}

// Sum adds up the series of a metric that has labels and whole numbers as values.
func (r Replica) Sum(ctx context.Context, metric string) (sum int, err error) {
	page, err := r.Metrics(ctx)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, metric+"{") {
			value, parseErr := strconv.Atoi(strings.TrimSpace(line[strings.LastIndex(line, " "):]))
			sum, err = sum+value, errors.Join(err, parseErr)
		}
	}
	return sum, err
}
