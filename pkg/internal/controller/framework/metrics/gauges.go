package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var (
	condition   = describe("convoy_release_condition", "The current conditions of a Release. The value is always 1.", "type", "status", "reason")
	suspended   = describe("convoy_release_suspended", "1 while a Release is suspended. The by label is User or Restore.", "by")
	gateBlocked = describe("convoy_release_gate_blocked_seconds", "Time since the failure of a hook that is blocking a sync or a deletion.", "phase", "hook")
	hookRunning = describe("convoy_release_hook_running_seconds", "Time that a hook has been running or trying to start.", "phase", "hook")
)

// describe returns the description of a gauge for each Release. The label is called release_namespace because Prometheus sets the
// label namespace to the namespace of the scraped Pod.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"release_namespace", "release_name"}, labels...), nil)
}

// AddGauges exports gauges for the state of each Release of a shard, for as long as the shard's manager runs.
func AddGauges(m manager.Manager) error {
	return exportWhileRunning(m, &core.Release{}, gauges{m.GetCache()})
}

// gauges reads the cache at each scrape, so the series of a Release disappear when the Release is deleted.
type gauges struct {
	cache client.Reader
}

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{condition, suspended, gateBlocked, hookRunning} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	var releases core.ReleaseList
	if err := g.cache.List(context.Background(), &releases, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(condition, err)
	}
	now := time.Now()
	for i := range releases.Items {
		for _, gauge := range gaugesOf(&releases.Items[i], now) {
			out <- gauge
		}
	}
}

func gaugesOf(release *core.Release, now time.Time) []prometheus.Metric {
	var all []prometheus.Metric
	// A user who can write the status could list an item twice, and a duplicate series would make the whole scrape fail.
	type series struct {
		desc   *prometheus.Desc
		labels [3]string
	}
	seen := map[series]bool{}
	add := func(desc *prometheus.Desc, value float64, labels ...string) {
		key := series{desc: desc}
		if copy(key.labels[:], labels); !seen[key] {
			seen[key] = true
			all = append(all, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{release.Namespace, release.Name}, labels...)...))
		}
	}
	addAge := func(desc *prometheus.Desc, run protocol.Run, since *metav1.Time) {
		if since != nil {
			add(desc, seconds(since, now), string(run.Phase), run.Name)
		}
	}

	for _, c := range release.Status.Conditions {
		add(condition, 1, c.Type, string(c.Status), c.Reason)
	}
	switch {
	case protocol.Restored(release):
		add(suspended, 1, "Restore")
	case release.Spec.Suspend:
		add(suspended, 1, "User")
	}
	for _, run := range protocol.CurrentRuns(release) {
		switch {
		case !run.Finished() && run.IsApproval():
			// Waiting for people is neither a failure nor a hook that runs for too long.
		case !run.Finished():
			addAge(hookRunning, run, run.StartedAt)
		case run.Blocks() && run.Phase != core.PhaseSyncFailed && protocol.IsOpen(release, run.Phase):
			addAge(gateBlocked, run, run.CompletedAt)
		}
	}
	return all
}
