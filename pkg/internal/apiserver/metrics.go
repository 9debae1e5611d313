package apiserver

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
)

// registerUsageMetrics adds the size and quota of the embedded etcd to /metrics.
func registerUsageMetrics(store *etcd.Server) {
	gauge := func(name, help string, value func(etcd.Usage) int64) {
		legacyregistry.RawMustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			return float64(value(store.Usage()))
		}))
	}
	gauge("convoy_store_size_bytes", "The size of the embedded etcd's database.", func(u etcd.Usage) int64 { return u.Size })
	gauge("convoy_store_used_bytes", "The size of the embedded etcd's database without its free pages.", func(u etcd.Usage) int64 { return u.Used })
	gauge("convoy_store_quota_bytes", "The database size above which the embedded etcd rejects writes.", func(u etcd.Usage) int64 { return u.Quota })
	gauge("convoy_store_full", "1 while the embedded etcd rejects writes because it is full, otherwise 0.", func(u etcd.Usage) int64 {
		if u.Full {
			return 1
		}
		return 0
	})
}

// registerAwaitingRestoreMetric reports on /metrics whether the server is waiting for its store to be restored or accepted.
func registerAwaitingRestoreMetric(awaitingRestoreErr error) {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "convoy_store_awaiting_restore",
		Help: "1 while the server serves no objects because its store does not match the record on the host cluster, otherwise 0.",
	})
	if awaitingRestoreErr != nil {
		gauge.Set(1)
	}
	legacyregistry.RawMustRegister(gauge)
}
