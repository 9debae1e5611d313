package hook

import (
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestABlockingHookComesBeforeTheChartsHooksOfEqualWeight(t *testing.T) {
	backup := specs{podHook("backup", blocking)}
	migration := chart(chartObject("Job", "migrate", helmHook))
	smoke := specs{podHook("smoke", blocking, afterHealthy)}
	setup := chart(chartObject("Job", "setup", "helm.sh/hook: post-install"))
	runScenarios(t, map[string]scenario{
		"a failed blocking hook blocks the hooks of Helm and Argo CD": {
			preSync:     backup,
			given:       steps{chart(chartObject("Job", "migrate", helmHook), chartObject("ConfigMap", "settings", argoHook))},
			then:        steps{fails("backup")},
			wantChanges: []string{"start backup"},
			wantRuns:    []string{"backup#1 Failed"},
			wantPending: []string{"configmap/settings", "job/migrate"},
			wantResult:  core.ResultBlocked,
		},
		"the chart's hook starts when the blocking hook has succeeded": {
			preSync:     backup,
			given:       steps{migration},
			then:        steps{succeeds("backup")},
			wantChanges: []string{"start backup", "start job/migrate"},
			wantRuns:    []string{"backup#1 Succeeded", "job/migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a hook with onFailure: Continue runs beside the chart's hook": {
			preSync:     specs{podHook("notify")},
			given:       steps{migration},
			wantChanges: []string{"start notify", "start job/migrate"},
			wantRuns:    []string{"job/migrate#1 Running", "notify#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a blocking hook with a higher weight comes after the chart's hook": {
			preSync:     specs{podHook("backup", blocking, weight(1))},
			given:       steps{migration},
			wantChanges: []string{"start job/migrate"},
			wantRuns:    []string{"job/migrate#1 Running"},
			wantPending: []string{"backup"},
			wantResult:  core.ResultRunning,
		},
		"a removed blocking hook that is still running delays the chart's hook": {
			preSync:     backup,
			given:       steps{migration},
			then:        steps{containerStarts("backup"), setPreSync()},
			wantChanges: []string{"start backup"},
			wantRuns:    []string{"backup#1 Running"},
			wantPending: []string{"job/migrate"},
			wantResult:  core.ResultRunning,
		},
		"a blocking hook that waits for health does not delay a hook that may be needed for health": {
			postSync:    smoke,
			given:       steps{setup, postSyncOpens},
			wantChanges: []string{"start job/setup"},
			wantRuns:    []string{"job/setup#1 Running"},
			wantPending: []string{"smoke"},
			wantResult:  core.ResultRunning,
		},
		"the same blocking hook comes first if the objects are already healthy": {
			postSync:    smoke,
			given:       steps{setup, postSyncOpens, becomesHealthy},
			wantChanges: []string{"start smoke"},
			wantRuns:    []string{"smoke#1 Running"},
			wantPending: []string{"job/setup"},
			wantResult:  core.ResultRunning,
		},
	})
}
