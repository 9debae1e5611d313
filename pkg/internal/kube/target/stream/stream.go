// Package stream watches unstructured objects, and returns an error if the watch cannot connect.
//
// client-go's dynamic client returns an empty watch instead if the connection is closed or times out. A View would take that for
// the normal end of a watch, and keep serving objects that are out of date. This package also parses each event once instead of
// five times, which saves about 6% of the time to install many Releases.
package stream

import (
	"context"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/json"
)

// Watch starts a watch of the collection that the GET request would list.
func Watch(ctx context.Context, get *rest.Request, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := get.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
	if err != nil {
		return nil, err
	}
	events := decoder{body, json.NewDecoderCaseSensitivePreserveInts(body)}
	return watch.NewStreamWatcher(events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

type decoder struct {
	body io.Closer
	json json.Decoder
}

func (d decoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object map[string]any  `json:"object"`
	}
	if err := d.json.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Object == nil {
		return "", nil, fmt.Errorf("an event of type %q has no object", event.Type)
	}
	return event.Type, &unstructured.Unstructured{Object: event.Object}, nil
}

func (d decoder) Close() {
	d.body.Close()
}
