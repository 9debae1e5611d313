package apiserver

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
)

// exportUsage adds the embedded store's size to /metrics.
func exportUsage(store *etcd.Server) {
	gauge := func(name, help string, value func(etcd.Usage) int64) {
		legacyregistry.RawMustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			return float64(value(store.Usage()))
		}))
	}
	gauge("convoy_store_size_bytes", "The size of the embedded etcd's database.", func(u etcd.Usage) int64 { return u.Size })
	gauge("convoy_store_used_bytes", "That size without the free pages.", func(u etcd.Usage) int64 { return u.Used })
	gauge("convoy_store_quota_bytes", "The size past which it takes no writes.", func(u etcd.Usage) int64 { return u.Quota })
	gauge("convoy_store_full", "1 while it takes no writes for lack of room, else 0.", func(u etcd.Usage) int64 {
		if u.Full {
			return 1
		}
		return 0
	})
}

// exportRefusal says on /metrics whether the server refuses to serve its store.
func exportRefusal(refusal error) {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "convoy_store_awaiting_restore", Help: "1 while the server serves no objects because its store is not the recorded one, else 0.",
	})
	if refusal != nil {
		gauge.Set(1)
	}
	legacyregistry.RawMustRegister(gauge)
}
