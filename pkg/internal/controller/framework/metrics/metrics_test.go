package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func at(second int64) *metav1.Time { return &metav1.Time{Time: time.Unix(second, 0)} }

func syncAt(number int64, stage core.SyncStage, runs ...core.LifecycleHookStatus) *core.Release {
	sync := &core.SyncStatus{SyncSummary: core.SyncSummary{Number: number, StartedAt: at(100 * number)}, Stage: stage}
	if stage == core.StageDone {
		sync.FinishedAt = at(100*number + 7)
	}
	return &core.Release{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Status:     core.ReleaseStatus{LastAttempted: sync, Lifecycle: core.LifecycleStatus{PreSync: runs}},
	}
}

func failing(stage core.SyncStage, count int32) *core.Release {
	release := syncAt(1, stage)
	release.Status.LastAttempted.Failure = &core.SyncFailure{Stage: stage, Count: count}
	return release
}

func migration(attempt int32, state core.HookState) *core.Release {
	run := core.LifecycleHookStatus{Name: "migrate", Sync: 1, Attempt: attempt, State: state, StartedAt: at(100)}
	if state != core.HookRunning {
		run.CompletedAt, run.FollowUpAction = at(103), core.FailureFail
	}
	release := syncAt(1, core.StagePreSync, run)
	release.Status.HookPhase = &core.OpenPhase{Sync: 1, Phase: core.PhasePreSync}
	return release
}

// scrape returns one line for each series that is not 0. A line has the metric's name, the label values sorted by label name, and
// the value or the histogram's sum.
func scrape(t *testing.T, registry *prometheus.Registry) (lines []string) {
	t.Helper()
	families, err := registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			words := []string{strings.TrimPrefix(family.GetName(), "convoy_")}
			for _, label := range series.GetLabel() {
				words = append(words, label.GetValue())
			}
			if value := series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetHistogram().GetSampleSum(); value != 0 {
				lines = append(lines, fmt.Sprint(strings.Join(words, " "), " ", value))
			}
		}
	}
	return lines
}

func TestCounters(t *testing.T) {
	for name, c := range map[string]struct {
		history []*core.Release
		want    []string
	}{
		"a sync counts once, however often its status is written": {
			[]*core.Release{{}, syncAt(1, core.StageApply), syncAt(1, core.StageDone), syncAt(1, core.StageDone)},
			[]string{"syncs_total Succeeded Done 1", "sync_duration_seconds Succeeded Done 7"},
		},
		"a sync may begin and end in one write": {
			[]*core.Release{syncAt(1, core.StageDone), syncAt(2, core.StageDone)},
			[]string{"syncs_total Succeeded Done 1", "sync_duration_seconds Succeeded Done 7"},
		},
		"each failed attempt counts": {
			[]*core.Release{{}, failing(core.StageApply, 1), failing(core.StageApply, 1), failing(core.StageApply, 2), failing(core.StagePrune, 1)},
			[]string{"syncs_total Failed Apply 2", "syncs_total Failed Prune 1"},
		},
		"a blocked sync fails once, and is then superseded": {
			[]*core.Release{syncAt(1, core.StagePreSync), failing(core.StagePreSync, 0), failing(core.StagePreSync, 0), syncAt(2, core.StageDryRun)},
			[]string{"syncs_total Failed PreSync 1", "syncs_total Superseded PreSync 1", "sync_duration_seconds Superseded PreSync 100"},
		},
		"a restarted controller does not count finished runs again": {
			[]*core.Release{migration(1, core.HookSucceeded), migration(1, core.HookSucceeded)}, nil,
		},
		"each attempt is a run, even one that ends as it begins": {
			[]*core.Release{migration(1, core.HookRunning), migration(1, core.HookFailed), migration(2, core.HookFailed)},
			[]string{"hook_runs_total Failed PreSync 2", "hook_run_duration_seconds Failed PreSync 6"},
		},
		"skipping a failed run does not count as another run":     {[]*core.Release{migration(1, core.HookFailed), migration(1, core.HookSkipped)}, nil},
		"a run that is removed before it finishes is not counted": {[]*core.Release{migration(1, core.HookRunning), syncAt(1, core.StagePreSync)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			registry := prometheus.NewRegistry()
			counters := newCounters(registry)
			for i, after := range c.history[1:] {
				counters.count(c.history[i], after)
			}
			assert.ElementsMatch(t, c.want, scrape(t, registry))
		})
	}
}

func TestGauges(t *testing.T) {
	with := func(release *core.Release, change func(*core.Release)) *core.Release {
		change(release)
		return release
	}
	ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Succeeded"}
	for name, c := range map[string]struct {
		release *core.Release
		want    []string
	}{
		"a hook is running":       {migration(1, core.HookRunning), []string{"release_hook_running_seconds migrate PreSync web shop 60"}},
		"a gate is blocked":       {migration(1, core.HookTimedOut), []string{"release_gate_blocked_seconds migrate PreSync web shop 57"}},
		"a gate has been skipped": {migration(1, core.HookSkipped), nil},
		"a failed hook with onFailure: Continue blocks nothing": {
			with(migration(1, core.HookFailed), func(r *core.Release) { r.Status.Lifecycle.PreSync[0].FollowUpAction = core.FailureContinue }), nil,
		},
		"a failed hook whose phase is over blocks nothing": {with(migration(1, core.HookFailed), func(r *core.Release) { r.Status.HookPhase = nil }), nil},
		"a condition that is listed twice does not fail the scrape": {
			with(syncAt(1, core.StageDone), func(r *core.Release) { r.Status.Conditions = []metav1.Condition{ready, ready} }),
			[]string{"release_condition Succeeded web shop True Ready 1"},
		},
		"a user has suspended the Release": {
			with(syncAt(1, core.StageDone), func(r *core.Release) { r.Spec.Suspend = true }), []string{"release_suspended User web shop 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			registry := prometheus.NewRegistry()
			registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
				for _, gauge := range gaugesOf(c.release, at(160).Time) {
					out <- gauge
				}
			}))
			assert.ElementsMatch(t, c.want, scrape(t, registry))
		})
	}
}
