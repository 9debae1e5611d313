package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	// maxDelay is the longest time between the start of a round, or the previous kill, and a fault.
	maxDelay = 400 * time.Millisecond
	// maxWaitForWrite is how long a fault waits for the write that it is meant to follow.
	maxWaitForWrite = 2 * time.Second
	// maxExtraFreeze is how much longer a controller manager stays frozen, so that the new leader can replace a sync that the
	// frozen process would retry.
	maxExtraFreeze = 6 * time.Second
	// outage is how long the APIServices stay deleted. In that time, several reconciles of each busy Release fail.
	outage = 3 * time.Second
)

// injector injects the faults. A round ends only when convoy is making progress again, so a slow machine makes the test take
// longer but does not make it weaker.
type injector struct {
	cluster     *cluster
	view        *view
	controllers *harness.Controllers
	rng         *rand.Rand

	managerIsFrozen atomic.Bool
	freezes         []freeze
	// counts contains the number of faults of each kind that were seen to take effect.
	counts map[faultKind]int
	began  time.Time
	// durations contains, for each kind of round, how long each round took until convoy made progress again.
	durations map[string][]time.Duration
}

func newInjector(cluster *cluster, view *view, controllers *harness.Controllers) *injector {
	return &injector{
		cluster: cluster, view: view, controllers: controllers, rng: newRand("faults"),
		counts: map[faultKind]int{}, durations: map[string][]time.Duration{},
	}
}

func (i *injector) inject(ctx context.Context, faults round) (err error) {
	if i.began.IsZero() {
		i.began = time.Now()
		if err := i.awaitWork(ctx); err != nil {
			return err
		}
	}
	began, label := time.Now(), string(faults[0])
	// The timestamp helps to find the lines in the programs' logs that belong to a violation.
	fmt.Printf("%s %q\n", began.Format(logTime), faults)
	switch faults[0] {
	case removeAPIServices:
		err = i.removeAPIServices(ctx)
	case changeShards:
		err = i.changeShards(ctx)
	case freezeExecutor:
		err = i.freezeExecutor(ctx)
	case freezeManager:
		err = i.freezeManager(ctx)
	default:
		if label = "kill kube-apiserver, alone or with others"; !slices.Contains(faults, killKubeAPIServer) {
			label = "kill other programs"
		}
		err = i.kill(ctx, faults)
	}
	if err != nil {
		return err
	}
	for _, kind := range faults {
		i.counts[kind]++
	}
	i.durations[label] = append(i.durations[label], time.Since(began))
	return nil
}

// process is a running process of one of the sandbox's programs, or of a controller's replica.
type process struct {
	name string
	pid  int
}

// find waits until a program is running, and returns its process. For a controller, it waits until each shard has exactly one
// leader, and returns the leader of a random shard.
func (i *injector) find(ctx context.Context, program string) (found process, err error) {
	err = await(ctx, program+" to run, with one leader for each shard", func() bool {
		found.name = program
		if replicas, ok := i.controllers.Replicas[program]; ok {
			held := i.controllers.Leases(ctx, program)
			if held == nil {
				return false
			}
			if found.name = replicas[0].Name; i.rng.IntN(i.controllers.Shards) >= held[0] {
				found.name = replicas[1].Name
			}
		}
		var err error
		found.pid, err = sandbox.PID(found.name)
		return err == nil
	})
	return found, err
}

// signal sends a signal after a random delay. If matchesWrite is not nil, it sends the signal right after the next matching
// write.
func (i *injector) signal(ctx context.Context, name string, signal syscall.Signal, matchesWrite func(change) bool) (signaled process, err error) {
	time.Sleep(randomDuration(i.rng, maxDelay))
	// A controller exits when an earlier fault of the round makes it lose the Lease, so this may take several tries.
	err = await(ctx, "a process of "+name, func() bool {
		pid, err := sandbox.PID(name)
		if err != nil {
			return false
		}
		send := func() { err = syscall.Kill(pid, signal) }
		if matchesWrite == nil {
			send()
		} else {
			i.cluster.onNextMatch(ctx, maxWaitForWrite, matchesWrite, send)
		}
		signaled = process{name, pid}
		return err == nil
	})
	return signaled, err
}

