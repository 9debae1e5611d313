// Package chaos kills convoy's programs while Releases change, and judges from the cluster's own history whether each
// hook ran as often, and when, it should have. It shares no code with the planner.
package chaos

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

var (
	seed     = flag.Uint64("seed", 1, "What the kills, the changes and the hooks' results follow from. 0 picks one.")
	releases = flag.Int("releases", 10, "How many Releases keep changing.")
	kills    = flag.Int("kills", 10, "How many times a program is killed.")
)

const (
	executor          = "convoy-hook-executor"
	controllerManager = "convoy-controller-manager"
	apiServer         = "convoy-apiserver"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	args := []string{"--node=none"}
	for _, program := range []string{executor, controllerManager} {
		// A Lease holds whole seconds, so a successor waits for one, while a slow leader still has nearly two to renew.
		for _, setting := range []string{"lease-duration=1990ms", "renew-deadline=1900ms", "retry-period=200ms"} {
			args = append(args, "--arg="+program+"=--leader-elect-"+setting)
		}
	}
	harness.Main(m, &sandbox, args...)
}

// dice returns the seed's sequence for one purpose, so that no part's timing changes what another part draws.
func dice(purpose ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintln(hash, purpose...)
	return rand.New(rand.NewPCG(*seed, hash.Sum64()))
}

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

func TestHooksRunOnceAndGatesHoldWhileProgramsAreKilled(t *testing.T) {
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	fmt.Printf("seed %d, %d Releases\n", *seed, *releases)

	node := newKubelet(t)
	cluster := watchCluster(t, node.admit)
	owner := newUser(t, cluster, *releases)
	killer := &killer{cluster: cluster, view: owner.view}
	killed := make(chan error, 1)
	go func() { killed <- killer.run(t.Context(), *kills) }()
	for len(killed) == 0 {
		owner.meddle()
	}

	node.calm.Store(true)
	stuck := owner.finish()
	found := judge(cluster.history(), owner.story())
	found.faults[stuckRelease] = append(found.faults[stuckRelease], stuck...)

	fmt.Print(killer.report(), owner.report(), found.report())
	for _, kind := range faultKinds {
		assert.Empty(t, found.faults[kind], kind)
	}
	assert.Positive(t, found.failedGates(core.PhasePreSync), "no gate was put to the test")
	require.NoError(t, <-killed)
}
