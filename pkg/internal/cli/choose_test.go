package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

func runOf(hook core.HookReference, sync int64, attempt int32) core.RunReference {
	return core.RunReference{HookReference: hook, Sync: sync, Attempt: attempt}
}

func hookRun(releaseUID string, run core.RunReference, at int) core.HookRun {
	return core.HookRun{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: *clitest.Second(at), Labels: map[string]string{core.LabelReleaseUID: releaseUID}},
		Spec:       core.HookRunSpec{Run: run, State: core.HookTimedOut, StartedAt: clitest.Second(at), Logs: []byte(releaseUID)},
	}
}

func TestRunHistoryMergesHookRunsAndStatusEntries(t *testing.T) {
	hookRuns := []core.HookRun{hookRun("uid-1", runOf(clitest.Migrate, 2, 1), 5), hookRun("uid-0", runOf(clitest.Migrate, 2, 1), 1), hookRun("uid-1", runOf(clitest.Smoke, 1, 1), 4)}
	release := clitest.ReleaseAt(core.StagePreSync, clitest.WithRun(clitest.Migrate, 1, core.HookRunning))

	runs := runHistory{release, hookRuns}.runs("")
	require.Len(t, runs, 2)
	assert.Equal(t, runOf(clitest.Smoke, 1, 1), runs[0].Run)
	assert.Equal(t, core.HookRunning, runs[1].State, "the status entry takes precedence over a HookRun that was written early")
	assert.Equal(t, "uid-1", string(runs[1].Logs))

	assert.Len(t, runHistory{release: release}.runs(""), 1, "a status entry needs no HookRun")
	assert.Len(t, runHistory{hookRuns: hookRuns}.runs(""), 2, "if the Release is deleted, the latest UID in the HookRuns is used")
	earlier := runHistory{release, hookRuns}.runs("uid-0")
	require.Len(t, earlier, 1)
	assert.Nil(t, earlier[0].entry)
}

func TestChooseRun(t *testing.T) {
	sameName := core.HookReference{Phase: core.PhasePostSync, Name: "migrate"}
	runs := runHistory{hookRuns: []core.HookRun{
		hookRun("", runOf(clitest.Migrate, 1, 1), 1), hookRun("", runOf(sameName, 1, 1), 2), hookRun("", runOf(clitest.Migrate, 2, 1), 3), hookRun("", runOf(clitest.Migrate, 2, 2), 4),
	}}.runs("")
	for name, test := range map[string]struct {
		filter RunFilter
		want   core.RunReference
		err    string
	}{
		"the latest run is the default":           {filter: RunFilter{HookFilter: HookFilter{Phase: core.PhasePreSync}}, want: runOf(clitest.Migrate, 2, 2)},
		"--sync and --attempt select a run":       {filter: RunFilter{Sync: 2, Attempt: 1}, want: runOf(clitest.Migrate, 2, 1)},
		"a name in two phases is ambiguous":       {filter: RunFilter{HookFilter: HookFilter{Name: "migrate"}}, err: "migrate --phase preSync\n  migrate --phase postSync"},
		"an unknown run lists the available runs": {filter: RunFilter{Sync: 7}, err: "migrate --phase preSync --sync 2 --attempt 2"},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := chooseRun(runs, test.filter)
			if test.err != "" {
				assert.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, run.Run)
		})
	}
}

func TestChooseTarget(t *testing.T) {
	blocked := clitest.ReleaseAt(core.StagePreSync, clitest.WithRun(clitest.Migrate, 1, core.HookSucceeded), clitest.WithRun(clitest.Seed, 2, core.HookFailed), clitest.WithPending(clitest.Smoke))
	done := clitest.ReleaseAt(core.StageDone, clitest.WithRun(clitest.Migrate, 1, core.HookSucceeded), clitest.WithRun(clitest.Smoke, 1, core.HookSucceeded))
	for name, test := range map[string]struct {
		release *core.Release
		action  core.Action
		hook    string
		want    core.RunReference
		err     string
	}{
		"retry defaults to the failed hook":        {release: blocked, action: core.ActionRetry, want: runOf(clitest.Seed, 2, 2)},
		"skip defaults to the failed hook":         {release: blocked, action: core.ActionSkip, want: runOf(clitest.Seed, 2, 2)},
		"a successful hook can be retried by name": {release: blocked, action: core.ActionRetry, hook: "migrate", want: runOf(clitest.Migrate, 2, 1)},
		"a pending hook is skipped as attempt 0":   {release: blocked, action: core.ActionSkip, hook: "smoke", want: runOf(clitest.Smoke, 2, 0)},
		"a pending hook cannot be retried":         {release: blocked, action: core.ActionRetry, hook: "smoke", err: `no hook "smoke" to retry`},
		"a successful hook cannot be skipped":      {release: blocked, action: core.ActionSkip, hook: "migrate", err: "has already succeeded"},
		"a wrong name lists the hooks":             {release: blocked, action: core.ActionSkip, hook: "sed", err: "seed --phase preSync"},
		"two successful hooks are ambiguous":       {release: done, action: core.ActionRetry, err: "more than one hook matches"},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := chooseTarget(test.release, test.action, HookFilter{Name: test.hook})
			if test.err != "" {
				assert.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, run)
		})
	}
}
