package harness

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// ControllerPrograms are the programs that hold Leases.
var ControllerPrograms = []string{"convoy-controller-manager", "convoy-hook-executor"}

// IdleControllers are the arguments for a sandbox whose own controllers never get a Lease, so that Controllers can replace them.
var IdleControllers = []string{
	"--arg=convoy-controller-manager=--leader-elect-resource-namespace=never-granted",
	"--arg=convoy-hook-executor=--leader-elect-resource-namespace=never-granted",
}

// Controllers are replicas of both controller programs whose number of shards can be changed. Each is restarted when it exits.
type Controllers struct {
	// Replicas contains the replicas of each program.
	Replicas map[string][]Replica
	// Shards is the number of shards that the replicas were last started with.
	Shards int

	sandbox     *Sandbox
	args        []string
	supervisors map[string]*process.Supervisor
	ports       []io.Closer
	exits       atomic.Int64
}

// StartControllers starts the replicas, and waits until they have shared the shards. Call Stop even if it fails.
func (s *Sandbox) StartControllers(ctx context.Context, replicas, shards int, args ...string) (*Controllers, error) {
	c := &Controllers{Replicas: map[string][]Replica{}, sandbox: s, args: args, supervisors: map[string]*process.Supervisor{}}
	for _, program := range ControllerPrograms {
		for n := range replicas {
			port, reservation := ReservePort()
			c.ports = append(c.ports, reservation)
			c.Replicas[program] = append(c.Replicas[program], Replica{Name: fmt.Sprint(program, "-", n), metricsPort: port})
		}
	}
	return c, c.SetShards(ctx, shards)
}

// SetShards replaces one replica of each program after the other, as a rolling update does, and waits until the new replicas
// have shared the shards.
func (c *Controllers) SetShards(ctx context.Context, shards int) error {
	c.Shards = shards
	for n := range c.Replicas[ControllerPrograms[0]] {
		for _, program := range ControllerPrograms {
			if err := c.restart(program, c.Replicas[program][n]); err != nil {
				return err
			}
		}
	}
	return c.AwaitEvenShares(ctx)
}

func (c *Controllers) restart(program string, replica Replica) error {
	if running := c.supervisors[replica.Name]; running != nil {
		running.Stop()
	}
	dir := c.sandbox.Dir
	args := append(slices.Clone(c.args), fmt.Sprint("--shards=", c.Shards), "--kubeconfig="+filepath.Join(dir, "pki", program+".kubeconfig"),
		"--health-probe-bind-address=0", fmt.Sprint("--metrics-bind-address=127.0.0.1:", replica.metricsPort))
	if program == ControllerPrograms[0] {
		args = append(args, "--cache-dir="+filepath.Join(dir, "cache-of-"+replica.Name), "--triggers")
	}
	c.supervisors[replica.Name] = &process.Supervisor{
		WorkDir: dir, LogDir: filepath.Join(dir, "logs"), PIDDir: filepath.Join(dir, "pids"), OnExit: func(process.Exit) { c.exits.Add(1) },
	}
	return c.supervisors[replica.Name].Start(process.Program{Name: replica.Name, Path: Root("bin", program), Args: args})
}

// Exits returns how often a replica has exited without being told to.
func (c *Controllers) Exits() int {
	return int(c.exits.Load())
}

// Leases returns how many Leases each replica of a program holds. It returns nil unless every replica responds, and every shard
// has exactly one holder.
func (c *Controllers) Leases(ctx context.Context, program string) (held []int) {
	var total int
	for _, replica := range c.Replicas[program] {
		leases, err := replica.Leases(ctx)
		if err != nil {
			return nil
		}
		held, total = append(held, leases), total+leases
	}
	if total != c.Shards {
		return nil
	}
	return held
}

// AwaitEvenShares waits until every shard has a holder, and no replica has two shards more than another.
func (c *Controllers) AwaitEvenShares(ctx context.Context) error {
	for _, program := range ControllerPrograms {
		if err := wait.PollUntilContextTimeout(ctx, PollInterval, WaitTimeout, true, func(ctx context.Context) (bool, error) {
			held := c.Leases(ctx, program)
			return held != nil && slices.Max(held)-slices.Min(held) <= 1, nil
		}); err != nil {
			return fmt.Errorf("waiting for the replicas of %s to share %d shards: %w", program, c.Shards, err)
		}
	}
	return nil
}

// Stop stops all replicas.
func (c *Controllers) Stop() {
	for _, supervisor := range c.supervisors {
		supervisor.Stop()
	}
	for _, port := range c.ports {
		port.Close()
	}
}
