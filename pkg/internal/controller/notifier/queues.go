package notifier

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

const (
	// requestTimeout keeps a worker from waiting forever for an API server that has died without closing the connection.
	requestTimeout = 30 * time.Second
	// maxConflicts is how often one change of a queue is tried. Each recipient of a Release writes to the same queue.
	maxConflicts = 10
)

// queues reads and writes NotificationQueues.
type queues struct {
	client client.Client
	live   client.Reader
}

func contentOf(queue *extensions.NotificationQueue) notification.Queue {
	return notification.Queue{NotificationQueueSpec: &queue.Spec}
}

// readQueue returns a copy of the queue of a subject. If there is none, it returns an empty queue without a resourceVersion.
func readQueue(ctx context.Context, reader client.Reader, subject party) (*extensions.NotificationQueue, error) {
	queue := &extensions.NotificationQueue{}
	err := reader.Get(ctx, client.ObjectKey{Name: string(subject.UID)}, queue)
	if apierrors.IsNotFound(err) {
		return &extensions.NotificationQueue{
			ObjectMeta: metav1.ObjectMeta{Name: string(subject.UID), Labels: map[string]string{core.LabelReleaseNamespace: subject.Namespace}},
			Spec:       extensions.NotificationQueueSpec{Subject: subject},
		}, nil
	}
	return queue, err
}

// update applies a change to the queue of a subject, and creates the queue if necessary. It makes no request if the change does
// nothing to the cached queue. After a conflict, it calls change again with the stored queue.
func (q *queues) update(ctx context.Context, subject party, change func(notification.Queue)) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var reader client.Reader = q.client
	for range maxConflicts {
		var queue *extensions.NotificationQueue
		if queue, err = readQueue(ctx, reader, subject); err != nil {
			return err
		}
		before := queue.Spec.DeepCopy()
		switch change(contentOf(queue)); {
		case equality.Semantic.DeepEqual(before, &queue.Spec):
			return nil
		case queue.ResourceVersion == "":
			err = q.client.Create(ctx, queue)
		default:
			err = q.client.Update(ctx, queue)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
			return err
		}
		reader = q.live
	}
	return err
}

// of returns the cached queues that have something for a recipient. The caller must not modify them.
func (q *queues) of(ctx context.Context, recipient party) ([]extensions.NotificationQueue, error) {
	var list extensions.NotificationQueueList
	err := q.client.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(queue extensions.NotificationQueue) bool {
		return !slices.Contains(contentOf(&queue).Recipients(), recipient)
	}), err
}
