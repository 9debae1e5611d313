package notifier

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

const collectorWorkers = 8

// Collector copies the outboxes of Releases and Fleets to their queues, and deletes the queues that are no longer needed.
type Collector struct {
	cache, live client.Reader
	queues      *queues
	shard       shard.Shard
}

func (c *Collector) addTo(manager *framework.Manager) error {
	hasNews := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		old, obj := e.ObjectOld, e.ObjectNew
		return outboxOf(old) != outboxOf(obj) || !maps.Equal(old.GetLabels(), obj.GetLabels()) || obj.GetDeletionTimestamp() != nil || old.GetUID() != obj.GetUID()
	}}
	itself := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []party {
		return []party{notification.SubjectOf(obj)}
	})
	queuesOfNotifier := handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) (subjects []party) {
		notifier, _ := notification.NotifierOf(obj)
		queues, err := c.queues.of(ctx, notifier.Party())
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the cached NotificationQueues")
		}
		for _, queue := range queues {
			subjects = append(subjects, queue.Spec.Subject)
		}
		return subjects
	})
	isRemoved := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() },
	})
	return builder.TypedControllerManagedBy[party](manager).
		Named("notification-collector").
		Watches(&core.Release{}, itself, builder.WithPredicates(hasNews)).
		Watches(&core.Fleet{}, itself, builder.WithPredicates(hasNews)).
		Watches(&extensions.NotificationQueue{}, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, queue client.Object) []party {
			return []party{queue.(*extensions.NotificationQueue).Spec.Subject}
		})).
		Watches(&extensions.Notifier{}, queuesOfNotifier, isRemoved).
		Watches(&extensions.GlobalNotifier{}, queuesOfNotifier, isRemoved).
		WithOptions(controllerOptions(collectorWorkers)).
		Complete(c)
}

// Reconcile updates the queue of one Release or Fleet.
func (c *Collector) Reconcile(ctx context.Context, subject party) (reconcile.Result, error) {
	// The queues are cluster-scoped, so every shard sees all of them.
	if !c.shard.Owns(subject.Namespace) {
		return reconcile.Result{}, nil
	}
	return framework.ToResult(time.Time{}, c.reconcile(ctx, subject))
}

func (c *Collector) reconcile(ctx context.Context, subject party) error {
	obj := newSubjectObject(subject)
	exists, err := getObject(ctx, c.cache, subject, obj)
	if err != nil {
		return err
	}
	queue, err := readQueue(ctx, c.cache, subject)
	hasOutbox := exists && outboxOf(obj) != ""
	if err != nil || queue.ResourceVersion == "" && !hasOutbox {
		return err
	}
	if err := c.forgetDeletedRecipients(ctx, queue); err != nil {
		return err
	}
	content := contentOf(queue)
	isUnused := !hasOutbox && content.OnDeletion == nil && len(content.Recipients()) == 0
	switch {
	case exists && !isUnused:
		return c.take(ctx, obj)
	case !isUnused && content.OnDeletion == nil:
		return nil
	case !exists:
		// After a restore, the cache can have the queue before it has the subject, whose watch event then requeues it. Even an empty
		// queue is still needed then, because it records which items of the outbox have been taken.
		if exists, err := getObject(ctx, c.live, subject, newSubjectObject(subject)); err != nil || exists {
			return err
		}
	}
	if isUnused {
		return client.IgnoreNotFound(c.queues.client.Delete(ctx, queue, client.Preconditions{ResourceVersion: &queue.ResourceVersion}))
	}
	return c.queues.update(ctx, subject, func(queue notification.Queue) { queue.Close(time.Now()) })
}

