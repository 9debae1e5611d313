package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	timedOut        = "the hook did not finish within its timeout of 1m0s"
	deletedTooEarly = " was deleted before convoy read its result; the hook may have run, so check its effects before you retry it"
)

// jobPodStarts adds a running Pod to a hook's Job.
func jobPodStarts(name string) step {
	return func(e *fakeEnvironment) { e.addPod(e.workloadOf(name)).Started = true }
}

// jobIsOrphaned deletes a hook's Job, and leaves its Pods.
func jobIsOrphaned(name string) step {
	return func(e *fakeEnvironment) {
		job := e.workloadOf(name)
		e.workloads = e.snapshot(func(workload *Workload) bool { return workload != job })
	}
}

func isStuck(name, reason string) step {
	return func(e *fakeEnvironment) { e.workloadOf(name).Message = reason }
}

func TestTimeouts(t *testing.T) {
	// The deadline is one second after the timeout, because the stored start time is truncated to seconds.
	deadlinePasses := elapse(time.Minute + time.Second)
	runScenarios(t, map[string]scenario{
		"a run is not stopped before its deadline": {
			preSync:     specs{podHook("slow", oneMinuteTimeout)},
			then:        steps{containerStarts("slow"), elapse(time.Minute + time.Second - time.Millisecond)},
			wantChanges: []string{"start slow"},
			wantRuns:    []string{"slow#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a run without a timeout is never stopped": {
			preSync:     specs{podHook("slow")},
			then:        steps{containerStarts("slow"), elapse(1000 * time.Hour)},
			wantChanges: []string{"start slow"},
			wantRuns:    []string{"slow#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a Pod is deleted at its deadline, and higher weights wait until it has terminated": {
			preSync:     specs{podHook("slow", oneMinuteTimeout), podHook("next", weight(1))},
			then:        steps{containerStarts("slow"), deadlinePasses, elapse(time.Minute)},
			wantChanges: []string{"start slow", "delete slow"},
			wantRuns:    []string{"slow#1 Running, stopping for Timeout"},
			wantMessage: timedOut,
			wantPending: []string{"next"},
			wantResult:  core.ResultRunning,
		},
		"a Pod that exits with code 0 while it is being stopped has still timed out": {
			preSync:     specs{podHook("slow", oneMinuteTimeout)},
			then:        steps{containerStarts("slow"), deadlinePasses, succeeds("slow")},
			wantChanges: []string{"start slow", "delete slow"},
			wantRuns:    []string{"slow#1 TimedOut"},
			wantMessage: timedOut,
			wantResult:  core.ResultPassed,
		},
		"a Job is stopped once and kept, and a gate that times out blocks the phase": {
			preSync:     specs{jobHook("slow", blocking, oneMinuteTimeout)},
			then:        steps{containerStarts("slow"), deadlinePasses, elapse(time.Minute), fails("slow")},
			wantChanges: []string{"start slow", "stop slow"},
			wantRuns:    []string{"slow#1 TimedOut"},
			wantMessage: timedOut,
			wantResult:  core.ResultBlocked,
		},
		"a workload that has finished does not time out": {
			preSync:     specs{podHook("slow", blocking, oneMinuteTimeout)},
			then:        steps{together(succeeds("slow"), deadlinePasses)},
			wantChanges: []string{"start slow"},
			wantRuns:    []string{"slow#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a timeout that is added later counts from the start of the run": {
			preSync:     specs{podHook("slow")},
			then:        steps{containerStarts("slow"), deadlinePasses, setPreSync(podHook("slow", oneMinuteTimeout)), disappears("slow")},
			wantChanges: []string{"start slow", "delete slow"},
			wantRuns:    []string{"slow#1 TimedOut"},
			wantMessage: timedOut,
			wantResult:  core.ResultPassed,
		},
		"the message keeps the reason why the run was stuck": {
			preSync:     specs{podHook("slow", oneMinuteTimeout)},
			then:        steps{isStuck("slow", "ImagePullBackOff"), deadlinePasses, elapse(retryInterval)},
			wantChanges: []string{"start slow", "delete slow"},
			wantRuns:    []string{"slow#1 TimedOut"},
			wantMessage: timedOut + ": ImagePullBackOff",
			wantResult:  core.ResultPassed,
		},
		"a run times out if its workload cannot be created": {
			preSync:     specs{podHook("slow", blocking, oneMinuteTimeout)},
			given:       steps{failsTemporarily(Create)},
			then:        steps{deadlinePasses},
			wantRuns:    []string{"slow#1 TimedOut"},
			wantMessage: timedOut + ": cannot create Pod shop/presync-slow-HASH: connection refused",
			wantResult:  core.ResultBlocked,
		},
		"the Pods of a deleted Job are deleted at the deadline": {
			preSync:     specs{jobHook("slow", oneMinuteTimeout)},
			then:        steps{jobPodStarts("slow"), jobIsOrphaned("slow"), deadlinePasses},
			wantChanges: []string{"start slow", "delete slow"},
			wantRuns:    []string{"slow#1 Running, stopping for Timeout"},
			wantMessage: timedOut + ": Job shop/presync-slow-HASH was deleted; waiting for its Pods to terminate",
			wantResult:  core.ResultRunning,
		},
		"a run that cannot be stopped is still running": {
			preSync:     specs{jobHook("slow", oneMinuteTimeout)},
			then:        steps{containerStarts("slow"), isRejected(Stop), deadlinePasses},
			wantChanges: []string{"start slow"},
			wantRuns:    []string{"slow#1 Running, stopping for Timeout"},
			wantMessage: "cannot stop Job shop/presync-slow-HASH: forbidden",
			wantResult:  core.ResultRunning,
		},
	})
}

func TestTheStateOfAWorkloadDecidesTheStateOfItsRun(t *testing.T) {
	hooks := specs{jobHook("migrate", blocking)}
	jobFails := together(fails("migrate"), isStuck("migrate", "BackoffLimitExceeded"))
	jobPodFails := func(e *fakeEnvironment) {
		pod := e.addPod(e.workloadOf("migrate"))
		pod.Result, pod.Message = core.HookFailed, "exit code 3"
	}
	cacheIsEmpty := func(e *fakeEnvironment) { e.staleCache = []*Workload{} }
	quotaEvent := func(e *fakeEnvironment) { e.outcomes[Explain] = Outcome{Explanation: "exceeded quota"} }
	runScenarios(t, map[string]scenario{
		"a failed Job reports the message of its Pod": {
			preSync:     hooks,
			then:        steps{jobPodFails, jobFails},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "exit code 3",
			wantResult:  core.ResultBlocked,
		},
		"a failed Job without Pods reports its own message": {
			preSync:     hooks,
			then:        steps{jobFails},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "BackoffLimitExceeded",
			wantResult:  core.ResultBlocked,
		},
		"a deleted workload fails its run, and is not created again": {
			preSync:     hooks,
			then:        steps{disappears("migrate"), elapse(time.Hour)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "Job shop/presync-migrate-HASH" + deletedTooEarly,
			wantResult:  core.ResultBlocked,
		},
		"a deleted Job is still running until its Pods have terminated": {
			preSync:     hooks,
			then:        steps{jobPodStarts("migrate"), jobIsOrphaned("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantMessage: "Job shop/presync-migrate-HASH was deleted; waiting for its Pods to terminate",
			wantResult:  core.ResultRunning,
		},
		"a Pod that exits with code 0 after someone deleted it has failed": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{func(e *fakeEnvironment) { e.workloadOf("migrate").Deleting = true }, succeeds("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "Pod shop/presync-migrate-HASH" + deletedTooEarly,
			wantResult:  core.ResultBlocked,
		},
		"a workload that is missing from the cache is read from the API server": {
			preSync:     hooks,
			then:        steps{cacheIsEmpty, succeeds("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a workload that cannot be read does not count as deleted": {
			preSync:     hooks,
			then:        steps{together(cacheIsEmpty, isRejected(Read))},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantMessage: "cannot read Job shop/presync-migrate-HASH: forbidden",
			wantResult:  core.ResultRunning,
		},
		"Events are not read during the grace period": {
			preSync:     hooks,
			then:        steps{quotaEvent, elapse(startGracePeriod)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"after the grace period, Events explain why nothing has started": {
			preSync:     hooks,
			then:        steps{quotaEvent, elapse(startGracePeriod + time.Second)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantMessage: "exceeded quota",
			wantResult:  core.ResultRunning,
		},
		"the explanation is cleared when a container starts": {
			preSync:     hooks,
			then:        steps{quotaEvent, elapse(time.Minute), jobPodStarts("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
	})
}

func TestWhenTheReleaseIsRequeued(t *testing.T) {
	for name, test := range map[string]struct {
		hook core.LifecycleHookSpec
		then steps
		// wantAfter is 0 if the Release is not requeued.
		wantAfter time.Duration
	}{
		"a running hook needs no requeue":             {podHook("a"), steps{containerStarts("a")}, 0},
		"a finished hook needs no requeue":            {podHook("a", oneMinuteTimeout), steps{fails("a")}, 0},
		"a timeout requeues at the deadline":          {podHook("a", oneMinuteTimeout), steps{containerStarts("a"), elapse(20 * time.Second)}, 41 * time.Second},
		"a new run is checked after the grace period": {podHook("a", oneMinuteTimeout), nil, startGracePeriod},
		"a stuck run is checked with a backoff":       {podHook("a"), steps{elapse(time.Minute)}, 15 * time.Second},
		"the backoff has a maximum":                   {podHook("a"), steps{elapse(time.Hour)}, maxRequeueInterval},
		"a temporary error is retried":                {podHook("a"), steps{fails("a"), failsTemporarily(Create), retry("a", 1)}, retryInterval},
	} {
		t.Run(name, func(t *testing.T) {
			env := scenario{preSync: specs{test.hook}, then: test.then}.play(t)
			var want time.Time
			if test.wantAfter > 0 {
				want = env.now.Add(test.wantAfter)
			}
			assert.Equal(t, want, env.requeueAt)
		})
	}
}
