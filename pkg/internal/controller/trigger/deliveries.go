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

// addDeliveries adds the controller that does, for one kind of webhook, what the receiver has no right to.
func addDeliveries[T any, P interface {
	*T
	client.Object
}](manager *framework.Manager, statusOf func(P) *pullup.WebhookStatus) error {
	handle := func(ctx context.Context, key types.NamespacedName) error {
		webhook := P(new(T))
		if err := manager.GetClient().Get(ctx, key, webhook); err != nil {
			return err
		}
		status := statusOf(webhook)
		fresh := slices.DeleteFunc(slices.Clone(status.Deliveries), func(delivery pullup.Delivery) bool { return delivery.Number <= status.LastHandledDelivery })
		if len(fresh) == 0 {
			return nil
		}
		if err := wakeRepositories(ctx, manager.GetClient(), webhook, fresh); err != nil {
			return err
		}
		status.LastHandledDelivery = fresh[len(fresh)-1].Number
		if err := manager.GetClient().Status().Update(ctx, webhook); err != nil {
			return err
		}
		for _, delivery := range fresh {
			announce(manager, webhook, delivery)
		}
		return nil
	}
	return builder.ControllerManagedBy(manager).For(P(new(T))).WithOptions(manager.ControllerOptions()).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return framework.Finish(time.Time{}, client.IgnoreNotFound(handle(ctx, request.NamespacedName)))
		}))
}

// wakeRepositories asks for a poll of each GitRepository that was pushed to. Done twice, it asks once.
func wakeRepositories(ctx context.Context, api client.Client, webhook client.Object, deliveries []pullup.Delivery) error {
	var repositories source.GitRepositoryList
	if err := api.List(ctx, &repositories, client.InNamespace(webhook.GetNamespace())); err != nil {
		return err
	}
	for _, repository := range repositories.Items {
		for _, delivery := range slices.Backward(deliveries) {
			if delivery.Push == nil || !triggerevent.Concerns(delivery.Push, repository.Spec.URL) {
				continue
			}
			stamp := fmt.Sprintf("%s, delivery %d of %s", delivery.Time.UTC().Format(time.RFC3339), delivery.Number, webhook.GetName())
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, core.AnnotationReconcileRequestedAt, stamp)
			if err := api.Patch(ctx, &repository, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
				return err
			}
			break
		}
	}
	return nil
}

func announce(manager *framework.Manager, webhook client.Object, delivery pullup.Delivery) {
	for _, outcome := range delivery.Outcomes {
		ofTrigger := normal(string(outcome.Result), "%s", text.Explain(fmt.Sprintf("ResourceTemplate %s: %s", outcome.Name, outcome.Result), outcome.Error))
		ofWebhook := normal("Triggered", "Trigger %s/%s: %s", outcome.Namespace, outcome.Trigger, ofTrigger.Message)
		if outcome.Error != "" {
			ofTrigger.Type, ofWebhook.Type, ofWebhook.Reason = corev1.EventTypeWarning, corev1.EventTypeWarning, "TriggerFailed"
		}
		manager.Announce(webhook, ofWebhook)
		manager.Announce(&corev1.ObjectReference{
			APIVersion: pullup.SchemeGroupVersion.String(), Kind: "Trigger", Namespace: outcome.Namespace, Name: outcome.Trigger, UID: outcome.TriggerUID,
		}, ofTrigger)
	}
}
