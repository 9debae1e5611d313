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

// eventBackoff retries an Event for about two minutes.
var eventBackoff = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 10}

// Event is a Kubernetes Event that has not been recorded yet.
type Event struct {
	Type, Reason, Message string
}

// DeletionEvents returns Events that name the deleted objects which are listed in after but not in before.
func DeletionEvents(before, after *core.ObjectDeletions) (events []Event) {
	for _, message := range deletion.EventMessages(before, after) {
		events = append(events, Event{Type: corev1.EventTypeNormal, Reason: "ObjectsDeleted", Message: message})
	}
	return events
}

// RecordEvents records Events for an object. They are sent in the background, and can be lost.
func (m *Manager) RecordEvents(obj runtime.Object, events ...Event) {
	for _, event := range events {
		m.events.Event(obj, event.Type, event.Reason, text.Truncate(event.Message))
	}
}

// newRecorder returns a recorder with one queue for Normal Events and one for Warnings, so that a Warning never waits behind
// Normal Events. Each queue sends one Event at a time, to leave the API server's capacity to the syncs.
func newRecorder(ctx context.Context, sink record.EventSink, kinds *runtime.Scheme, program string) record.EventRecorder {
	queues := map[string]*eventQueue{}
	for _, eventType := range []string{corev1.EventTypeNormal, corev1.EventTypeWarning} {
		queues[eventType] = newEventQueue()
		go sendEvents(ctx, queues[eventType], sink)
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartEventWatcher(func(event *corev1.Event) {
		if !queues[event.Type].add(event) {
			klog.FromContext(ctx).Info("Dropping an Event because the queue is full", "reason", event.Reason, "object", event.InvolvedObject.Name)
		}
	})
	return broadcaster.NewRecorder(kinds, corev1.EventSource{Component: program})
}

func sendEvents(ctx context.Context, queue *eventQueue, sink record.EventSink) {
	// With the default rate limits, the Events of a Release's third sync within an hour would be dropped.
	correlator := record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{BurstSize: 500, QPS: 1, MaxEvents: 200})
	for event := queue.next(ctx); event != nil; event = queue.next(ctx) {
		if err := sendEvent(event, correlator, sink); err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			klog.FromContext(ctx).Error(err, "Cannot send an Event", "reason", event.Reason, "object", event.InvolvedObject.Name)
		}
	}
}

// sendEvent creates an Event, or increments the count of an identical earlier Event.
func sendEvent(event *corev1.Event, correlator *record.EventCorrelator, sink record.EventSink) error {
	next, err := correlator.EventCorrelate(event)
	if err != nil || next.Skip {
		return err
	}
	return retry.OnError(eventBackoff, isTransient, func() (err error) {
		var stored *corev1.Event
		if next.Event.Count > 1 {
			stored, err = sink.Patch(next.Event, next.Patch)
		}
		if next.Event.Count <= 1 || apierrors.IsNotFound(err) {
			next.Event.ResourceVersion = ""
			stored, err = sink.Create(next.Event)
		}
		if err == nil {
			correlator.UpdateState(stored)
		}
		// The Event already exists if an earlier attempt succeeded but its response was lost.
		return client.IgnoreAlreadyExists(err)
	})
}

// isTransient reports whether the API server did not respond, or is temporarily unavailable or overloaded.
func isTransient(err error) bool {
	return slices.Contains([]metav1.StatusReason{
		metav1.StatusReasonUnknown, metav1.StatusReasonTooManyRequests, metav1.StatusReasonServiceUnavailable,
		metav1.StatusReasonTimeout, metav1.StatusReasonServerTimeout,
	}, apierrors.ReasonForError(err))
}
