// Package notifier delivers the notifications that package notification has recorded in the outboxes of Releases and Fleets.
//
// It has two controllers. The collector copies the outbox of each object to a NotificationQueue, and never waits for a receiver.
// The sender delivers the entries of all queues for one Notifier, and removes each entry after the receiver has accepted it.
package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// party is the key of both controllers. It has a UID, so that an object is never confused with an earlier one of the same name.
type party = extensions.NotificationParty

// Add adds the controllers to a manager. Notifiers may connect only to the given hosts. The syncer and the
// controller for Fleets need the Collector.
func Add(manager *framework.Manager, hosts *address.Hosts) (*Collector, error) {
	queues := &queues{client: manager.GetClient(), live: manager.GetAPIReader()}
	collector := &Collector{cache: manager.GetCache(), live: manager.GetAPIReader(), queues: queues, shard: manager.Shard}
	return collector, errors.Join(collector.addTo(manager), addSender(manager, queues, hosts))
}

func controllerOptions(workers int) controller.TypedOptions[party] {
	return controller.TypedOptions[party]{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[party](20*time.Millisecond, 3*time.Second),
	}
}

// getObject reads the object that a party names, and reports whether it exists.
func getObject(ctx context.Context, reader client.Reader, key party, into client.Object) (bool, error) {
	err := reader.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, into, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && into.GetUID() == key.UID, err
}

func newNotifierObject(key party) client.Object {
	if key.Kind == notification.KindGlobalNotifier {
		return &extensions.GlobalNotifier{}
	}
	return &extensions.Notifier{}
}

func newSubjectObject(key party) client.Object {
	if key.Kind == notification.KindFleet {
		return &core.Fleet{}
	}
	return &core.Release{}
}

// outboxOf returns status.outbox of a Release or a Fleet.
func outboxOf(subject client.Object) string {
	if obj, isFleet := subject.(*core.Fleet); isFleet {
		return obj.Status.Outbox
	}
	return subject.(*core.Release).Status.Outbox
}

// maxNotifiers is how many Notifiers of one namespace are used. Each takes space in the entries of a queue, and can keep one of
// the sender's workers waiting, so one tenant could otherwise crowd out the GlobalNotifiers and the other tenants.
const maxNotifiers = 64

var errTooManyNotifiers = fmt.Errorf("convoy uses only the %d oldest Notifiers of a namespace; delete the ones that you do not need", maxNotifiers)

// listNotifiers returns the GlobalNotifiers, and the Notifiers of a namespace that are used. The caller must not modify them.
func listNotifiers(ctx context.Context, cache client.Reader, namespace string) (all []notification.Notifier, err error) {
	var local extensions.NotifierList
	var global extensions.GlobalNotifierList
	err = errors.Join(cache.List(ctx, &local, client.InNamespace(namespace), client.UnsafeDisableDeepCopy), cache.List(ctx, &global, client.UnsafeDisableDeepCopy))
	add := func(obj client.Object) {
		notifier, _ := notification.NotifierOf(obj)
		all = append(all, notifier)
	}
	slices.SortFunc(local.Items, func(a, b extensions.Notifier) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range min(len(local.Items), maxNotifiers) {
		add(&local.Items[i])
	}
	for i := range global.Items {
		add(&global.Items[i])
	}
	// The cache lists in any order, and a different order of recipients would cost a write.
	slices.SortFunc(all, func(a, b notification.Notifier) int { return cmp.Compare(a.UID, b.UID) })
	return all, err
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}
