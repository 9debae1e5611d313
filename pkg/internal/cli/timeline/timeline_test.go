package timeline

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

func progressAt(out *bytes.Buffer, now time.Time) *Progress {
	return &Progress{out: out, now: func() time.Time { return now }}
}

func between(from, to int) func(*core.LifecycleHookStatus) {
	return func(entry *core.LifecycleHookStatus) {
		entry.StartedAt, entry.CompletedAt = clitest.Second(from), clitest.Second(to)
	}
}

func TestTimelineOrdersHooksAndWavesByTime(t *testing.T) {
	release := clitest.ReleaseAt(core.StageDone, clitest.Ready,
		clitest.WithRun(clitest.Migrate, 2, core.HookSucceeded), clitest.WithRun(clitest.Seed, 1, core.HookFailed, between(20, 21)), clitest.WithRun(clitest.Smoke, 1, core.HookSucceeded, between(5, 9)))
	release.Status.LastAttempted.Waves = []core.WaveStatus{{Wave: 0, Objects: 3, AppliedAt: *clitest.Second(3)}, {Wave: 1, Objects: 1, AppliedAt: *clitest.Second(5)}}

	var out bytes.Buffer
	progressAt(&out, clitest.Second(30).Time).Show(slices.Concat(History(release), CurrentState(release)))
	assert.Equal(t, `03:04:00  sync 2      Upgrade to 0123456
03:04:03  preSync     migrate (attempt 2) succeeded after 2s
03:04:03  wave 0      applied 3 objects
03:04:05  wave 1      applied 1 object
03:04:09  postSync    smoke succeeded after 4s
03:04:09  sync 2      done after 9s
03:04:21  preSync     seed failed after 1s: exit code 3
`, out.String())
}

func TestStoppingRunIsShownAtTheTimeOfItsTimeoutOrSkip(t *testing.T) {
	for reason, want := range map[core.StopReason]*metav1.Time{core.StopTimeout: clitest.Second(21), core.StopSkip: clitest.Second(9)} {
		events := History(clitest.ReleaseAt(core.StagePreSync, clitest.WithRun(clitest.Migrate, 1, core.HookRunning, func(entry *core.LifecycleHookStatus) {
			entry.Stopping, entry.Timeout, entry.Request = reason, &metav1.Duration{Duration: 20 * time.Second}, &core.Request{RequestedAt: *clitest.Second(9)}
		})))
		assert.Equal(t, Event{want.Time, 2, "preSync", "migrate is being stopped"}, events[1])
	}
}

func TestCurrentStateSuggestsCommandsForAFailedGate(t *testing.T) {
	hookFailed := clitest.WithCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonHookFailed, "the hook failed")
	for name, arguments := range map[string]string{"migrate": "migrate --phase preSync", "$(date)": "HOOK", "--help": "HOOK"} {
		gate := core.HookReference{Phase: core.PhasePreSync, Name: name}
		release := clitest.ReleaseAt(core.StagePreSync, hookFailed, clitest.WithRun(gate, 1, core.HookFailed))
		assert.Subset(t, CurrentState(release), []Event{
			{step: "next", text: "to see the logs, run: kubectl convoy release hook logs shop -n prod " + arguments},
			{step: "next", text: "to retry, edit the hook or run: kubectl convoy release hook retry shop -n prod " + arguments},
			{step: "next", text: "to skip the hook, run: kubectl convoy release hook skip shop -n prod " + arguments},
		}, name)
	}
}

func TestCurrentStateSuggestsOnlyWhatRunsAHookAfterItsPhase(t *testing.T) {
	hookFailed := clitest.WithCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonHookFailed, "the hook failed")
	const retry = "kubectl convoy release hook retry shop -n prod migrate --phase preSync"
	for name, test := range map[string]struct {
		automatic bool
		policies  []string
		want      string
	}{
		"automatic syncs": {automatic: true, want: "to retry, edit the hook or run: " + retry},
		"manual syncs":    {want: "to retry, run: " + retry},
		"a policy": {
			automatic: true, policies: []string{"prod"}, want: "to run the hook again in a new sync, run: kubectl convoy release sync shop -n prod",
		},
	} {
		release := clitest.ReleaseAt(core.StageDone, hookFailed, clitest.WithRun(clitest.Migrate, 2, core.HookFailed))
		release.Spec.SyncPolicy.Automatic, release.Status.Policies = test.automatic, test.policies
		assert.Contains(t, CurrentState(release), Event{step: "next", text: test.want}, name)
	}
}

func TestCurrentStateSaysWhatTheReleaseWaitsFor(t *testing.T) {
	release := clitest.ReleaseAt(core.StageApply, clitest.WithPending(clitest.Smoke),
		clitest.WithCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonWaitingForWave, "wave 1 waits for wave 0"))
	release.Status.Objects.Problems = []core.ObjectProblem{{Kind: "Deployment", Name: "db", Health: core.ObjectDegraded, Message: "no image"}}
	assert.Equal(t, []Event{
		{step: "waiting", text: "wave 1 waits for wave 0"},
		{step: "object", text: "Deployment db is Degraded: no image"},
		{step: "pending", text: `postSync hook "smoke"`},
	}, CurrentState(release))
}

func TestProgressPrintsEachChangeOnce(t *testing.T) {
	var out bytes.Buffer
	progress := progressAt(&out, clitest.Second(30).AddDate(0, 0, 1))
	moved := func(entry *core.LifecycleHookStatus) { entry.StartedAt = clitest.Second(2) }
	progress.Show(History(clitest.ReleaseAt(core.StagePreSync, clitest.WithRun(clitest.Migrate, 1, core.HookRunning))))
	progress.Show(History(clitest.ReleaseAt(core.StagePreSync, clitest.WithRun(clitest.Migrate, 1, core.HookRunning, moved))))
	progress.Show(History(clitest.ReleaseAt(core.StagePreSync, clitest.WithRun(clitest.Migrate, 1, core.HookSucceeded))))
	assert.Equal(t, `2026-01-02 03:04:00  sync 2      Upgrade to 0123456
2026-01-02 03:04:01  preSync     migrate is running
2026-01-02 03:04:03  preSync     migrate succeeded after 2s
`, out.String())
}

func TestProgressDoesNotPrintShortWaits(t *testing.T) {
	var out bytes.Buffer
	progress := NewProgress(&out)
	for at, message := range []string{"brief", "lasting", "lasting", "lasting", "lasting"} {
		progress.now = func() time.Time { return clitest.Second(at).Time }
		progress.Track(clitest.ReleaseAt(core.StageApply, clitest.WithCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonProgressing, message)))
	}
	assert.Equal(t, "03:04:00  sync 2      Upgrade to 0123456\n03:04:03  waiting     lasting\n", out.String())
}

func TestProgressEscapesUntrustedText(t *testing.T) {
	var out bytes.Buffer
	NewProgress(&out).Show([]Event{{text: "a\x1b[2J\n"}})
	assert.Contains(t, out.String(), `a\x1b[2J\n`)
}
