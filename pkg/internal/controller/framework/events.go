package framework

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// waitingEvents is how many Events of one type may wait to be sent. client-go keeps a thousand, which a few hundred syncs at once outrun.
const waitingEvents = 20_000

// eventRetries last for about two minutes.
var eventRetries = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 10}

// Event is something that happened to an object.
type Event struct {
	Type, Reason, Message string
}

// DeletionEvents returns the Events that name the objects which a record of deletions has gained.
func DeletionEvents(before, after *core.ObjectDeletions) (events []Event) {
	for _, message := range deletion.EventMessages(before, after) {
		events = append(events, Event{Type: corev1.EventTypeNormal, Reason: "ObjectsDeleted", Message: message})
	}
	return events
}

// Announce records Events. They are sent in the background, and may be lost.
func (m *Manager) Announce(subject runtime.Object, events ...Event) {
	for _, event := range events {
		m.events.Event(subject, event.Type, event.Reason, text.Clip(event.Message))
	}
}

// newRecorder sends the Events of each type one at a time, so that they take little from the syncs, and no Warning waits behind the rest.
func newRecorder(ctx context.Context, sink record.EventSink, kinds *runtime.Scheme, program string) record.EventRecorder {
	queues := map[string]chan *corev1.Event{}
	for _, eventType := range []string{corev1.EventTypeNormal, corev1.EventTypeWarning} {
		queues[eventType] = make(chan *corev1.Event, waitingEvents)
		go sendEvents(ctx, queues[eventType], sink)
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartEventWatcher(func(event *corev1.Event) {
		select {
		case queues[event.Type] <- event:
		default:
			klog.FromContext(ctx).Info("Dropping an Event, as too many are waiting", "reason", event.Reason, "object", event.InvolvedObject.Name)
		}
	})
	return broadcaster.NewRecorder(kinds, corev1.EventSource{Component: program})
}

func sendEvents(ctx context.Context, queue <-chan *corev1.Event, sink record.EventSink) {
	// The default limits would drop the Events of a Release's third sync in an hour.
	repeats := record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{BurstSize: 500, QPS: 1, MaxEvents: 200})
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-queue:
			if err := sendEvent(event, repeats, sink); err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
				klog.FromContext(ctx).Error(err, "Cannot send an Event", "reason", event.Reason, "object", event.InvolvedObject.Name)
			}
		}
	}
}

// sendEvent creates an Event, or counts it on an earlier one that says the same.
func sendEvent(event *corev1.Event, repeats *record.EventCorrelator, sink record.EventSink) error {
	next, err := repeats.EventCorrelate(event)
	if err != nil || next.Skip {
		return err
	}
	return retry.OnError(eventRetries, mayPass, func() (err error) {
		var stored *corev1.Event
		if next.Event.Count > 1 {
			stored, err = sink.Patch(next.Event, next.Patch)
		}
		if next.Event.Count <= 1 || apierrors.IsNotFound(err) {
			next.Event.ResourceVersion = ""
			stored, err = sink.Create(next.Event)
		}
		if err == nil {
			repeats.UpdateState(stored)
		}
		// It exists if the answer to an earlier try was lost.
		return client.IgnoreAlreadyExists(err)
	})
}

// mayPass is true if the server has not answered, or is too busy.
func mayPass(err error) bool {
	return slices.Contains([]metav1.StatusReason{
		metav1.StatusReasonUnknown, metav1.StatusReasonTooManyRequests, metav1.StatusReasonServiceUnavailable,
		metav1.StatusReasonTimeout, metav1.StatusReasonServerTimeout,
	}, apierrors.ReasonForError(err))
}
