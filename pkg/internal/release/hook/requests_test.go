package hook

import (
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestRetry(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"a retry of a failed gate starts a new attempt": {
			preSync:     specs{podHook("migrate", blocking), podHook("next", weight(1))},
			then:        steps{fails("migrate"), retry("migrate", 1)},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantPending: []string{"next"},
			wantResult:  core.ResultRunning,
		},
		"a retry that succeeds lets higher weights start": {
			preSync:     specs{podHook("migrate", blocking), podHook("next", weight(1))},
			then:        steps{fails("migrate"), retry("migrate", 1), succeeds("migrate")},
			wantChanges: []string{"start migrate", "start migrate", "start next"},
			wantRuns:    []string{"migrate#2 Succeeded", "next#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a retry that fails blocks the phase again": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), retry("migrate", 1), fails("migrate")},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a hook that succeeded can be retried after the sync, even with manual syncing": {
			preSync:     specs{podHook("migrate")},
			given:       steps{manualSyncing},
			then:        steps{succeeds("migrate"), syncFinishes, retry("migrate", 1)},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
		},
		"a retry of a running hook is ignored": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{retry("migrate", 1), fails("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"each retry gets the next attempt number": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), retry("migrate", 1), fails("migrate"), retry("migrate", 2)},
			wantChanges: []string{"start migrate", "start migrate", "start migrate"},
			wantRuns:    []string{"migrate#3 Running"},
			wantResult:  core.ResultRunning,
		},
		"a retry of an earlier attempt is ignored": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), retry("migrate", 1), fails("migrate"), retry("migrate", 1)},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a retry in a superseded sync is ignored": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), newRenderArrives, retry("migrate", 1)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a retry waits while the Release is suspended": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), suspend, retry("migrate", 1)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
	})
}

func TestSkip(t *testing.T) {
	const byAda = "at the request of ada"
	failsWithMessage := together(fails("migrate"), func(e *fakeEnvironment) { e.workloadOf("migrate").Message = "exit code 3" })
	runScenarios(t, map[string]scenario{
		"skipping a failed gate unblocks the phase, and keeps the cause of the failure": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{failsWithMessage, skip("migrate", 1)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Skipped"},
			wantMessage: byAda + " (exit code 3)",
			wantResult:  core.ResultPassed,
		},
		"skipping a running Pod deletes it, and higher weights wait until it has terminated": {
			preSync:     specs{podHook("migrate", blocking), podHook("next", weight(1))},
			then:        steps{containerStarts("migrate"), skip("migrate", 1)},
			wantChanges: []string{"start migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Running, stopping for Skip"},
			wantMessage: byAda,
			wantPending: []string{"next"},
			wantResult:  core.ResultRunning,
		},
		"skipping a running Job stops it without deleting it": {
			preSync:     specs{jobHook("migrate", blocking)},
			then:        steps{containerStarts("migrate"), skip("migrate", 1), fails("migrate")},
			wantChanges: []string{"start migrate", "stop migrate"},
			wantRuns:    []string{"migrate#1 Skipped"},
			wantMessage: byAda,
			wantResult:  core.ResultPassed,
		},
		"a Job that succeeds before the skip takes effect has succeeded": {
			preSync:     specs{jobHook("migrate", blocking)},
			then:        steps{containerStarts("migrate"), skip("migrate", 1), succeeds("migrate")},
			wantChanges: []string{"start migrate", "stop migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a pending hook that is skipped never starts": {
			preSync:     specs{podHook("first"), podHook("second", blocking, weight(1))},
			then:        steps{skip("second", 0), succeeds("first")},
			wantChanges: []string{"start first"},
			wantRuns:    []string{"first#1 Succeeded", "second#1 Skipped"},
			wantMessage: byAda,
			wantResult:  core.ResultPassed,
		},
		"a run whose workload cannot be created can be skipped": {
			preSync:     specs{podHook("migrate", blocking)},
			given:       steps{failsTemporarily(Create)},
			then:        steps{skip("migrate", 1), apiRecovers},
			wantRuns:    []string{"migrate#1 Skipped"},
			wantMessage: byAda,
			wantResult:  core.ResultPassed,
		},
		"a skip of a hook that succeeded is ignored": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{succeeds("migrate"), skip("migrate", 1)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a skipped hook can be retried": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), skip("migrate", 1), retry("migrate", 1)},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"a skip does not apply to the next sync": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), skip("migrate", 1), nextSyncBegins},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
	})
}
