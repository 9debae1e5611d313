// Package stream reads a watch whose objects are all of one known type.
//
// client-go finds out each event's type first, and so parses it five times. That was a quarter of the controllers' CPU time.
package stream

import (
	"context"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/json"
)

// Watch watches what a GET would list. It decodes each object as a T, and passes on what asObject makes of that.
// A server's error that is no T becomes an Error event all the same.
func Watch[T any](ctx context.Context, get *rest.Request, options metav1.ListOptions, asObject func(*T) runtime.Object) (watch.Interface, error) {
	options.Watch = true
	body, err := get.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
	if err != nil {
		return nil, err
	}
	events := decoder[T]{body, json.NewDecoderCaseSensitivePreserveInts(body), asObject}
	return watch.NewStreamWatcher(events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

type decoder[T any] struct {
	body     io.Closer
	json     json.Decoder
	asObject func(*T) runtime.Object
}

func (d decoder[T]) Decode() (watch.EventType, runtime.Object, error) {
	event := struct {
		Type   watch.EventType `json:"type"`
		Object *T              `json:"object"`
	}{Object: new(T)}
	if err := d.json.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Object == nil {
		return "", nil, fmt.Errorf("an event of type %q has no object", event.Type)
	}
	return event.Type, d.asObject(event.Object), nil
}

func (d decoder[T]) Close() {
	d.body.Close()
}
