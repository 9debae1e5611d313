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
	keptDeliveries = 10
	// maxDeliveries keeps a status small while the controller manager is down. It polls every source when it is back.
	maxDeliveries = 100
)

type statusClient[P any] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (P, error)
	UpdateStatus(ctx context.Context, webhook P, options metav1.UpdateOptions) (P, error)
}

// note adds a delivery to a webhook's status, unless there is nothing to tell. It logs its error too.
func note[P metav1.Object](ctx context.Context, r *receiver, client statusClient[P], webhook P, statusOf func(P) *pullup.WebhookStatus, delivery pullup.Delivery) error {
	if delivery.Push == nil && len(delivery.Outcomes) == 0 {
		return nil
	}
	delivery.Time = metav1.Now()
	defer r.lock(string(webhook.GetUID()))()
	err := retry.RetryOnConflict(contention, func() error {
		latest, err := client.Get(ctx, webhook.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		appendDelivery(statusOf(latest), delivery)
		_, err = client.UpdateStatus(ctx, latest, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		klog.ErrorS(err, "Cannot note a delivery", "webhook", klog.KObj(webhook))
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
