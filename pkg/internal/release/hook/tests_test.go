package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func requestTests(e *fakeEnvironment) {
	request(core.ActionTest, "", 0)(e)
	e.release.Status.Requests[len(e.release.Status.Requests)-1].Run.Phase = core.PhaseTest
}

func TestTheTestsOfAChart(t *testing.T) {
	twoTests := together(chart(chartObject("Pod", "a", "helm.sh/hook: test"), chartObject("Pod", "b", "helm.sh/hook: test")), syncFinishes)
	requested, bothPass := steps{twoTests, requestTests}, steps{succeeds("pod/a"), succeeds("pod/b")}
	underPolicy := func(e *fakeEnvironment) { e.release.Status.Policies = []string{"production"} }
	for name, test := range map[string]struct {
		given, then steps
		wantRuns    []string
		wantState   core.HookState
		wantMessage string
	}{
		"no test runs without a request": {given: steps{twoTests}},
		"the tests run one at a time":    {given: requested, wantRuns: []string{"pod/a#1 Running"}, wantState: core.HookRunning},
		"every test succeeds": {
			given: requested, then: bothPass, wantRuns: []string{"pod/a#1 Succeeded", "pod/b#1 Succeeded"}, wantState: core.HookSucceeded,
		},
		"a failed test does not stop the next one": {
			given: requested, then: steps{fails("pod/a"), succeeds("pod/b")},
			wantRuns: []string{"pod/a#1 Failed", "pod/b#1 Succeeded"}, wantState: core.HookFailed, wantMessage: `test hook "pod/a" failed`,
		},
		"an earlier success does not count for a new request": {
			given: requested, then: append(bothPass, requestTests),
			wantRuns: []string{"pod/a#2 Running", "pod/b#1 Succeeded"}, wantState: core.HookRunning,
		},
		"a request during the tests starts nothing": {
			given: requested, then: steps{succeeds("pod/a"), requestTests, succeeds("pod/b")},
			wantRuns: []string{"pod/a#1 Succeeded", "pod/b#1 Succeeded"}, wantState: core.HookSucceeded,
		},
		"a test has a timeout": {
			given: requested, then: steps{containerStarts("pod/a"), elapse(6 * time.Minute), disappears("pod/a"), succeeds("pod/b")},
			wantRuns: []string{"pod/a#1 TimedOut", "pod/b#1 Succeeded"}, wantState: core.HookFailed, wantMessage: "timeout of 5m0s",
		},
		"a chart without tests does not pass": {given: steps{syncFinishes, requestTests}, wantState: core.HookFailed, wantMessage: "has no test hooks"},
		"no test starts during a sync":        {given: steps{twoTests, wavesBegin, requestTests}},
		"no test starts under a policy":       {given: steps{twoTests, underPolicy, requestTests}},
		"the next sync has not been tested":   {given: requested, then: append(bothPass, nextSyncBegins)},
		"a deletion ends the tests": {
			given: requested, then: steps{together(succeeds("pod/a"), releaseIsDeleted)},
			wantRuns: []string{"pod/a#1 Succeeded"}, wantState: core.HookFailed, wantMessage: "the Release was deleted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			release := scenario{given: test.given, then: test.then}.play(t).release
			var runs []string
			for run := range protocol.Runs(release) {
				runs = append(runs, describeRun(release, run))
			}
			assert.Equal(t, test.wantRuns, runs)
			assert.Empty(t, protocol.Summarize(release).All, "tests must not change the conditions")
			if test.wantState == "" {
				assert.Nil(t, release.Status.Tests)
				return
			}
			require.NotNil(t, release.Status.Tests)
			assert.Equal(t, test.wantState, release.Status.Tests.State)
			assert.Contains(t, release.Status.Tests.Message, test.wantMessage)
		})
	}
}
