package notifier

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// repeatedErrorInterval keeps a dead receiver from causing a write for each attempt.
const repeatedErrorInterval = time.Minute

func timestamp(at time.Time) *metav1.Time {
	return new(metav1.NewTime(at).Rfc3339Copy())
}

func (r *round) recordError(message string) {
	message = text.Truncate(message)
	if at := r.status.LastErrorAt; message != r.status.LastError || at == nil || time.Since(at.Time) >= repeatedErrorInterval {
		r.status.LastError, r.status.LastErrorAt = message, timestamp(time.Now())
	}
}

// report writes the status. A dropped notification stays counted in its queue until the status counts it too. So a crash can count
// it twice, but cannot hide it.
func (r *round) report(ctx context.Context, backlog int) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	dropped := map[party]int64{}
	var total int64
	for _, subject := range r.withDropped {
		// The cache may not show yet that the last round has cleared the count.
		queue, err := readQueue(ctx, r.GetAPIReader(), subject)
		if err != nil {
			return err
		}
		if found := contentOf(queue).DroppedFor(r.key); found.Count > 0 {
			dropped[subject], total = found.Count, total+found.Count
			r.recordError(fmt.Sprintf("a notification about %s %s/%s was dropped: %s", subject.Kind, subject.Namespace, subject.Name, found.Reason))
		}
	}
	r.updateStatus(backlog)
	setGauges(r.key, backlog, meta.IsStatusConditionTrue(r.status.Conditions, core.ConditionReady))

	changed := r.object.DeepCopyObject().(client.Object)
	notifier, _ := notification.NotifierOf(changed)
	*notifier.Status = *r.status.DeepCopy()
	notifier.Status.Author, notifier.Status.Dropped = r.notifier.Status.Author, r.notifier.Status.Dropped+total
	if equality.Semantic.DeepEqual(notifier.Status, r.notifier.Status) {
		return nil
	}
	if err := r.GetClient().Status().Update(ctx, changed); err != nil {
		return client.IgnoreNotFound(err)
	}
	countNotifications(r.notifier, resultDropped, int(total))
	for subject, count := range dropped {
		if err := r.queues.update(ctx, subject, func(queue notification.Queue) { queue.ClearDropped(r.key, count) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) updateStatus(backlog int) {
	status := &r.status
	status.ObservedGeneration, status.Backlog = r.notifier.Generation, int32(backlog)
	if status.RetryAt != nil && !time.Now().Before(status.RetryAt.Time) {
		status.RetryAt = nil
	}
	ready := metav1.Condition{Type: core.ConditionReady, ObservedGeneration: r.notifier.Generation, Status: metav1.ConditionFalse}
	switch {
	case r.problem != nil:
		ready.Reason, ready.Message = extensions.ReasonInvalidConfiguration, r.problem.Error()
	case len(r.retries) > 0:
		ready.Reason, ready.Message = extensions.ReasonDeliveryFailed, r.failure
	case status.RetryAt != nil:
		ready.Reason, ready.Message = extensions.ReasonDeliveryFailed, "the receiver has asked for a pause; see status.retryAt"
	default:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, core.ReasonSucceeded, "the configuration is valid, and no delivery is failing"
	}
	ready.Message = text.Truncate(ready.Message)
	meta.SetStatusCondition(&status.Conditions, ready)
}