var programOfFault = map[faultKind]string{
	killExecutor: executor, killManager: controllerManager, killAPIServer: apiServer,
	killKubeAPIServer: kubeAPIServer, killKubeControllerManager: kubeControllerManager,
}

func (i *injector) kill(ctx context.Context, faults round) error {
	// Find the leaders first, because there may be no leader after kube-apiserver has been killed.
	processes := make([]process, len(faults))
	for n, kind := range faults {
		var err error
		if processes[n], err = i.find(ctx, programOfFault[kind]); err != nil {
			return err
		}
	}
	for n, kind := range faults {
		var matchesWrite func(change) bool
		if kind == killKubeAPIServer {
			// If the Job controller gets no response when it creates a Pod, it creates another Pod.
			matchesWrite = func(c change) bool { return c.job != "" && c.created }
		}
		var err error
		if processes[n], err = i.signal(ctx, processes[n].name, syscall.SIGKILL, matchesWrite); err != nil {
			return err
		}
	}
	for _, killed := range processes {
		if err := await(ctx, killed.name+" to be started again", func() bool {
			pid, err := sandbox.PID(killed.name)
			return err == nil && pid != killed.pid
		}); err != nil {
			return err
		}
	}
	return i.awaitWork(ctx)
}

// stopLeader sends SIGSTOP to the leader. It tries again if the leader exits before the signal, which happens when the leader
// loses its Lease on a busy machine.
func (i *injector) stopLeader(ctx context.Context, program string, matchesWrite func(change) bool) (process, error) {
	for {
		leader, err := i.find(ctx, program)
		if err != nil {
			return process{}, err
		}
		stopped, err := i.signal(ctx, leader.name, syscall.SIGSTOP, matchesWrite)
		if err != nil {
			return process{}, err
		}
		if stopped == leader {
			return stopped, harness.AwaitStopped(stopped.pid)
		}
		if err := syscall.Kill(stopped.pid, syscall.SIGCONT); err != nil {
			return process{}, err
		}
	}
}

// freeze stops a leader, and calls stopped. When the other replica leads every shard and is making progress, freeze calls
// beforeContinuing and lets the old leader continue. It returns when each shard has only one leader again.
func (i *injector) freeze(ctx context.Context, program string, matchesWrite func(change) bool, stopped, beforeContinuing func() error) error {
	leader, err := i.stopLeader(ctx, program, matchesWrite)
	if err != nil {
		return err
	}
	standby := i.controllers.Replicas[program][0]
	if standby.Name == leader.name {
		standby = i.controllers.Replicas[program][1]
	}
	if err = stopped(); err == nil {
		err = await(ctx, standby.Name+" to take every Lease", func() bool {
			leases, _ := standby.Leases(ctx)
			return leases == i.controllers.Shards
		})
	}
	if err == nil {
		err = i.awaitWork(ctx)
	}
	if err == nil {
		err = beforeContinuing()
	}
	if err := errors.Join(err, syscall.Kill(leader.pid, syscall.SIGCONT)); err != nil {
		return err
	}
	_, err = i.find(ctx, program)
	return err
}

// freezeExecutor freezes the executor just after a container has started. When the old leader continues, the new leader has
// already finished that run.
func (i *injector) freezeExecutor(ctx context.Context) error {
	noop := func() error { return nil }
	return i.freeze(ctx, executor, func(c change) bool { return c.containerStarted && c.outcome == unfinished }, noop, noop)
}

