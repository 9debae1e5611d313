package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

const (
	// longestFuse is the most by which a kill follows the return of work, or the kill before it in its round.
	longestFuse = 400 * time.Millisecond
	lookPause   = 10 * time.Millisecond
)

var programs = []string{executor, controllerManager, apiServer}

// killer kills one, two or all three programs in each round. A round begins only when work has resumed after the last,
// so that a slow machine makes the test longer, not weaker.
type killer struct {
	cluster *cluster
	view    *view

	kills       map[string]int
	first, last work
	took        time.Duration
	// recoveries holds the time until work resumed, by the round's victims.
	recoveries map[string][]time.Duration
}

// work counts the syncs that have completed and the runs that have started.
type work struct {
	syncs, runs int
}

func (k *killer) work() work {
	return work{k.view.syncCount(), k.cluster.runCount()}
}

func (k *killer) run(ctx context.Context, total int) error {
	k.kills, k.recoveries = map[string]int{}, map[string][]time.Duration{}
	if err := k.awaitWork(ctx); err != nil {
		return err
	}
	dice, began := dice("kills"), time.Now()
	for done := 0; done < total; {
		victims := dice.Perm(len(programs))[:min([]int{1, 2, 2, 3, 3}[dice.IntN(5)], total-done)]
		for _, victim := range victims {
			time.Sleep(upTo(dice, longestFuse))
			if err := k.kill(ctx, programs[victim]); err != nil {
				return err
			}
			if done++; done == 1 {
				k.first = k.work()
			}
		}
		k.last, k.took = k.work(), time.Since(began)

		killedAt, round := time.Now(), "controllers only"
		if apiIndex := slices.Index(programs, apiServer); slices.Contains(victims, apiIndex) {
			round = map[int]string{1: "API server only", 2: "API server and a controller", 3: "all three"}[len(victims)]
		}
		if err := k.awaitWork(ctx); err != nil {
			return fmt.Errorf("after kill %d (%s): %w", done, round, err)
		}
		k.recoveries[round] = append(k.recoveries[round], time.Since(killedAt))
	}
	return nil
}

// kill waits for a process to kill, since a controller that loses its Lease exits by itself.
func (k *killer) kill(ctx context.Context, program string) error {
	k.kills[program]++
	return wait.PollUntilContextTimeout(ctx, lookPause, harness.Patience, true, func(context.Context) (bool, error) {
		return sandbox.Signal(program, syscall.SIGKILL) == nil, nil
	})
}

// awaitWork waits until a run has started and a sync has completed, which takes all three programs.
func (k *killer) awaitWork(ctx context.Context) error {
	// What was on its way at the kill is no sign of life.
	time.Sleep(longestFuse)
	before := k.work()
	err := wait.PollUntilContextTimeout(ctx, lookPause, harness.Patience, true, func(context.Context) (bool, error) {
		now := k.work()
		return now.syncs > before.syncs && now.runs > before.runs, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for a run to start and a sync to complete: %w", err)
	}
	return nil
}

func (k *killer) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d kills in %s: %d of the executor, %d of the controller manager, %d of the API server\n",
		k.kills[executor]+k.kills[controllerManager]+k.kills[apiServer], k.took.Round(time.Second), k.kills[executor], k.kills[controllerManager], k.kills[apiServer])
	fmt.Fprintf(&text, "between the first kill and the last: %d syncs completed, %d runs started\n", k.last.syncs-k.first.syncs, k.last.runs-k.first.runs)
	for _, round := range slices.Sorted(maps.Keys(k.recoveries)) {
		times := slices.Sorted(slices.Values(k.recoveries[round]))
		fmt.Fprintf(&text, "work resumed after a round of %s: median %.1fs, longest %.1fs, in %d rounds\n",
			round, times[len(times)/2].Seconds(), times[len(times)-1].Seconds(), len(times))
	}
	return text.String()
}
