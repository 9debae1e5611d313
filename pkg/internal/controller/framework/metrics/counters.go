// Package metrics exports Prometheus metrics that are derived from the status of Releases.
package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// These are the values of the outcome label for syncs. A failed sync is retried, so it can be counted as failed many times before
// it succeeds or is superseded.
const (
	succeeded  = "Succeeded"
	failed     = "Failed"
	superseded = "Superseded"
)

// buckets start at one second, because the timestamps in the status have no finer resolution.
var buckets = []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600}

// counters are totals over all Releases. They have no label for the Release, so a deleted Release leaves no stale series.
type counters struct {
	syncs, runs             *prometheus.CounterVec
	syncSeconds, runSeconds *prometheus.HistogramVec
}

var exported = newCounters(metrics.Registry)

// Count updates the counters after a successful write of a Release's status. Each change is written once, by one process, so
// neither a second replica nor a restart counts it again.
func Count(before, after *core.Release) {
	exported.count(before, after)
}

func newCounters(registry prometheus.Registerer) *counters {
	labels := []string{"phase", "outcome"}
	c := &counters{
		syncs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_syncs_total",
			Help: "Number of times that a sync succeeded, failed an attempt or was superseded by the next sync. The phase label is the sync's stage.",
		}, labels),
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_hook_runs_total", Help: "Number of hook runs that have finished, by phase and outcome.",
		}, labels),
		syncSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "convoy_sync_duration_seconds", Help: "Time from the start of a sync until it succeeded or was superseded.", Buckets: buckets,
		}, labels),
		runSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "convoy_hook_run_duration_seconds", Help: "Time from the start of a hook run until it finished.", Buckets: buckets,
		}, labels),
	}
	registry.MustRegister(c.syncs, c.runs, c.syncSeconds, c.runSeconds)

	// Initialize the series to 0. PromQL's increase() sees no increase in a series that starts at 1, so an alert
	// would miss the first failure.
	c.syncs.WithLabelValues(string(core.StageDone), succeeded)
	for _, stage := range []core.SyncStage{core.StageDryRun, core.StageGates, core.StagePrepare, core.StagePreSync, core.StageApply, core.StagePrune, core.StagePostSync} {
		c.syncs.WithLabelValues(string(stage), failed)
		c.syncs.WithLabelValues(string(stage), superseded)
	}
	for _, phase := range protocol.RunPhases {
		for _, state := range []core.HookState{core.HookSucceeded, core.HookFailed, core.HookTimedOut, core.HookSkipped} {
			c.runs.WithLabelValues(string(phase), string(state))
		}
	}
	return c
}

func (c *counters) count(before, after *core.Release) {
	c.countSync(ptr.Deref(before.Status.LastAttempted, core.SyncStatus{}), ptr.Deref(after.Status.LastAttempted, core.SyncStatus{}))

	earlier := slices.Collect(protocol.Runs(before))
	for run := range protocol.Runs(after) {
		// Skipping a failed run changes its state, but it is still the same run and is not counted again.
		alreadyFinished := slices.ContainsFunc(earlier, func(previous protocol.Run) bool {
			return previous.Reference() == run.Reference() && previous.Finished()
		})
		if run.Finished() && !alreadyFinished {
			c.runs.WithLabelValues(string(run.Phase), string(run.State)).Inc()
			observe(c.runSeconds.WithLabelValues(string(run.Phase), string(run.State)), run.StartedAt, run.CompletedAt)
		}
	}
}

func (c *counters) countSync(previous, current core.SyncStatus) {
	end := func(sync core.SyncStatus, outcome string, at *metav1.Time) {
		c.syncs.WithLabelValues(string(sync.Stage), outcome).Inc()
		observe(c.syncSeconds.WithLabelValues(string(sync.Stage), outcome), sync.StartedAt, at)
	}
	if previous.Number != current.Number {
		if previous.Number > 0 && previous.Stage != core.StageDone {
			end(previous, superseded, current.StartedAt)
		}
		previous = core.SyncStatus{}
	}
	if current.Stage == core.StageDone && previous.Stage != core.StageDone {
		end(current, succeeded, current.FinishedAt)
	}
	if current.Failure != nil && (previous.Failure == nil || previous.Failure.Stage != current.Failure.Stage || previous.Failure.Count != current.Failure.Count) {
		c.syncs.WithLabelValues(string(current.Failure.Stage), failed).Inc()
	}
}

func observe(histogram prometheus.Observer, from, to *metav1.Time) {
	if from != nil && to != nil {
		histogram.Observe(seconds(from, to.Time))
	}
}

// seconds returns the time between from and to. It is never negative, even if the times come from machines whose clocks differ.
func seconds(from *metav1.Time, to time.Time) float64 {
	return max(to.Sub(from.Time).Seconds(), 0)
}
