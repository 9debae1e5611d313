// Package trigger contains the controllers for the pullup.dev API group. One controller applies the objects of each
// ResourceTemplate. The others handle the deliveries that convoy-webhook records in the status of each webhook.
//
// ResourceTemplates have no finalizer. A deleted ResourceTemplate is removed immediately, so that a later event can always be
// stored under the same name, and the garbage collector deletes its objects. A new ResourceTemplate with the same name waits
// until those objects no longer exist.
package trigger

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
)

// conflictRequeueDelay is the delay before a retry after a conflict. It gives the watch time to deliver the newer version of the
// object.
const conflictRequeueDelay = 50 * time.Millisecond

type reconciler struct {
	*framework.Manager
	client        client.Client
	watches       *target.Watches[observation]
	subscriptions *subscriptions
}

// Add adds the controllers for the pullup.dev API group to a manager. A kind of object is watched only while a ResourceTemplate
// needs it.
func Add(manager *framework.Manager) error {
	queue := &framework.Queue{}
	r := &reconciler{Manager: manager, client: manager.GetClient(), subscriptions: newSubscriptions(queue.Add)}
	r.watches = target.NewWatches(watchConfig, r.subscriptions.notify)
	// Most failures last until someone grants a permission or fixes a patch, so retries back off to 15 seconds.
	options := manager.ControllerOptions()
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 15*time.Second)
	err := builder.ControllerManagedBy(manager).
		For(&pullup.ResourceTemplate{}).
		Watches(&pullup.Trigger{}, handler.EnqueueRequestsFromMapFunc(r.requestsForTrigger)).
		WatchesRawSource(queue).
		WithOptions(options).
		Complete(r)
	return errors.Join(err,
		addDeliveryController(manager, func(webhook *pullup.HTTPWebhook) *pullup.WebhookStatus { return &webhook.Status }),
		addDeliveryController(manager, func(webhook *pullup.GitHubWebhook) *pullup.WebhookStatus { return &webhook.Status }))
}

func (r *reconciler) requestsForTrigger(ctx context.Context, trigger client.Object) (requests []reconcile.Request) {
	var templates pullup.ResourceTemplateList
	// List fails only before the cache has started, and every ResourceTemplate is reconciled after the start anyway.
	_ = r.client.List(ctx, &templates, client.InNamespace(trigger.GetNamespace()), client.UnsafeDisableDeepCopy)
	for _, template := range templates.Items {
		if triggerevent.TriggerName(&template) == trigger.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&template)})
		}
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	r.subscriptions.unsubscribeAll(request.NamespacedName)
	template := &pullup.ResourceTemplate{}
	if err := r.client.Get(ctx, request.NamespacedName, template); err != nil || template.DeletionTimestamp != nil {
		r.watches.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	rec := &reconciliation{reconciler: r, state: state{template: template}, status: *template.Status.DeepCopy()}
	err := rec.run(ctx)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictRequeueDelay}, nil
	}
	return framework.ToResult(rec.expiry(), err)
}

// getTrigger returns the Trigger of a ResourceTemplate. It returns nil if that Trigger was deleted, even if a new Trigger has the
// same name. If the cached Trigger does not match the ResourceTemplate, getTrigger reads from the API server, because
// convoy-webhook may have seen a newer version than the cache has.
func (r *reconciler) getTrigger(ctx context.Context, template *pullup.ResourceTemplate) (*pullup.Trigger, error) {
	key, trigger := client.ObjectKey{Namespace: template.Namespace, Name: triggerevent.TriggerName(template)}, &pullup.Trigger{}
	isReplaced := func() bool {
		owner := metav1.GetControllerOfNoCopy(template)
		return owner != nil && owner.Kind == "Trigger" && owner.UID != trigger.UID
	}
	if r.client.Get(ctx, key, trigger) == nil && !isReplaced() && equality.Semantic.DeepEqual(trigger.Spec.Patches, template.Spec.Patches) {
		return trigger, nil
	}
	trigger = &pullup.Trigger{}
	if err := r.GetAPIReader().Get(ctx, key, trigger); err != nil || isReplaced() {
		return nil, client.IgnoreNotFound(err)
	}
	return trigger, nil
}
