// Package trigger makes the objects of each ResourceTemplate, and acts on what the receiver notes in a webhook's status.
//
// It holds no finalizer. A deleted ResourceTemplate goes at once, so that a later event can always be stored under its name,
// and the garbage collector deletes its objects. A successor waits for those.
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

// conflictPause gives a watch the time to bring the version that a write has missed.
const conflictPause = 50 * time.Millisecond

type reconciler struct {
	*framework.Manager
	client    client.Client
	watches   *target.Watches[seen]
	followers *followers
}

// Add adds the controllers of the group pullup.dev to a manager. Objects are watched only while a ResourceTemplate needs them.
func Add(manager *framework.Manager) error {
	queue := &framework.Queue{}
	r := &reconciler{Manager: manager, client: manager.GetClient(), followers: newFollowers(queue.Add)}
	r.watches = target.NewWatches(lens, r.followers.notify)
	// Most failures here last until someone grants a right or mends a patch.
	options := manager.ControllerOptions()
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 15*time.Second)
	err := builder.ControllerManagedBy(manager).
		For(&pullup.ResourceTemplate{}).
		Watches(&pullup.Trigger{}, handler.EnqueueRequestsFromMapFunc(r.templatesOf)).
		WatchesRawSource(queue).
		WithOptions(options).
		Complete(r)
	return errors.Join(err,
		addDeliveries(manager, func(webhook *pullup.HTTPWebhook) *pullup.WebhookStatus { return &webhook.Status }),
		addDeliveries(manager, func(webhook *pullup.GitHubWebhook) *pullup.WebhookStatus { return &webhook.Status }))
}

func (r *reconciler) templatesOf(ctx context.Context, trigger client.Object) (requests []reconcile.Request) {
	var templates pullup.ResourceTemplateList
	// The cache fails only before it has started, and then each template gets a pass anyway.
	_ = r.client.List(ctx, &templates, client.InNamespace(trigger.GetNamespace()), client.UnsafeDisableDeepCopy)
	for _, template := range templates.Items {
		if triggerevent.TriggerOf(&template) == trigger.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&template)})
		}
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	r.followers.forget(request.NamespacedName)
	template := &pullup.ResourceTemplate{}
	if err := r.client.Get(ctx, request.NamespacedName, template); err != nil || template.DeletionTimestamp != nil {
		r.watches.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p := &pass{reconciler: r, state: state{template: template}, status: *template.Status.DeepCopy()}
	err := p.run(ctx)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictPause}, nil
	}
	return framework.Finish(p.expiry(), err)
}

// triggerOf returns nil if a template's Trigger is gone, although another may have its name. It goes to the API server
// where the cache disagrees with the template, as the receiver may have read a later version.
func (r *reconciler) triggerOf(ctx context.Context, template *pullup.ResourceTemplate) (*pullup.Trigger, error) {
	key, trigger := client.ObjectKey{Namespace: template.Namespace, Name: triggerevent.TriggerOf(template)}, &pullup.Trigger{}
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
