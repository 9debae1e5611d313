package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestEditingAHookAfterItsPhase(t *testing.T) {
	isRetriedLate := together(syncFinishes, retry("check", 1))
	edited := []string{"check#3 Running"}
	unchanged := []string{"check#2 Failed"}
	for name, kind := range map[string]option{"a blocking hook": blocking, "a gate": asGate} {
		edit := setPreSync(podHook("check", kind, image("fixed")))
		t.Run(name, func(t *testing.T) {
			runScenarios(t, map[string]scenario{
				"runs a failed hook again if the Release syncs automatically": {
					preSync: specs{podHook("check", kind)}, then: steps{succeeds("check"), isRetriedLate, fails("check"), edit},
					wantChanges: []string{"start check", "start check", "start check"}, wantRuns: edited,
				},
				"waits for a retry if the Release syncs manually": {
					preSync: specs{podHook("check", kind)}, then: steps{succeeds("check"), isRetriedLate, fails("check"), manualSyncing, edit},
					wantChanges: []string{"start check", "start check"}, wantRuns: unchanged,
				},
				"replaces an attempt that has not started": {
					preSync:     specs{podHook("check", kind)},
					then:        steps{succeeds("check"), isRetriedLate, edit, elapse(retryInterval)},
					wantChanges: []string{"start check", "start check", "delete check", "start check"}, wantRuns: edited,
				},
				"replaces a retry that has not started, although the Release syncs manually": {
					preSync:     specs{podHook("check", kind)},
					then:        steps{succeeds("check"), manualSyncing, isRetriedLate, edit, elapse(retryInterval)},
					wantChanges: []string{"start check", "start check", "delete check", "start check"}, wantRuns: edited,
				},
				"waits for the next sync under a policy": {
					preSync: specs{podHook("check", kind)}, then: steps{succeeds("check"), isRetriedLate, fails("check"), policyGates(), edit},
					wantChanges: []string{"start check", "start check"}, wantRuns: unchanged,
				},
			})
		})
	}
}

func TestEditingOrRemovingAHook(t *testing.T) {
	editTemplate := setPreSync(podHook("migrate", blocking, image("app:2")))
	needsLabel := image("{{ .release.labels.version }}")
	_, missingLabel := build(t, podHook("migrate", needsLabel))
	require.ErrorContains(t, missingLabel, "podTemplate.spec.containers[0].image")
	runScenarios(t, map[string]scenario{
		"editing the template of a failed hook starts a new attempt": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), editTemplate},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"editing the template of a hook that timed out starts a new attempt": {
			preSync:     specs{podHook("migrate", blocking, oneMinuteTimeout)},
			then:        steps{containerStarts("migrate"), elapse(time.Hour), disappears("migrate"), editTemplate},
			wantChanges: []string{"start migrate", "delete migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"editing the template before the container starts replaces the run": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{editTemplate, elapse(retryInterval)},
			wantChanges: []string{"start migrate", "delete migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"editing the template of a running hook starts nothing if the run succeeds": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{containerStarts("migrate"), editTemplate, succeeds("migrate")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"editing the template of a running hook starts a new attempt if the run fails": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{containerStarts("migrate"), editTemplate, fails("migrate")},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"editing the template of a hook that succeeded starts nothing": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{succeeds("migrate"), editTemplate},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"editing the settings of a failed hook applies them without a new attempt": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{fails("migrate"), setPreSync(podHook("migrate", blocking, weight(7), oneMinuteTimeout, cleanup(core.CleanupOnCompletion)))},
			wantChanges: []string{"start migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a template that needs a missing label fails once, without a workload": {
			preSync:     specs{podHook("migrate", blocking, needsLabel)},
			then:        steps{addLabel("unrelated")},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: missingLabel.Error(),
			wantResult:  core.ResultBlocked,
		},
		"adding the missing label starts a new attempt": {
			preSync:     specs{podHook("migrate", blocking, needsLabel)},
			then:        steps{addLabel("version")},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"a removed hook keeps running if its container has started": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{containerStarts("migrate"), setPreSync()},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
		},
		"the entry of a removed hook is removed when its run finishes": {
			preSync:     specs{podHook("migrate", blocking)},
			then:        steps{containerStarts("migrate"), setPreSync(), fails("migrate")},
			wantChanges: []string{"start migrate"},
		},
		"a hook that is removed and added back runs again as the next attempt": {
			preSync:     specs{podHook("migrate")},
			then:        steps{succeeds("migrate"), setPreSync(), setPreSync(podHook("migrate"))},
			wantChanges: []string{"start migrate", "start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
	})
}
