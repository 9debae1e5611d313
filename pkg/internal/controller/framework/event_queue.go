package framework

import (
	"context"
	"sync"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// eventQueueSize is how many Events of one type can wait to be sent. client-go's own queue has room for 1000, which is too little
	// for a few hundred concurrent syncs. That size cannot be configured, so convoy sends the Events of client-go's recorder itself.
	eventQueueSize = 20_000
	// progressRate and progressBurst limit the Events per second that only report progress.
	progressRate, progressBurst = 20, 100
	// mergeBacklog is the number of waiting Events from which the progress of an object is merged into one Event.
	mergeBacklog = 20
)

// progressReasons are the reasons of the Events that a sync without any problem records.
var progressReasons = sets.New("SyncStarted", "WaveApplied", "SyncSucceeded", "HookStarted", "HookSucceeded")

// eventQueue contains the Events that wait to be sent. While many syncs run, it saves requests by merging each object's progress.
type eventQueue struct {
	events   chan *corev1.Event
	progress *rate.Limiter

	mutex sync.Mutex
	// last contains the last waiting Event of each object.
	last map[types.UID]*corev1.Event
}

func newEventQueue() *eventQueue {
	return &eventQueue{
		events: make(chan *corev1.Event, eventQueueSize), progress: rate.NewLimiter(progressRate, progressBurst), last: map[types.UID]*corev1.Event{},
	}
}

// add returns false if the queue is full.
func (q *eventQueue) add(event *corev1.Event) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	object := event.InvolvedObject.UID
	if last := q.last[object]; last != nil && object != "" && len(q.events) >= mergeBacklog && merge(last, event) {
		return true
	}
	select {
	case q.events <- event:
		q.last[object] = event
		return true
	default:
		return false
	}
}

// merge adds a later Event to an earlier one, if both report progress and no text is lost.
func merge(earlier, later *corev1.Event) bool {
	message := earlier.Message + "; " + later.Message
	if !progressReasons.HasAll(earlier.Reason, later.Reason) || len(message) > text.MaxMessage {
		return false
	}
	earlier.Reason, earlier.Message, earlier.LastTimestamp = later.Reason, message, later.LastTimestamp
	return true
}

// next waits for the next Event. It returns nil when the context ends.
func (q *eventQueue) next(ctx context.Context) *corev1.Event {
	var event *corev1.Event
	select {
	case event = <-q.events:
	case <-ctx.Done():
		return nil
	}
	q.mutex.Lock()
	if q.last[event.InvolvedObject.UID] == event {
		delete(q.last, event.InvolvedObject.UID)
	}
	q.mutex.Unlock()
	if progressReasons.Has(event.Reason) && q.progress.Wait(ctx) != nil {
		return nil
	}
	return event
}
