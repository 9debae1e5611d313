package trigger

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// addDeliveryController adds the controller that handles the deliveries in the status of one kind of webhook. It records their
// Events and requests polls of GitRepositories, because convoy-webhook has no permission to do either.
func addDeliveryController[T any, P interface {
	*T
	client.Object
}](manager *framework.Manager, statusOf func(P) *pullup.WebhookStatus) error {
	handle := func(ctx context.Context, key types.NamespacedName) error {
		webhook := P(new(T))
		if err := manager.GetClient().Get(ctx, key, webhook); err != nil {
			return err
		}
		status := statusOf(webhook)
		unhandled := slices.DeleteFunc(slices.Clone(status.Deliveries), func(delivery pullup.Delivery) bool { return delivery.Number <= status.LastHandledDelivery })
		if len(unhandled) == 0 {
			return nil
		}
		if err := requestPolls(ctx, manager.GetClient(), webhook, unhandled); err != nil {
			return err
		}
		status.LastHandledDelivery = unhandled[len(unhandled)-1].Number
		if err := manager.GetClient().Status().Update(ctx, webhook); err != nil {
			return err
		}
		for _, delivery := range unhandled {
			recordDeliveryEvents(manager, webhook, delivery)
		}
		return nil
	}
	return builder.ControllerManagedBy(manager).For(P(new(T))).WithOptions(manager.ControllerOptions()).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return framework.ToResult(time.Time{}, client.IgnoreNotFound(handle(ctx, request.NamespacedName)))
		}))
}

// requestPolls requests a poll of each GitRepository that was pushed to. It is idempotent: the same deliveries produce the same
// annotation value, so a retry does not cause a second poll.
func requestPolls(ctx context.Context, api client.Client, webhook client.Object, deliveries []pullup.Delivery) error {
	var repositories source.GitRepositoryList
	if err := api.List(ctx, &repositories, client.InNamespace(webhook.GetNamespace())); err != nil {
		return err
	}
	for _, repository := range repositories.Items {
		for _, delivery := range slices.Backward(deliveries) {
			if delivery.Push == nil || !triggerevent.PushMatchesURL(delivery.Push, repository.Spec.URL) {
				continue
			}
			requestedAt := fmt.Sprintf("%s, delivery %d of %s", delivery.Time.UTC().Format(time.RFC3339), delivery.Number, webhook.GetName())
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, core.AnnotationReconcileRequestedAt, requestedAt)
			if err := api.Patch(ctx, &repository, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
				return err
			}
			break
		}
	}
	return nil
}

func recordDeliveryEvents(manager *framework.Manager, webhook client.Object, delivery pullup.Delivery) {
	for _, outcome := range delivery.Outcomes {
		triggerEvent := normalEvent(string(outcome.Result), "%s", text.WithDetail(fmt.Sprintf("ResourceTemplate %s: %s", outcome.Name, outcome.Result), outcome.Error))
		webhookEvent := normalEvent("Triggered", "Trigger %s/%s: %s", outcome.Namespace, outcome.Trigger, triggerEvent.Message)
		if outcome.Error != "" {
			triggerEvent.Type, webhookEvent.Type, webhookEvent.Reason = corev1.EventTypeWarning, corev1.EventTypeWarning, "TriggerFailed"
		}
		manager.RecordEvents(webhook, webhookEvent)
		manager.RecordEvents(&corev1.ObjectReference{
			APIVersion: pullup.SchemeGroupVersion.String(), Kind: "Trigger", Namespace: outcome.Namespace, Name: outcome.Trigger, UID: outcome.TriggerUID,
		}, triggerEvent)
	}
}
