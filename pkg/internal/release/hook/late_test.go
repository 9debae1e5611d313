package hook

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAWithdrawnLateRunIsNotForgotten(t *testing.T) {
	withdrawalEnds := elapse(retryInterval)
	withdrawn := []string{"start check", "start check", "delete check"}
	replaced := []string{"start check", "start check", "delete check", "start check"}

	// Neither of these hooks would run late on its own.
	for name, test := range map[string]struct {
		kind      option
		afterward step
	}{
		"a gate": {kind: asGate, afterward: together()},
		"a hook of a Release that syncs manually": {kind: blocking, afterward: manualSyncing},
	} {
		hook := podHook("check", test.kind)
		edit := setPreSync(podHook("check", test.kind, image("fixed")))
		afterLateRetry := func(then ...step) steps {
			return append(steps{succeeds("check"), together(syncFinishes, retry("check", 1))}, then...)
		}
		editWhileSuspended := together(test.afterward, suspend, edit)
		t.Run(name, func(t *testing.T) {
			runScenarios(t, map[string]scenario{
				"is pending while its replacement cannot start": {
					preSync: specs{hook}, then: afterLateRetry(editWhileSuspended, withdrawalEnds, withdrawalEnds),
					wantChanges: withdrawn, wantPending: []string{"check"},
				},
				"runs when its replacement can start": {
					preSync: specs{hook}, then: afterLateRetry(editWhileSuspended, withdrawalEnds, withdrawalEnds, resume),
					wantChanges: replaced, wantRuns: []string{"check#3 Running"},
				},
				"runs only once": {
					preSync: specs{hook}, then: afterLateRetry(editWhileSuspended, withdrawalEnds, resume, fails("check"), withdrawalEnds),
					wantChanges: replaced, wantRuns: []string{"check#3 Failed"},
				},
				"runs if the edit is undone during the withdrawal": {
					preSync: specs{hook}, then: afterLateRetry(together(test.afterward, edit), setPreSync(hook), withdrawalEnds),
					wantChanges: replaced, wantRuns: []string{"check#3 Running"},
				},
				"runs if the render that superseded its sync is reverted": {
					preSync: specs{hook}, then: afterLateRetry(newRenderArrives, withdrawalEnds, together(renderIsReverted, test.afterward)),
					wantChanges: replaced, wantRuns: []string{"check#3 Running"},
				},
				"can be skipped": {
					preSync: specs{hook}, then: afterLateRetry(editWhileSuspended, withdrawalEnds, skip("check", 0), resume),
					wantChanges: withdrawn, wantRuns: []string{"check#3 Skipped"}, wantMessage: "at the request of ada",
				},
				"fails without a workload if a policy has selected the Release": {
					preSync: specs{hook}, then: afterLateRetry(together(test.afterward, policyGates(), edit), withdrawalEnds, withdrawalEnds),
					wantChanges: withdrawn, wantRuns: []string{"check#3 Failed"},
					wantMessage: "the attempt did not start, because a ReleasePolicy has selected the Release in the meantime",
				},
				"waits for the next sync if it is removed and added again": {
					preSync: specs{hook}, then: afterLateRetry(editWhileSuspended, withdrawalEnds, setPreSync(), together(edit, resume)),
					wantChanges: withdrawn,
				},
				"starts at the first attempt in the next sync": {
					preSync: specs{hook}, then: afterLateRetry(newRenderArrives, withdrawalEnds, nextSyncBegins),
					wantChanges: replaced, wantRuns: []string{"check#1 Running"}, wantResult: core.ResultRunning,
				},
			})
		})
	}
}

func TestAWithdrawnLateRunIsRememberedWhileItsRenderCannotBeRead(t *testing.T) {
	withdrawalEnds := elapse(retryInterval)
	revisionIsMissing := func(e *fakeEnvironment) { e.unavailable = "no such ReleaseRevision" }
	revisionIsBack := func(e *fakeEnvironment) { e.unavailable = "" }
	withChart := steps{chart(chartObject("Job", "a", helmHook))}
	afterLosingTheRevision := func(then ...step) steps {
		return append(steps{
			succeeds("job/a"), together(syncFinishes, retry("job/a", 1)), newRenderArrives, withdrawalEnds,
			together(renderIsReverted, manualSyncing, revisionIsMissing),
		}, then...)
	}
	runScenarios(t, map[string]scenario{
		"the status says why the hook is pending": {
			given: withChart, then: afterLosingTheRevision(),
			wantChanges: []string{"start job/a", "delete job/a"}, wantPending: []string{"job/a"},
			wantMessage: `preSync hook "job/a" cannot start: no such ReleaseRevision`,
		},
		"the hook can be skipped": {
			given: withChart, then: afterLosingTheRevision(skip("job/a", 0)),
			wantChanges: []string{"start job/a", "delete job/a"}, wantRuns: []string{"job/a#3 Skipped"}, wantMessage: "at the request of ada",
		},
		"a skipped hook does not run when the render can be read again": {
			given: withChart, then: afterLosingTheRevision(skip("job/a", 0), revisionIsBack),
			wantChanges: []string{"start job/a", "delete job/a"}, wantRuns: []string{"job/a#3 Skipped"}, wantMessage: "at the request of ada",
		},
		"the hook runs when the render can be read again": {
			given: withChart, then: afterLosingTheRevision(revisionIsBack),
			// The second attempt is withdrawn while it waits for the deletion of the first Job, which has the same name.
			wantChanges: []string{"start job/a", "delete job/a", "start job/a"},
			wantRuns:    []string{"job/a#3 Running"},
		},
	})
}

// An earlier version of the executor did not list the hook of a withdrawn late run as pending.
func TestAChartHookIsNeverCreatedFromAnOutline(t *testing.T) {
	env := scenario{
		given: steps{chart(chartObject("Job", "a", helmHook))},
		then:  steps{succeeds("job/a"), together(syncFinishes, retry("job/a", 1)), newRenderArrives, elapse(retryInterval)},
	}.play(t)
	renderIsReverted(env)
	env.release.Status.HookVerdict.Pending = nil

	assert.True(t, NeedsManifests(env.release))
	env.reconcile()
	assert.EqualValues(t, 3, env.runOf("job/a").Attempt)
}

func renderIsReverted(e *fakeEnvironment) { e.release.Status.Render.Number-- }