func (c *Collector) forgetDeletedRecipients(ctx context.Context, queue *extensions.NotificationQueue) error {
	for _, recipient := range contentOf(queue).Recipients() {
		exists, err := getObject(ctx, c.cache, recipient, newNotifierObject(recipient))
		if err == nil && !exists {
			exists, err = getObject(ctx, c.live, recipient, newNotifierObject(recipient))
		}
		if err == nil && !exists {
			err = c.queues.update(ctx, queue.Spec.Subject, func(queue notification.Queue) { queue.Forget(recipient) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Collector) take(ctx context.Context, subject client.Object) error {
	notifiers, err := c.selecting(ctx, subject)
	if err != nil {
		return err
	}
	urlOf := func(of notification.Source) string { return sourceURL(ctx, c.cache, subject.GetNamespace(), of) }
	return c.queues.update(ctx, notification.SubjectOf(subject), func(queue notification.Queue) {
		switch obj := subject.(type) {
		case *core.Release:
			queue.Take(obj, notifiers, urlOf, time.Now())
		case *core.Fleet:
			queue.TakeFleet(obj, notifiers, urlOf, time.Now())
		}
	})
}

// sourceURL returns the URL of a source without its credentials, or "" if the source does not exist.
func sourceURL(ctx context.Context, cache client.Reader, namespace string, of notification.Source) string {
	obj := map[string]client.Object{
		notification.KindGit: &source.GitRepository{}, "HelmRegistry": &source.HelmRegistry{}, "OCIRegistry": &source.OCIRegistry{},
	}[of.Kind]
	if obj == nil || cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: of.Name}, obj, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	access, _ := identity.AccessOf(obj)
	return address.WithoutCredentials(access.URL)
}

// selecting returns the notifiers that select a Release or a Fleet.
func (c *Collector) selecting(ctx context.Context, subject client.Object) ([]notification.Notifier, error) {
	all, err := listNotifiers(ctx, c.cache, subject.GetNamespace())
	if err != nil {
		return nil, err
	}
	key, namespace := client.ObjectKey{Name: subject.GetNamespace()}, metadataOf("Namespace")
	if slices.ContainsFunc(all, func(notifier notification.Notifier) bool { return notifier.Kind == notification.KindGlobalNotifier }) {
		if err = c.cache.Get(ctx, key, namespace); apierrors.IsNotFound(err) {
			// The namespace is either new, or was removed by force while it still contained the subject.
			err = client.IgnoreNotFound(c.live.Get(ctx, key, namespace))
		}
		if err != nil {
			return nil, fmt.Errorf("reading the labels of namespace %q: %w", key.Name, err)
		}
	}
	return slices.DeleteFunc(all, func(notifier notification.Notifier) bool { return !notifier.Selects(subject, namespace.Labels) }), nil
}

// NeedsOutbox reports whether a Release or a Fleet should have an outbox. If that cannot be found out, the object stays as it is.
func (c *Collector) NeedsOutbox(ctx context.Context, subject client.Object) bool {
	notifiers, err := c.selecting(ctx, subject)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot find the Notifiers that select the object")
		return outboxOf(subject) != ""
	}
	return len(notifiers) > 0
}

// Outbox returns the outbox that the syncer's next write of the status should start from.
func (c *Collector) Outbox(ctx context.Context, release *core.Release) string {
	if !c.NeedsOutbox(ctx, release) {
		return ""
	}
	return notification.Maintain(release, c.taken(ctx, release), time.Now())
}

// FleetOutbox returns the outbox for a write that gives a Fleet a new status.
func (c *Collector) FleetOutbox(ctx context.Context, stored *core.Fleet, status core.FleetStatus) string {
	if !c.NeedsOutbox(ctx, stored) {
		return ""
	}
	return notification.RecordFleet(stored, status, c.taken(ctx, stored), time.Now())
}

// taken returns the number of the last item that the subject's queue has taken.
func (c *Collector) taken(ctx context.Context, subject client.Object) int64 {
	// Without the queue, the outbox keeps its items a little longer.
	var queue extensions.NotificationQueue
	_ = c.cache.Get(ctx, client.ObjectKey{Name: string(subject.GetUID())}, &queue, client.UnsafeDisableDeepCopy)
	return queue.Spec.Taken
}

// Flush copies the outbox of a Release or a Fleet that is about to be removed from the store. It does not wait for any receiver.
func (c *Collector) Flush(ctx context.Context, subject client.Object) error {
	if outboxOf(subject) == "" {
		return nil
	}
	err := c.take(ctx, subject)
	if storeerror.IsFull(err) {
		// Deleting objects is a way to free space, so it must not need any.
		log.FromContext(ctx).Error(err, "Cannot store the last notifications of a deleted "+notification.SubjectOf(subject).Kind)
		return nil
	}
	return err
}
