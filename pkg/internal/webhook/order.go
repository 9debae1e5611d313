package webhook

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
)

// eventOrder keeps an older event from GitHub from undoing a newer one. The newest event is stored in the GitHubWebhook's status,
// because it must be remembered after its ResourceTemplate has been deleted, and all replicas must see it.
//
// Each request records its event before it writes. It then reads the ResourceTemplate, checks that no newer event has been
// recorded, and makes its write conditional on what it has read. So the newest event wins, even if two replicas write at once.
type eventOrder struct {
	webhook  metav1.Object
	position triggerevent.Position
}

// writeInOrder is like write, for a request that has an order.
func (r *receiver) writeInOrder(ctx context.Context, req writeRequest) (pullup.Result, error) {
	if err := r.recordEvent(ctx, req.order); err != nil {
		return req.failedResult(""), fmt.Errorf("recording the event in the webhook's status: %w", err)
	}
	result, err := r.write(ctx, req)
	if result != pullup.ResultCreated {
		return result, err
	}
	// A create cannot be conditional: a newer event may have found nothing to delete just before. Repeat that deletion.
	newer, err := r.newerEvent(ctx, req.order)
	if err != nil || newer == nil || newer.Action != pullup.ActionDelete {
		return result, err
	}
	req.action, req.order = pullup.ActionDelete, &eventOrder{req.order.webhook, triggerevent.Position{LatestEvent: *newer}}
	if result, err = r.write(ctx, req); err != nil {
		return result, err
	}
	return pullup.ResultOutdated, nil
}

// recordEvent stores an event as the newest, unless a newer event is already stored.
func (r *receiver) recordEvent(ctx context.Context, order *eventOrder) error {
	defer r.lock(string(order.webhook.GetUID()))()
	webhooks := r.api.GitHubWebhooks(order.webhook.GetNamespace())
	return retry.RetryOnConflict(conflictBackoff, func() error {
		webhook, err := webhooks.Get(ctx, order.webhook.GetName(), metav1.GetOptions{})
		if err != nil || order.position.Newer(webhook.Status.LatestEvents) != nil {
			return err
		}
		webhook.Status.LatestEvents = order.position.Record(webhook.Status.LatestEvents)
		_, err = webhooks.UpdateStatus(ctx, webhook, metav1.UpdateOptions{})
		return err
	})
}

// newerEvent returns the stored event that happened after the given event, or nil if there is none.
func (r *receiver) newerEvent(ctx context.Context, order *eventOrder) (*pullup.LatestEvent, error) {
	webhook, err := r.api.GitHubWebhooks(order.webhook.GetNamespace()).Get(ctx, order.webhook.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return order.position.Newer(webhook.Status.LatestEvents), nil
}

// isSupersededBy reports whether a newer event, if there is one, makes a write unnecessary. An update does not take the place of
// an older event that creates the ResourceTemplate, because the ResourceTemplate would then never exist.
func isSupersededBy(newer *pullup.LatestEvent, expected pullup.Result) bool {
	return newer != nil && (newer.Action != pullup.ActionUpdate || expected != pullup.ResultCreated)
}
