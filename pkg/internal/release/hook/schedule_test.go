package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

func TestWeightsOrderTheHooksOfAPhase(t *testing.T) {
	hooks := specs{podHook("last", weight(5)), podHook("left"), jobHook("right"), podHook("first", weight(-1))}
	runScenarios(t, map[string]scenario{
		"only the lowest weight starts at first": {
			preSync:     hooks,
			wantChanges: []string{"start first"},
			wantRuns:    []string{"first#1 Running"},
			wantPending: []string{"left", "right", "last"},
			wantResult:  core.ResultRunning,
		},
		"equal weights start together": {
			preSync:     hooks,
			then:        steps{succeeds("first")},
			wantChanges: []string{"start first", "start left", "start right"},
			wantRuns:    []string{"first#1 Succeeded", "left#1 Running", "right#1 Running"},
			wantPending: []string{"last"},
			wantResult:  core.ResultRunning,
		},
		"a higher weight waits for every hook of a lower weight": {
			preSync:     hooks,
			then:        steps{succeeds("first"), succeeds("left")},
			wantChanges: []string{"start first", "start left", "start right"},
			wantRuns:    []string{"first#1 Succeeded", "left#1 Succeeded", "right#1 Running"},
			wantPending: []string{"last"},
			wantResult:  core.ResultRunning,
		},
		"the phase passes when the last hook succeeds": {
			preSync:     hooks,
			then:        steps{succeeds("first"), succeeds("right"), succeeds("left"), succeeds("last")},
			wantChanges: []string{"start first", "start left", "start right", "start last"},
			wantRuns:    []string{"first#1 Succeeded", "left#1 Succeeded", "right#1 Succeeded", "last#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"lowering the weight of a pending hook starts it": {
			preSync:     specs{podHook("first"), podHook("second", weight(1))},
			then:        steps{setPreSync(podHook("first"), podHook("second"))},
			wantChanges: []string{"start first", "start second"},
			wantRuns:    []string{"first#1 Running", "second#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a removed hook that is still running delays higher weights": {
			preSync:     specs{podHook("first"), podHook("second", weight(1))},
			then:        steps{containerStarts("first"), setPreSync(podHook("second", weight(1)))},
			wantChanges: []string{"start first"},
			wantRuns:    []string{"first#1 Running"},
			wantPending: []string{"second"},
			wantResult:  core.ResultRunning,
		},
	})
}

func TestOnFailureDecidesTheVerdict(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"with Continue, higher weights start after a failure": {
			preSync:     specs{podHook("optional"), podHook("next", weight(1))},
			then:        steps{fails("optional")},
			wantChanges: []string{"start optional", "start next"},
			wantRuns:    []string{"optional#1 Failed", "next#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"with Continue, the phase passes after a failure": {
			preSync:     specs{podHook("optional")},
			then:        steps{fails("optional")},
			wantChanges: []string{"start optional"},
			wantRuns:    []string{"optional#1 Failed"},
			wantResult:  core.ResultPassed,
		},
		"a failed gate blocks the phase and higher weights": {
			preSync:     specs{podHook("migrate", blocking), podHook("next", weight(1))},
			then:        steps{fails("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantPending: []string{"next"},
			wantResult:  core.ResultBlocked,
		},
		"the phase is not blocked until hooks of equal weight have finished": {
			preSync:     specs{podHook("migrate", blocking), podHook("seed")},
			then:        steps{fails("migrate")},
			wantChanges: []string{"start migrate", "start seed"},
			wantRuns:    []string{"migrate#1 Failed", "seed#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a gate that succeeds lets the phase pass": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{succeeds("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a failed gate is not retried as time passes": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), elapse(24 * time.Hour)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"changing a failed gate to Continue unblocks the phase without a new run": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), setPreSync(podHook("migrate"))},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultPassed,
		},
		"changing a failed hook to Fail blocks the phase": {
			preSync:     specs{podHook("migrate")},
			then:        steps{fails("migrate"), setPreSync(podHook("migrate", blocking))},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"removing a failed gate unblocks the phase": {
			preSync:     specs{podHook("migrate", blocking), podHook("next", weight(1))},
			then:        steps{fails("migrate"), setPreSync(podHook("next", weight(1))), succeeds("next")},
			wantChanges: []string{"start migrate", "start next"},
			wantRuns:    []string{"next#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a failed gate does not block the next sync": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), nextSyncBegins},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a failed postSync gate blocks its phase": {
			postSync:    specs{podHook("smoke", blocking)},
			then:        steps{postSyncOpens, fails("smoke")},
			wantChanges: []string{"start smoke"},
			wantRuns:    []string{"smoke#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a failed preDelete gate blocks its phase": {
			preDelete:   specs{podHook("backup", blocking)},
			then:        steps{preDeleteOpens, fails("backup")},
			wantChanges: []string{"start backup"},
			wantRuns:    []string{"backup#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
	})
}

func TestHooksStartOnlyInTheirPhase(t *testing.T) {
	syncFailedOpens := moveTo(core.StageApply, core.PhaseSyncFailed)
	noHooks := func(e *fakeEnvironment) {
		e.release.Status.LastAttempted.Overrides = &core.SyncOverrides{NoHooks: true}
	}
	neverSynced := func(e *fakeEnvironment) { e.release.Status = core.ReleaseStatus{} }
	runScenarios(t, map[string]scenario{
		"a Release without hooks gets no verdict": {},
		"nothing starts before the first sync": {
			preSync: specs{podHook("migrate")},
			given:   steps{neverSynced},
		},
		"nothing starts during the dry run": {
			preSync:     specs{podHook("migrate")},
			given:       steps{moveTo(core.StageDryRun, "")},
			wantPending: []string{"migrate"},
		},
		"a phase without hooks passes, and hooks of other phases do not start": {
			postSync:    specs{podHook("smoke")},
			syncFailed:  specs{podHook("alert")},
			preDelete:   specs{podHook("backup")},
			wantPending: []string{"smoke"},
			wantResult:  core.ResultPassed,
		},
		"syncFailed hooks start when their phase opens": {
			postSync:    specs{podHook("smoke")},
			syncFailed:  specs{podHook("alert")},
			then:        steps{syncFailedOpens},
			wantChanges: []string{"start alert"},
			wantRuns:    []string{"alert#1 Running"},
			wantPending: []string{"smoke"},
			wantResult:  core.ResultRunning,
		},
		"syncFailed hooks run only once in a sync": {
			syncFailed:  specs{podHook("alert")},
			then:        steps{syncFailedOpens, succeeds("alert"), wavesBegin, syncFailedOpens},
			wantChanges: []string{"start alert"},
			wantRuns:    []string{"alert#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a hook runs again in the next sync": {
			preSync:     specs{podHook("migrate")},
			then:        steps{succeeds("migrate"), syncFinishes, nextSyncBegins},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a sync that was requested without hooks runs none": {
			preSync: specs{podHook("migrate", blocking)},
			given:   steps{noHooks},
		},
		"a hook that is added to the open phase starts at once": {
			preSync:     specs{podHook("first")},
			then:        steps{setPreSync(podHook("first"), podHook("added")), succeeds("first")},
			wantChanges: []string{"start first", "start added"},
			wantRuns:    []string{"added#1 Running", "first#1 Succeeded"},
			wantResult:  core.ResultRunning,
		},
		"a preSync hook that is added during the waves waits for them": {
			then:        steps{wavesBegin, setPreSync(podHook("added"))},
			wantPending: []string{"added"},
		},
		"a preSync hook that is added late starts after the waves, and does not block postSync": {
			postSync:    specs{podHook("smoke")},
			then:        steps{wavesBegin, setPreSync(podHook("added", blocking)), postSyncOpens, fails("added"), succeeds("smoke")},
			wantChanges: []string{"start added", "start smoke"},
			wantRuns:    []string{"added#1 Failed", "smoke#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"with manual syncing, a hook that is added late does not run": {
			given: steps{manualSyncing},
			then:  steps{syncFinishes, setPreSync(podHook("added"))},
		},
	})
}

func TestRunAfterHealthy(t *testing.T) {
	hooks := specs{podHook("smoke", afterHealthy, oneMinuteTimeout), podHook("notify"), podHook("last", weight(1))}
	runScenarios(t, map[string]scenario{
		"a hook that waits for health delays higher weights, but not equal weights": {
			postSync:    hooks,
			then:        steps{postSyncOpens, succeeds("notify")},
			wantChanges: []string{"start notify"},
			wantRuns:    []string{"notify#1 Succeeded"},
			wantPending: []string{"smoke", "last"},
			wantResult:  core.ResultRunning,
		},
		"the hook starts when the Release is healthy, and the wait does not count for its timeout": {
			postSync:    hooks,
			then:        steps{postSyncOpens, succeeds("notify"), elapse(time.Hour), becomesHealthy, elapse(time.Second)},
			wantChanges: []string{"start notify", "start smoke"},
			wantRuns:    []string{"notify#1 Succeeded", "smoke#1 Running"},
			wantPending: []string{"last"},
			wantResult:  core.ResultRunning,
		},
		"health does not start the hook before its phase opens": {
			postSync:    hooks,
			then:        steps{wavesBegin, becomesHealthy},
			wantPending: []string{"smoke", "notify", "last"},
		},
	})
}

func TestIfExpressions(t *testing.T) {
	ifLabeled := onlyIf(`"run" in release.labels`)
	_, missingKey := expr.Bool(`cluster.zone == "a"`, map[string]any{"cluster": map[string]string{"name": ""}})
	require.ErrorContains(t, missingKey, "zone")
	runScenarios(t, map[string]scenario{
		"a true expression runs the hook": {
			preSync:     specs{podHook("migrate", onlyIf(`sync.number == 1 && sync.kind == "Install" && release.name == "app"`))},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a false expression leaves no entry, and does not delay higher weights": {
			preSync:     specs{podHook("migrate", blocking, ifLabeled), podHook("next", weight(1))},
			then:        steps{succeeds("next")},
			wantChanges: []string{"start next"},
			wantRuns:    []string{"next#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"an expression with an error disables even a gate, and the verdict reports the error": {
			preSync:     specs{podHook("migrate", blocking, onlyIf(`cluster.zone == "a"`))},
			wantMessage: `preSync hook "migrate" does not run because its "if" expression has an error: ` + missingKey.Error(),
			wantResult:  core.ResultPassed,
		},
		"the hook starts when its expression becomes true": {
			preSync:     specs{podHook("migrate", ifLabeled)},
			then:        steps{addLabel("run")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a hook that succeeded does not run again when its expression becomes false and then true": {
			preSync:     specs{podHook("migrate", ifLabeled)},
			then:        steps{addLabel("run"), succeeds("migrate"), removeLabels, addLabel("run")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a failed gate stops blocking when its expression becomes false": {
			preSync:     specs{podHook("migrate", blocking, ifLabeled)},
			then:        steps{addLabel("run"), fails("migrate"), removeLabels},
			wantChanges: []string{"start migrate"},
			wantResult:  core.ResultPassed,
		},
		"a run whose container has not started is withdrawn when its expression becomes false": {
			preSync:     specs{podHook("migrate", ifLabeled)},
			then:        steps{addLabel("run"), removeLabels, elapse(retryInterval)},
			wantChanges: []string{"start migrate", "delete migrate"},
			wantResult:  core.ResultPassed,
		},
		"a run whose container has started continues when its expression becomes false": {
			preSync:     specs{podHook("migrate", ifLabeled)},
			then:        steps{addLabel("run"), containerStarts("migrate"), removeLabels},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
	})
}
