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
	// longestDelay is the most by which a fault follows the start of its round, or the kill before it.
	longestDelay = 400 * time.Millisecond
	// longestAim is how long a fault waits for the write that it is aimed at.
	longestAim = 2 * time.Second
	// longestExtraFreeze is how long a frozen controller manager waits for its successor to overtake a sync that it would retry.
	longestExtraFreeze = 6 * time.Second
	// outage is how long the APIServices stay away. Several reconciles of each Release at work fail in that time.
	outage = 3 * time.Second
)

// injector injects the faults. A round ends only when work has resumed, so that a slow machine makes the test longer, not weaker.
type injector struct {
	cluster  *cluster
	view     *view
	replicas map[string][2]harness.Replica
	dice     *rand.Rand

	managerIsFrozen atomic.Bool
	freezes         []freeze
	// counts holds the faults that were seen to take effect.
	counts map[faultKind]int
	began  time.Time
	// durations holds the time of each round until work had resumed, by the kind of round.
	durations map[string][]time.Duration
}

func newInjector(cluster *cluster, view *view, replicas map[string][2]harness.Replica) *injector {
	return &injector{
		cluster: cluster, view: view, replicas: replicas, dice: dice("faults"),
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
	// The times lead from a violation to the lines in the programs' logs.
	fmt.Printf("%s %q\n", began.Format(logTime), faults)
	switch faults[0] {
	case removeAPIServices:
		err = i.removeAPIServices(ctx)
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

// process is a running process of one of the sandbox's programs, or of a standby.
type process struct {
	name string
	pid  int
}

// find waits for a program's process. For a controller, that is the leader, once the other replica stands by.
func (i *injector) find(ctx context.Context, program string) (found process, err error) {
	err = await(ctx, program+" to run, with one leader if it has two replicas", func() bool {
		found.name = program
		if replicas, ok := i.replicas[program]; ok {
			firstLeads, firstErr := replicas[0].Leads(ctx)
			secondLeads, secondErr := replicas[1].Leads(ctx)
			if firstErr != nil || secondErr != nil || firstLeads == secondLeads {
				return false
			}
			if secondLeads {
				found.name = replicas[1].Name
			}
		}
		var err error
		found.pid, err = sandbox.PID(found.name)
		return err == nil
	})
	return found, err
}

// signal sends a signal after a random delay and, unless aim is nil, right after a write that matches aim.
func (i *injector) signal(ctx context.Context, name string, signal syscall.Signal, aim func(change) bool) (hit process, err error) {
	time.Sleep(upTo(i.dice, longestDelay))
	// A controller exits by itself when an earlier fault of the round costs it the Lease, so it may take several tries.
	err = await(ctx, "a process of "+name, func() bool {
		pid, err := sandbox.PID(name)
		if err != nil {
			return false
		}
		send := func() { err = syscall.Kill(pid, signal) }
		if aim == nil {
			send()
		} else {
			i.cluster.atNext(ctx, longestAim, aim, send)
		}
		hit = process{name, pid}
		return err == nil
	})
	return hit, err
}

var victims = map[faultKind]string{
	killExecutor: executor, killManager: controllerManager, killAPIServer: apiServer,
	killKubeAPIServer: kubeAPIServer, killKubeControllerManager: kubeControllerManager,
}

func (i *injector) kill(ctx context.Context, faults round) error {
	// The leaders are found first, as there may be none once kube-apiserver is down.
	processes := make([]process, len(faults))
	for n, kind := range faults {
		var err error
		if processes[n], err = i.find(ctx, victims[kind]); err != nil {
			return err
		}
	}
	for n, kind := range faults {
		var aim func(change) bool
		if kind == killKubeAPIServer {
			// If the Job controller gets no answer to the creation of a Pod, it creates another.
			aim = func(c change) bool { return c.job != "" && c.created }
		}
		var err error
		if processes[n], err = i.signal(ctx, processes[n].name, syscall.SIGKILL, aim); err != nil {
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

// stopLeader tries again if the leader exits before the signal, as it does when a busy machine costs it the Lease.
func (i *injector) stopLeader(ctx context.Context, program string, aim func(change) bool) (process, error) {
	for {
		leader, err := i.find(ctx, program)
		if err != nil {
			return process{}, err
		}
		stopped, err := i.signal(ctx, leader.name, syscall.SIGSTOP, aim)
		if err != nil || stopped == leader {
			return stopped, err
		}
		if err := syscall.Kill(stopped.pid, syscall.SIGCONT); err != nil {
			return process{}, err
		}
	}
}

// freeze stops a leader and calls stopped. Once the standby leads and work has resumed, it calls beforeContinuing and
// lets the old leader continue. It returns when only one replica believes that it leads.
func (i *injector) freeze(ctx context.Context, program string, aim func(change) bool, stopped, beforeContinuing func() error) error {
	leader, err := i.stopLeader(ctx, program, aim)
	if err != nil {
		return err
	}
	standby := i.replicas[program][0]
	if standby.Name == leader.name {
		standby = i.replicas[program][1]
	}
	if err = stopped(); err == nil {
		err = await(ctx, standby.Name+" to take the Lease", func() bool {
			leads, _ := standby.Leads(ctx)
			return leads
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

// freezeExecutor aims at a container's start, so that the old leader wakes up to a run that its successor has finished.
func (i *injector) freezeExecutor(ctx context.Context) error {
	nothing := func() error { return nil }
	return i.freeze(ctx, executor, func(c change) bool { return c.begun && c.outcome == unfinished }, nothing, nothing)
}

// freezeManager aims at the middle of a sync's waves. Meanwhile, the user replaces the renders whose syncs wait for a retry.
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
		// A failed gate can hold all of them up, and the freeze is still worth having.
		_ = wait.PollUntilContextTimeout(ctx, harness.PollPause, longestExtraFreeze, true, func(context.Context) (bool, error) {
			return len(retrying) == 0 || slices.ContainsFunc(retrying, i.isOvertaken), nil
		})
		i.managerIsFrozen.Store(false)
		err := i.cluster.catchUp(ctx)
		frozen.continuedAt = i.cluster.now()
		return err
	}
	err := i.freeze(ctx, controllerManager, func(c change) bool { return c.part != "" }, stopped, beforeContinuing)
	i.managerIsFrozen.Store(false)
	if err == nil {
		err = i.cluster.catchUp(ctx)
		frozen.replacedAt = i.cluster.now()
		i.freezes = append(i.freezes, frozen)
	}
	return err
}

// isOvertaken reports whether a Release has since been deleted, or a newer sync has applied its objects.
func (i *injector) isOvertaken(before *core.Release) bool {
	now := i.view.get(before.UID)
	return now == nil || syncNumber(now) > syncNumber(before) && now.Status.LastAttempted.AppliedAt != nil
}

// removeAPIServices does not wait for work to resume: the user then checks that every Release comes to rest.
func (i *injector) removeAPIServices(ctx context.Context) error {
	list := func() error {
		_, err := sandbox.Convoy.CoreV1alpha1().Releases("").List(ctx, metav1.ListOptions{Limit: 1})
		return err
	}
	// The last round may have been a removal too, after which nothing is at work.
	if err := i.awaitWork(ctx); err != nil {
		return err
	}
	putBack, err := sandbox.TakeAPIServicesAway(ctx)
	if err != nil {
		return err
	}
	err = await(ctx, "kube-apiserver to answer 404", func() bool { return apierrors.IsNotFound(list()) })
	time.Sleep(outage)
	return errors.Join(err, putBack(ctx))
}

// awaitWork waits until a run has started, a Job has ended and a sync has completed, which takes all five programs.
func (i *injector) awaitWork(ctx context.Context) error {
	// What was on its way at the fault does not show that work has resumed.
	time.Sleep(longestDelay)
	runs, jobs := i.cluster.counts()
	syncs := i.view.syncCount()
	return await(ctx, "a run to start, a Job to end and a sync to complete", func() bool {
		runsNow, jobsNow := i.cluster.counts()
		return runsNow > runs && jobsNow > jobs && i.view.syncCount() > syncs
	})
}

func (i *injector) report() string {
	var text strings.Builder
	var total int
	for _, count := range i.counts {
		total += count
	}
	fmt.Fprintf(&text, "%d faults in %s:\n", total, time.Since(i.began).Round(time.Second))
	for _, kind := range faultKinds {
		fmt.Fprintf(&text, "%7d %s\n", i.counts[kind], kind)
	}
	for _, label := range slices.Sorted(maps.Keys(i.durations)) {
		times := slices.Sorted(slices.Values(i.durations[label]))
		fmt.Fprintf(&text, "%d rounds to %s: median %.1fs, longest %.1fs\n", len(times), label, times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
	return text.String()
}
