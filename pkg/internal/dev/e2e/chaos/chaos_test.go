// Package chaos injects faults while Releases change. It then checks the history of the cluster and of convoy's store for things
// that must never happen. The checker shares no code with convoy's planners.
package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var (
	seed         = flag.Uint64("seed", 1, "The seed for the faults, the changes and the results of the hooks. 0 chooses a random seed.")
	releaseCount = flag.Int("releases", 10, "How many Releases keep changing.")
	faultCount   = flag.Int("faults", len(faultKinds), "How many faults are injected. The default has each kind once.")
	shardCount   = flag.Int("shards", 3, "The number of shards at the start, and after every second change of that number.")
	everyEvent   = flag.Bool("every-event", false, "Fail unless each kind of workload event has happened, which takes a long run.")
)

const (
	executor              = "convoy-hook-executor"
	controllerManager     = "convoy-controller-manager"
	apiServer             = "convoy-apiserver"
	kubeAPIServer         = "kube-apiserver"
	kubeControllerManager = "kube-controller-manager"
)

// checkInterval is the shortest time between two checks of the history in a long run. It is also the interval at which an API
// server compacts etcd.
const checkInterval = 5 * time.Minute

// leaseFlags make a standby take over quickly. The duration is in whole seconds, because a Lease cannot store fractions.
var leaseFlags = []string{"--leader-elect-lease-duration=2s", "--leader-elect-renew-deadline=1900ms", "--leader-elect-retry-period=200ms"}

var sandbox harness.Sandbox

// startSandbox starts the sandbox, and two replicas of each controller program. It is not called from TestMain, because the table
// tests need no sandbox.
func startSandbox(t *testing.T) *harness.Controllers {
	log.SetLogger(logr.Discard())
	sandbox = harness.Sandbox{}
	sandbox.StartForTest(t, append([]string{"--node=none"}, harness.IdleControllers...)...)
	controllers, err := sandbox.StartControllers(t.Context(), 2, *shardCount, leaseFlags...)
	t.Cleanup(controllers.Stop)
	require.NoError(t, err)
	return controllers
}

// newRand returns a random number generator that is derived from the seed and a purpose. Each part of the test has its own
// generator, so that the timing of one part cannot change the numbers that another part gets.
func newRand(purpose ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintln(hash, purpose...)
	return rand.New(rand.NewPCG(*seed, hash.Sum64()))
}

func randomDuration(rng *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(limit)))
}

// await polls until a condition is true, for at most harness.WaitTimeout.
func await(ctx context.Context, what string, condition func() bool) error {
	err := wait.PollUntilContextTimeout(ctx, harness.PollInterval, harness.WaitTimeout, true, func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func TestNothingIsRepeatedOrLostWhileFaultsAreInjected(t *testing.T) {
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	fmt.Printf("seed %d, %d Releases, %d shards\n", *seed, *releaseCount, *shardCount)

	controllers := startSandbox(t)
	installRejectionPolicy(t)
	node := newKubelet(t)
	cluster, view := watchCluster(t, node.observe), watchConvoy(t)
	faults := newInjector(cluster, view, controllers)
	receiver := newReceiver(t)
	owner := newUser(t, cluster, view, node, *releaseCount)

	// checkHistory is called while the Releases are idle. A HookRun is written, and a notification is sent, shortly after the
	// change is stored. If either never comes, that is a violation.
	checkHistory := func() (found *findings) {
		_ = await(t.Context(), "the last HookRuns and notifications", func() bool {
			found = check(history{changes: cluster.history(t), reported: view.history(t), requested: owner.requested, freezes: faults.freezes})
			receiver.check(t, found)
			return found.total() == 0 || found.total() > len(found.violations[missingRecord])+len(found.violations[lostNotification])
		})
		return found
	}

	var stuck []string
	checkedAt := time.Now()
	for _, round := range schedule(newRand("schedule"), *faultCount) {
		done := make(chan error, 1)
		go func() { done <- faults.inject(t.Context(), round) }()
		for len(done) == 0 {
			owner.step(faults.managerIsFrozen.Load())
		}
		if err := <-done; err != nil {
			t.Errorf("The round %q did not end: %v", round, err)
			stuck = owner.awaitIdle()
			break
		}
		if round[0] != removeAPIServices {
			continue
		}
		// Check for stuck Releases now, because the next restart of a controller would hide a Release that the outage has left
		// stuck. The last round is always an outage.
		if stuck = owner.awaitIdle(); len(stuck) > 0 {
			break
		}
		if time.Since(checkedAt) > checkInterval {
			if found := checkHistory(); found.total() > 0 {
				t.Errorf("Stopping early, because the history has violations: %q", found.violations)
				break
			}
			checkedAt = time.Now()
			fmt.Printf("%s no violations after %d faults\n", checkedAt.Format(logTime), faults.total())
			require.NoError(t, errors.Join(cluster.compactEarlier(t.Context()), view.compactEarlier(t.Context())))
		}
	}

	found := checkHistory()
	found.violations[stuckRelease] = append(found.violations[stuckRelease], stuck...)
	fmt.Print(faults.report(), owner.report(), found.report())
	for _, kind := range violationKinds {
		if violations := found.violations[kind]; len(violations) > 0 {
			t.Errorf("%d %s:\n%s", len(violations), kind, strings.Join(violations, "\n"))
		}
	}
	for _, kind := range faultKinds[:min(*faultCount, len(faultKinds))] {
		assert.Positive(t, faults.counts[kind], "the test did not %s", kind)
	}
	for _, kind := range requiredEvents {
		if *everyEvent || kind == failedPreSyncHook || kind == deliveredNotification {
			assert.Positive(t, found.events[kind], "there were no %s", kind)
		}
	}
}