// freezeManager freezes the controller manager while it applies the waves of a sync. During the freeze, the user replaces the
// renders whose syncs are waiting for a retry.
func (i *injector) freezeManager(ctx context.Context) error {
	frozen := freeze{writing: map[types.UID]int64{}}
	var retrying []*core.Release
	stopped := func() error {
		err := i.view.catchUp(ctx)
		for _, release := range i.view.list() {
			if mayBeWriting(release, time.Now()) {
				frozen.writing[release.UID] = syncNumber(release)
			} else if hasFailedWave(release) {
				retrying = append(retrying, release)
			}
		}
		i.managerIsFrozen.Store(true)
		return err
	}
	beforeContinuing := func() error {
		// A timeout is ignored. Failed blocking hooks can block all of these Releases, and the freeze is still a useful test.
		_ = wait.PollUntilContextTimeout(ctx, harness.PollInterval, maxExtraFreeze, true, func(context.Context) (bool, error) {
			return len(retrying) == 0 || slices.ContainsFunc(retrying, i.isSuperseded), nil
		})
		i.managerIsFrozen.Store(false)
		err := i.cluster.catchUp(ctx)
		frozen.continuedAt = i.cluster.now()
		return err
	}
	err := i.freeze(ctx, controllerManager, func(c change) bool { return c.part != "" && c.part != partEarly }, stopped, beforeContinuing)
	i.managerIsFrozen.Store(false)
	if err == nil {
		err = i.cluster.catchUp(ctx)
		frozen.replacedAt = i.cluster.now()
		i.freezes = append(i.freezes, frozen)
	}
	return err
}

// isSuperseded reports whether, since the given version of a Release, the Release has been deleted or a newer sync has applied
// its objects.
func (i *injector) isSuperseded(before *core.Release) bool {
	now := i.view.get(before.UID)
	return now == nil || syncNumber(now) > syncNumber(before) && now.Status.LastAttempted.AppliedAt != nil
}

// removeAPIServices deletes the APIServices for a while. It does not wait for progress afterwards, because the user then checks
// that every Release becomes idle.
func (i *injector) removeAPIServices(ctx context.Context) error {
	list := func() error {
		_, err := sandbox.Convoy.CoreV1alpha1().Releases("").List(ctx, metav1.ListOptions{Limit: 1})
		return err
	}
	// The previous round may also have removed the APIServices, and then all Releases are idle.
	if err := i.awaitWork(ctx); err != nil {
		return err
	}
	restoreAPIServices, err := sandbox.DeleteAPIServices(ctx)
	if err != nil {
		return err
	}
	err = await(ctx, "kube-apiserver to respond with 404", func() bool { return apierrors.IsNotFound(list()) })
	time.Sleep(outage)
	return errors.Join(err, restoreAPIServices(ctx))
}

// changeShards alternates between the initial number of shards and another number, which may be 1.
func (i *injector) changeShards(ctx context.Context) error {
	next := *shardCount
	for next == i.controllers.Shards {
		next = 1 + i.rng.IntN(*shardCount+1)
	}
	if err := i.controllers.SetShards(ctx, next); err != nil {
		return err
	}
	return i.awaitWork(ctx)
}

// awaitWork waits until a run has started, a Job has finished and a sync has completed. That requires all five programs to work.
func (i *injector) awaitWork(ctx context.Context) error {
	// Wait first, because requests that were already in flight at the fault do not show that the programs work again.
	time.Sleep(maxDelay)
	runs, jobs := i.cluster.counts()
	syncs := i.view.syncCount()
	return await(ctx, "a run to start, a Job to end and a sync to complete", func() bool {
		runsNow, jobsNow := i.cluster.counts()
		return runsNow > runs && jobsNow > jobs && i.view.syncCount() > syncs
	})
}

func (i *injector) total() (total int) {
	for _, count := range i.counts {
		total += count
	}
	return total
}

func (i *injector) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d faults in %s:\n", i.total(), time.Since(i.began).Round(time.Second))
	for _, kind := range faultKinds {
		fmt.Fprintf(&text, "%7d %s\n", i.counts[kind], kind)
	}
	for _, label := range slices.Sorted(maps.Keys(i.durations)) {
		times := slices.Sorted(slices.Values(i.durations[label]))
		fmt.Fprintf(&text, "%d rounds to %s: median %.1fs, longest %.1fs\n", len(times), label, times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
	return text.String()
}
