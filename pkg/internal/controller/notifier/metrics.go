package notifier

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// These are the values of the label outcome.
const (
	resultDelivered = "Delivered"
	resultFailed    = "Failed"
	resultDropped   = "Dropped"
)

// The label notifier_namespace is empty for a GlobalNotifier.
var (
	notifierLabels = []string{"notifier_namespace", "notifier_name"}

	notificationsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "convoy_notifications_total", Help: "Number of notifications that were delivered, failed an attempt or were dropped.",
	}, []string{"notifier_namespace", "notifier_name", "outcome"})
	backlogGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "convoy_notifier_backlog", Help: "Number of notifications that are waiting to be delivered.",
	}, notifierLabels)
	readyGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "convoy_notifier_ready", Help: "1 if the Ready condition of a Notifier is True, and otherwise 0.",
	}, notifierLabels)
)

func countNotifications(notifier notification.Notifier, outcome string, count int) {
	notificationsTotal.WithLabelValues(notifier.Namespace, notifier.Name, outcome).Add(float64(count))
}

func setGauges(notifier party, backlog int, isReady bool) {
	// PromQL's increase() sees no increase in a series that starts at 1.
	for _, outcome := range []string{resultDelivered, resultFailed, resultDropped} {
		notificationsTotal.WithLabelValues(notifier.Namespace, notifier.Name, outcome)
	}
	backlogGauge.WithLabelValues(notifier.Namespace, notifier.Name).Set(float64(backlog))
	var ready float64
	if isReady {
		ready = 1
	}
	readyGauge.WithLabelValues(notifier.Namespace, notifier.Name).Set(ready)
}

func forgetMetrics(notifier party) {
	labels := prometheus.Labels{"notifier_namespace": notifier.Namespace, "notifier_name": notifier.Name}
	notificationsTotal.DeletePartialMatch(labels)
	backlogGauge.Delete(labels)
	readyGauge.Delete(labels)
}
