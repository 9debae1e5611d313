// Package faults injects one failure at a time, at the worst possible moment. The failures affect the whole sandbox, so no test
// is parallel.
package faults

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	controllerManager = "convoy-controller-manager"
	executor          = "convoy-hook-executor"
)

var (
	sandbox    harness.Sandbox
	leaseFlags = []string{"--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=500ms"}
)

func TestMain(m *testing.M) {
	args := []string{"--node=none"}
	for _, flag := range leaseFlags {
		args = append(args, "--arg="+controllerManager+"="+flag, "--arg="+executor+"="+flag)
	}
	harness.Main(m, &sandbox, args...)
}

func config(value string) harness.Files {
	return harness.Files{"app/config.yaml": harness.ConfigMap("config", value)}
}

func withMigration() core.ReleaseLifecycle {
	migrate := harness.Job("migrate", "true")
	migrate.OnFailure, migrate.Cleanup = core.FailureFail, core.CleanupOnSuccess
	return core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{migrate}}
}

// leaderOf waits until one of the replicas is the leader, and returns that replica.
func leaderOf(a *harness.App, replicas [2]harness.Replica) (leader harness.Replica) {
	a.T.Helper()
	a.Eventually("a leader", func() bool {
		for _, leader = range replicas {
			if leads, _ := leader.IsLeader(a.T.Context()); leads {
				return true
			}
		}
		return false
	})
	return leader
}

// freeze stops a replica with SIGSTOP. The returned function resumes the replica, and waits until the replica has exited because it
// lost its Lease.
func freeze(a *harness.App, replica harness.Replica) (resume func()) {
	a.T.Helper()
	pid, err := a.PID(replica.Name)
	require.NoError(a.T, err)
	require.NoError(a.T, a.Signal(replica.Name, syscall.SIGSTOP))
	isFrozen := true
	a.T.Cleanup(func() {
		if isFrozen {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	})
	return func() {
		isFrozen = false
		require.NoError(a.T, syscall.Kill(pid, syscall.SIGCONT))
		a.Eventually("the former leader to exit", func() bool {
			next, err := a.PID(replica.Name)
			return err == nil && next != pid
		})
	}
}
