// Package metrics tells Prometheus what the status of Releases says.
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

// The outcomes of a sync. One that has failed is tried again, so it may count many times before it ends in one of the others.
const (
	succeeded  = "Succeeded"
	failed     = "Failed"
	superseded = "Superseded"
)

// buckets begin at a second, as the status has no finer times.
var buckets = []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600}

// counters count what has happened to all Releases together, so that none leaves a series behind.
type counters struct {
	syncs, runs             *prometheus.CounterVec
	syncSeconds, runSeconds *prometheus.HistogramVec
}

var exported = newCounters(metrics.Registry)

// Count counts what a successful write to a Release's status changed. As each change is written once, by one process,
// neither a second replica nor a restart counts it again.
func Count(before, after *core.Release) {
	exported.count(before, after)
}

func newCounters(registry prometheus.Registerer) *counters {
	labels := []string{"phase", "outcome"}
	c := &counters{
		syncs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_syncs_total", Help: "Syncs that succeeded, failed a try or gave way to the next, by the stage that they had reached.",
		}, labels),
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_hook_runs_total", Help: "Hook runs that have ended.",
		}, labels),
		syncSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "convoy_sync_duration_seconds", Help: "The time from a sync's start until it succeeded or gave way to the next.", Buckets: buckets,
		}, labels),
		runSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "convoy_hook_run_duration_seconds", Help: "The time from a hook run's start to its end.", Buckets: buckets,
		}, labels),
	}
	registry.MustRegister(c.syncs, c.runs, c.syncSeconds, c.runSeconds)

	// To increase(), a series that begins at 1 has not risen, and the first failure would go unseen.
	c.syncs.WithLabelValues(string(core.StageDone), succeeded)
	for _, stage := range []core.SyncStage{core.StageDryRun, core.StagePrepare, core.StagePreSync, core.StageApply, core.StagePrune, core.StagePostSync} {
		c.syncs.WithLabelValues(string(stage), failed)
		c.syncs.WithLabelValues(string(stage), superseded)
	}
	for _, phase := range protocol.Phases {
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
		// A skip of a run that had failed changes its state, but is no other run.
		hadEnded := slices.ContainsFunc(earlier, func(was protocol.Run) bool { return was.Reference() == run.Reference() && was.Finished() })
		if run.Finished() && !hadEnded {
			c.runs.WithLabelValues(string(run.Phase), string(run.State)).Inc()
			observe(c.runSeconds.WithLabelValues(string(run.Phase), string(run.State)), run.StartedAt, run.CompletedAt)
		}
	}
}

func (c *counters) countSync(was, is core.SyncStatus) {
	end := func(sync core.SyncStatus, outcome string, at *metav1.Time) {
		c.syncs.WithLabelValues(string(sync.Stage), outcome).Inc()
		observe(c.syncSeconds.WithLabelValues(string(sync.Stage), outcome), sync.StartedAt, at)
	}
	if was.Number != is.Number {
		if was.Number > 0 && was.Stage != core.StageDone {
			end(was, superseded, is.StartedAt)
		}
		was = core.SyncStatus{}
	}
	if is.Stage == core.StageDone && was.Stage != core.StageDone {
		end(is, succeeded, is.FinishedAt)
	}
	if is.Failure != nil && (was.Failure == nil || was.Failure.Stage != is.Failure.Stage || was.Failure.Count != is.Failure.Count) {
		c.syncs.WithLabelValues(string(is.Failure.Stage), failed).Inc()
	}
}

func observe(histogram prometheus.Observer, from, to *metav1.Time) {
	if from != nil && to != nil {
		histogram.Observe(seconds(from, to.Time))
	}
}

// seconds is never negative, although the two times may come from two machines.
func seconds(from *metav1.Time, to time.Time) float64 {
	return max(to.Sub(from.Time).Seconds(), 0)
}
