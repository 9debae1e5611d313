package hook

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func oneMinuteHookTimeout(e *fakeEnvironment) {
	e.release.Spec.Content.Helm = &core.HelmContent{HookTimeout: &metav1.Duration{Duration: time.Minute}}
}

func TestTheHelmSettingsForHooks(t *testing.T) {
	migration, setup := chart(chartObject("Job", "a", helmHook)), chart(chartObject("Job", "a", "helm.sh/hook: post-install"))
	additionalChartWaits := func(e *fakeEnvironment) {
		e.release.Spec.Additional = []core.SourceContent{{Content: core.Content{Helm: &core.HelmContent{WaitBeforePostHooks: true}}}}
	}
	hookIsNotInTheRender := func(e *fakeEnvironment) { e.render.Hooks = nil }
	const timedOut = "the hook did not finish within its timeout of 1m0s"
	runScenarios(t, map[string]scenario{
		"a hook that exceeds hookTimeout is stopped, and blocks the phase": {
			given:       steps{migration, oneMinuteHookTimeout},
			then:        steps{containerStarts("job/a"), elapse(time.Hour), fails("job/a")},
			wantChanges: []string{"start job/a", "stop job/a"},
			wantRuns:    []string{"job/a#1 TimedOut"},
			wantMessage: timedOut,
			wantResult:  core.ResultBlocked,
		},
		"hookTimeout stops a hook that a deletion is waiting for": {
			given:       steps{migration},
			then:        steps{containerStarts("job/a"), together(releaseIsDeleted, hookIsNotInTheRender), elapse(time.Hour), oneMinuteHookTimeout},
			wantChanges: []string{"start job/a", "stop job/a"},
			wantRuns:    []string{"job/a#1 Running, stopping for Timeout"},
			wantMessage: timedOut,
			wantResult:  core.ResultRunning,
		},
		"hookTimeout does not apply to the lifecycle's hooks": {
			preSync:     specs{podHook("own")},
			given:       steps{oneMinuteHookTimeout},
			then:        steps{containerStarts("own"), elapse(time.Hour)},
			wantChanges: []string{"start own"},
			wantRuns:    []string{"own#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"with waitBeforePostHooks, a post hook waits": {
			given:       steps{setup, additionalChartWaits, postSyncOpens},
			wantPending: []string{"job/a"},
			wantResult:  core.ResultRunning,
		},
		"with waitBeforePostHooks, a post hook starts when the objects are healthy": {
			given:       steps{setup, additionalChartWaits, postSyncOpens},
			then:        steps{becomesHealthy},
			wantChanges: []string{"start job/a"},
			wantRuns:    []string{"job/a#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"with waitBeforePostHooks, a pre hook does not wait": {
			given:       steps{migration, additionalChartWaits},
			wantChanges: []string{"start job/a"},
			wantRuns:    []string{"job/a#1 Running"},
			wantResult:  core.ResultRunning,
		},
	})
}
