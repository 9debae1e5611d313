package metrics

import (
	"context"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	shardCount = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "convoy_shards", Help: "Number of shards into which this process divides the namespaces.",
	})
	shardReleases = prometheus.NewDesc("convoy_shard_releases", "Number of Releases in a shard that this process holds.", []string{"shard"}, nil)

	running = newRunningShards()
)

// SetShards exports the number of shards.
func SetShards(count int) {
	shardCount.Set(float64(count))
}

// runningShards collects the gauges of every shard that this process holds. The registry would reject the collector of a second
// shard, because it describes the same metrics.
type runningShards struct {
	collectors sync.Map // *prometheus.Collector to nil
}

func newRunningShards() *runningShards {
	shards := &runningShards{}
	metrics.Registry.MustRegister(shards)
	return shards
}

func (*runningShards) Describe(chan<- *prometheus.Desc) {}

func (r *runningShards) Collect(out chan<- prometheus.Metric) {
	for collector := range r.collectors.Range {
		(*collector.(*prometheus.Collector)).Collect(out)
	}
}

func exportWhileRunning(m manager.Manager, kind client.Object, collector prometheus.Collector) error {
	return m.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if _, err := m.GetCache().GetInformer(ctx, kind, cache.BlockUntilSynced(false)); err != nil {
			return err
		}
		// Export the gauges only after the cache has synced, so that a scrape never blocks.
		if m.GetCache().WaitForCacheSync(ctx) {
			running.collectors.Store(&collector, nil)
			defer running.collectors.Delete(&collector)
			<-ctx.Done()
		}
		return nil
	}))
}

// AddShardGauge exports the number of Releases in a shard, for as long as the shard's manager runs.
func AddShardGauge(m manager.Manager, shard int) error {
	return exportWhileRunning(m, &core.Release{}, shardGauge{m.GetCache(), shard})
}

type shardGauge struct {
	cache client.Reader
	shard int
}

func (shardGauge) Describe(out chan<- *prometheus.Desc) {
	out <- shardReleases
}

func (g shardGauge) Collect(out chan<- prometheus.Metric) {
	var releases core.ReleaseList
	if err := g.cache.List(context.Background(), &releases, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(shardReleases, err)
		return
	}
	out <- prometheus.MustNewConstMetric(shardReleases, prometheus.GaugeValue, float64(len(releases.Items)), strconv.Itoa(g.shard))
}
