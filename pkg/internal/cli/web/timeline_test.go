package web

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func second(n int) *metav1.Time {
	return &metav1.Time{Time: time.Unix(int64(1_000_000+n), 0)}
}

func TestTimeline(t *testing.T) {
	run := func(name string, attempt int32, state core.HookState, from, to int) core.HookRunSpec {
		return core.HookRunSpec{
			Run:   core.RunReference{HookReference: core.HookReference{Phase: core.PhasePreSync, Name: name}, Sync: 2, Attempt: attempt},
			State: state, StartedAt: second(from), CompletedAt: second(to),
		}
	}
	for name, test := range map[string]struct {
		stage     core.SyncStage
		waves     []core.WaveStatus
		appliedAt *metav1.Time
		failure   *core.SyncFailure
		isPast    bool
		runs      []core.HookRunSpec
		want      []string
	}{
		"a running hook ends now": {
			stage: core.StagePreSync, runs: []core.HookRunSpec{run("migrate", 1, core.HookRunning, 50, 0)},
			want: []string{"preSync migrate Running 50.0%+50.0%", "apply All waves Not started"},
		},
		"attempts share a row, and each wave begins when the step before it ends": {
			stage: core.StageApply, waves: []core.WaveStatus{{Wave: 1, AppliedAt: *second(60)}},
			runs: []core.HookRunSpec{run("migrate", 1, core.HookFailed, 0, 10), run("migrate", 2, core.HookSucceeded, 20, 40)},
			want: []string{"preSync migrate Succeeded 0.0%+10.0% 20.0%+20.0%", "apply Wave 1 Applied 40.0%+20.0%", "apply Next wave Running 60.0%+40.0%"},
		},
		"a gate comes before a hook of the same second, and a short step stays visible": {
			stage: core.StagePreSync, runs: []core.HookRunSpec{run("a", 1, core.HookRunning, 0, 0), run("backup", 1, core.HookSucceeded, 0, 0)},
			want: []string{"gate backup Succeeded 0.0%+0.8%", "preSync a Running 0.0%+100.0%", "apply All waves Not started"},
		},
		"a retry after the sync does not move the waves": {
			stage: core.StageDone, appliedAt: second(10), isPast: true, runs: []core.HookRunSpec{run("migrate", 2, core.HookSucceeded, 30, 40)},
			want: []string{"preSync migrate Succeeded 75.0%+25.0%", "apply All waves Applied 0.0%+25.0%"},
		},
		"a failed dry run": {
			stage: core.StageDryRun, failure: &core.SyncFailure{FailedAt: &metav1.MicroTime{Time: second(4).Time}},
			want: []string{"apply Dry run Failed 0.0%+100.0%", "apply All waves Not started"},
		},
		"an earlier sync is not running": {
			stage: core.StageApply, isPast: true, want: []string{"apply Next wave Superseded 0.0%+0.8%"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sync := core.SyncStatus{
				SyncSummary: core.SyncSummary{Number: 2, StartedAt: second(0), AppliedAt: test.appliedAt}, Stage: test.stage, Waves: test.waves, Failure: test.failure,
			}
			release := &core.Release{Lifecycle: core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{{Name: "backup", Gate: true}}}}
			if release.Status.LastAttempted = sync.DeepCopy(); test.isPast {
				release.Status.LastAttempted.Number++
			}
			var got []string
			for _, step := range layOut("", syncSteps(release, sync, test.runs, second(100).Time), second(0).Time).Steps {
				row := fmt.Sprint(step.Group, " ", step.Name, " ", step.Badge.Label)
				for _, bar := range step.Bars {
					row += " " + bar.X + "+" + bar.Width
				}
				got = append(got, row)
			}
			assert.Equal(t, test.want, got)
		})
	}
}
