package stream

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func watchPods(t *testing.T, code int, body string) ([]watch.Event, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/v1/pods?resourceVersion=7&watch=true", r.RequestURI)
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.WriteHeader(code)
		_, err := io.WriteString(w, body)
		assert.NoError(t, err)
	}))
	defer server.Close()
	get := corev1client.NewForConfigOrDie(&rest.Config{Host: server.URL}).RESTClient().Get().Resource("pods")
	watched, err := Watch(t.Context(), get, metav1.ListOptions{ResourceVersion: "7"})
	if err != nil {
		return nil, err
	}
	var events []watch.Event
	for event := range watched.ResultChan() {
		events = append(events, event)
	}
	return events, nil
}

func TestAWatchIsReadToItsEnd(t *testing.T) {
	const added = `{"type":"ADDED","object":{"metadata":{"name":"a"}}}` + "\n"
	for name, c := range map[string]struct {
		rest string
		want []watch.EventType
	}{
		"events keep their order":                {`{"type":"DELETED","object":{}}`, []watch.EventType{watch.Deleted}},
		"a truncated event is dropped":           {`{"type":"DELETED","obj`, []watch.EventType{}},
		"an error event is passed on":            {`{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":410}}`, []watch.EventType{watch.Error}},
		"an event without an object is an error": {`{"type":"ADDED","object":null}`, []watch.EventType{watch.Error}},
	} {
		t.Run(name, func(t *testing.T) {
			events, err := watchPods(t, http.StatusOK, added+c.rest)
			require.NoError(t, err)
			require.NotEmpty(t, events)
			assert.Equal(t, watch.Event{Type: watch.Added, Object: &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "a"}}}}, events[0])
			types := []watch.EventType{}
			for _, event := range events[1:] {
				types = append(types, event.Type)
			}
			assert.Equal(t, c.want, types)
		})
	}
}

func TestAnAPIErrorKeepsItsReason(t *testing.T) {
	_, err := watchPods(t, http.StatusForbidden, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403}`)
	assert.True(t, apierrors.IsForbidden(err), err)
}
