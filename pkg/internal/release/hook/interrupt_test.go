package hook

import (
	"testing"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestASupersededSync(t *testing.T) {
	hooks := specs{podHook("started"), jobHook("waiting"), podHook("later", weight(1))}
	// storeWithdrawal is the state after a crash between storing a withdrawal and deleting the workload.
	storeWithdrawal := together(newRenderArrives, func(e *fakeEnvironment) { e.runOf("migrate").Stopping = core.StopWithdrawal })
	runScenarios(t, map[string]scenario{
		"a new render withdraws the runs whose containers have not started": {
			preSync:     hooks,
			then:        steps{containerStarts("started"), newRenderArrives, elapse(retryInterval)},
			wantChanges: []string{"start started", "start waiting", "delete waiting"},
			wantRuns:    []string{"started#1 Running"},
			wantPending: []string{"waiting", "later"},
			wantResult:  core.ResultRunning,
		},
		"no further hook starts when the started runs finish": {
			preSync:     hooks,
			then:        steps{containerStarts("started"), newRenderArrives, succeeds("started")},
			wantChanges: []string{"start started", "start waiting", "delete waiting"},
			wantRuns:    []string{"started#1 Succeeded"},
			wantPending: []string{"waiting", "later"},
			wantResult:  core.ResultRunning,
		},
		"the next sync runs the hooks from the beginning": {
			preSync:     hooks,
			then:        steps{containerStarts("started"), newRenderArrives, succeeds("started"), nextSyncBegins},
			wantChanges: []string{"start started", "start waiting", "delete waiting", "start started", "start waiting"},
			wantRuns:    []string{"started#1 Running", "waiting#1 Running"},
			wantPending: []string{"later"},
			wantResult:  core.ResultRunning,
		},
		"deleting the Release withdraws the same runs": {
			preSync:     hooks,
			then:        steps{containerStarts("started"), releaseIsDeleted, elapse(retryInterval)},
			wantChanges: []string{"start started", "start waiting", "delete waiting"},
			wantRuns:    []string{"started#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"deleting the Release does not withdraw its delete hooks": {
			preDelete:   specs{podHook("backup")},
			then:        steps{preDeleteOpens, elapse(time.Second)},
			wantChanges: []string{"start backup"},
			wantRuns:    []string{"backup#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"with manual syncing, a new render does not supersede the sync": {
			preSync:     specs{podHook("migrate")},
			given:       steps{manualSyncing},
			then:        steps{newRenderArrives},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a run without a workload is dropped": {
			preSync:     specs{podHook("migrate")},
			given:       steps{failsTemporarily(Create)},
			then:        steps{together(apiRecovers, newRenderArrives)},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
		"a run is not withdrawn if only a stale cache says that its container has not started": {
			preSync:     specs{podHook("migrate")},
			then:        steps{together(cacheFreezes, containerStarts("migrate"), newRenderArrives)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a stored withdrawal is canceled if the container has started in the meantime": {
			preSync:     specs{podHook("migrate")},
			then:        steps{together(storeWithdrawal, containerStarts("migrate"))},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a hook does not start while its run from the previous sync is unfinished": {
			preSync:     specs{podHook("migrate")},
			then:        steps{containerStarts("migrate"), nextSyncBegins},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running, from sync 1"},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
	})
}

func TestAPausedRelease(t *testing.T) {
	hooks := specs{podHook("first"), podHook("second", weight(1))}
	specChanges := func(e *fakeEnvironment) { e.release.Generation++ }
	restoredFromSnapshot := func(e *fakeEnvironment) { e.release.Annotations = map[string]string{core.AnnotationRestored: "true"} }
	runScenarios(t, map[string]scenario{
		"no hook starts while the Release is suspended": {
			preSync:     hooks,
			given:       steps{suspend},
			wantPending: []string{"first", "second"},
			wantResult:  core.ResultRunning,
		},
		"suspending does not stop or withdraw a run, but the next weight waits": {
			preSync:     hooks,
			then:        steps{suspend, succeeds("first")},
			wantChanges: []string{"start first"},
			wantRuns:    []string{"first#1 Succeeded"},
			wantPending: []string{"second"},
			wantResult:  core.ResultRunning,
		},
		"resuming starts the next weight": {
			preSync:     hooks,
			then:        steps{suspend, succeeds("first"), resume},
			wantChanges: []string{"start first", "start second"},
			wantRuns:    []string{"first#1 Succeeded", "second#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"no hook starts until an edit of the spec has been rendered": {
			preSync:     hooks,
			then:        steps{specChanges, succeeds("first")},
			wantChanges: []string{"start first"},
			wantRuns:    []string{"first#1 Succeeded"},
			wantPending: []string{"second"},
			wantResult:  core.ResultRunning,
		},
		"a running hook still times out while the Release is suspended": {
			preSync:     specs{jobHook("migrate", blocking, oneMinuteTimeout)},
			then:        steps{containerStarts("migrate"), suspend, elapse(time.Hour), fails("migrate")},
			wantChanges: []string{"start migrate", "stop migrate"},
			wantRuns:    []string{"migrate#1 TimedOut"},
			wantMessage: timedOut,
			wantResult:  core.ResultBlocked,
		},
		"a run without a workload does not time out during a suspension": {
			preSync:     specs{podHook("migrate", oneMinuteTimeout)},
			given:       steps{failsTemporarily(Create)},
			then:        steps{together(apiRecovers, suspend), elapse(time.Hour), resume},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"delete hooks run although the Release is suspended": {
			preDelete:   specs{podHook("backup")},
			then:        steps{suspend, preDeleteOpens},
			wantChanges: []string{"start backup"},
			wantRuns:    []string{"backup#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"delete hooks wait if the Release is suspended after a restore": {
			preDelete:   specs{podHook("backup")},
			then:        steps{suspend, restoredFromSnapshot, preDeleteOpens},
			wantPending: []string{"backup"},
			wantResult:  core.ResultRunning,
		},
	})
}
