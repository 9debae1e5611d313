package framework

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/scheme"
)

// blockingSink passes each Event to the test, and blocks the sender until the test receives it.
type blockingSink struct {
	record.EventSink
	byType map[string]chan *corev1.Event
}

func (s blockingSink) Create(event *corev1.Event) (*corev1.Event, error) {
	s.byType[event.Type] <- event
	return event, nil
}

func TestASlowServerLosesNoEventsAndWarningsAreSentFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 5000
		sink := blockingSink{byType: map[string]chan *corev1.Event{corev1.EventTypeNormal: make(chan *corev1.Event), corev1.EventTypeWarning: make(chan *corev1.Event)}}
		manager := &Manager{events: newRecorder(t.Context(), sink, scheme.New(), "test")}
		for i := range count {
			manager.RecordEvents(&core.Release{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("app-", i)}}, Event{Type: corev1.EventTypeNormal, Reason: "SyncStarted"})
			synctest.Wait()
		}
		manager.RecordEvents(&core.Release{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, Event{Type: corev1.EventTypeWarning, Reason: "HookFailed"})

		assert.Equal(t, "shop", (<-sink.byType[corev1.EventTypeWarning]).InvolvedObject.Name)
		for i := range count {
			assert.Equal(t, fmt.Sprint("app-", i), (<-sink.byType[corev1.EventTypeNormal]).InvolvedObject.Name)
		}
	})
}

// scriptedSink returns its responses in order, and records the calls.
type scriptedSink struct {
	record.EventSink
	responses []error
	calls     []string
}

func (s *scriptedSink) respond(verb string, event *corev1.Event) (*corev1.Event, error) {
	s.calls = append(s.calls, fmt.Sprint(verb, " ", event.Count))
	return event, s.responses[len(s.calls)-1]
}

func (s *scriptedSink) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.respond("create", event)
}

func (s *scriptedSink) Patch(event *corev1.Event, _ []byte) (*corev1.Event, error) {
	return s.respond("patch", event)
}

func TestSendEventRetriesTransientErrorsAndCountsDuplicates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := corev1.Resource("events")
		sink := &scriptedSink{responses: []error{
			apierrors.NewTooManyRequests("busy", 1), nil,
			nil,
			apierrors.NewNotFound(events, "expired"), errors.New("connection reset"), apierrors.NewNotFound(events, "expired"), apierrors.NewAlreadyExists(events, ""),
			apierrors.NewForbidden(events, "", nil),
		}}
		correlator := record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{})
		send := func() error {
			return sendEvent(&corev1.Event{Reason: "Drifted", Count: 1, LastTimestamp: metav1.NewTime(time.Now())}, correlator, sink)
		}
		require.NoError(t, errors.Join(send(), send(), send()))
		assert.True(t, apierrors.IsForbidden(send()))
		assert.Equal(t, []string{"create 1", "create 1", "patch 2", "patch 3", "create 3", "patch 3", "create 3", "patch 4"}, sink.calls)
	})
}

func TestProgressIsMergedOnlyDuringABacklog(t *testing.T) {
	for backlog, want := range map[int][]string{
		0:            {"HookStarted: a", "HookSucceeded: b", "ObjectsDeleted: c", "SyncSucceeded: d"},
		mergeBacklog: {"HookSucceeded: a; b", "ObjectsDeleted: c", "SyncSucceeded: d"},
	} {
		queue := newEventQueue()
		for range backlog {
			queue.add(&corev1.Event{})
		}
		for i, reason := range []string{"HookStarted", "HookSucceeded", "ObjectsDeleted", "SyncSucceeded"} {
			queue.add(&corev1.Event{InvolvedObject: corev1.ObjectReference{UID: "shop"}, Reason: reason, Message: "abcd"[i : i+1]})
		}
		var sent []string
		for len(queue.events) > 0 {
			if event := queue.next(t.Context()); event.Reason != "" {
				sent = append(sent, event.Reason+": "+event.Message)
			}
		}
		assert.Equal(t, want, sent)
		assert.Empty(t, queue.last)
	}
}
