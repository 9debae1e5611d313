package webhook

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

const (
	// keptDeliveries is the number of recent deliveries that stay in the status after the controller manager has handled them.
	keptDeliveries = 10
	// maxDeliveries limits the size of the status while the controller manager is down. Dropping a push does no harm, because
	// the controller manager polls every source when it starts.
	maxDeliveries = 100
)

type statusClient[P any] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (P, error)
	UpdateStatus(ctx context.Context, webhook P, options metav1.UpdateOptions) (P, error)
}

// recordDelivery adds a delivery to a webhook's status, unless the delivery has no push and no outcomes. It logs any error as
// well as returning it.
func recordDelivery[P metav1.Object](ctx context.Context, r *receiver, client statusClient[P], webhook P, statusOf func(P) *pullup.WebhookStatus, delivery pullup.Delivery) error {
	if delivery.Push == nil && len(delivery.Outcomes) == 0 {
		return nil
	}
	delivery.Time = metav1.Now()
	defer r.lock(string(webhook.GetUID()))()
	err := retry.RetryOnConflict(conflictBackoff, func() error {
		latest, err := client.Get(ctx, webhook.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		appendDelivery(statusOf(latest), delivery)
		_, err = client.UpdateStatus(ctx, latest, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		klog.ErrorS(err, "Failed to record a delivery in the webhook's status", "webhook", klog.KObj(webhook))
	}
	return err
}

func appendDelivery(status *pullup.WebhookStatus, delivery pullup.Delivery) {
	delivery.Number = status.LastHandledDelivery + 1
	for _, earlier := range status.Deliveries {
		delivery.Number = max(delivery.Number, earlier.Number+1)
	}
	status.Deliveries = slices.DeleteFunc(append(status.Deliveries, delivery), func(earlier pullup.Delivery) bool {
		age := delivery.Number - earlier.Number
		return age >= maxDeliveries || age >= keptDeliveries && earlier.Number <= status.LastHandledDelivery
	})
}
