package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/util/wait"
)

// eventStream writes server-sent events.
type eventStream struct {
	lock sync.Mutex
	w    http.ResponseWriter
}

func newEventStream(w http.ResponseWriter) *eventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	return &eventStream{w: w}
}

// send sends the data as JSON, which has no line breaks that could end the event.
func (s *eventStream) send(name string, data any) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	fmt.Fprintf(s.w, "retry: 1000\nevent: %s\ndata: ", name)
	encoder := json.NewEncoder(s.w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return err
	}
	fmt.Fprintln(s.w)
	return http.NewResponseController(s.w).Flush()
}

// keepAlive sends heartbeats until stop is called. Without them, a command that was stopped with Ctrl-Z, or a hanging SSH tunnel,
// would look like a cluster in which nothing changes.
func (s *eventStream) keepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		// A failed write also ends the request's context.
		wait.UntilWithContext(ctx, func(context.Context) { _ = s.send("heartbeat", nil) }, heartbeatInterval)
	})
	return func() {
		cancel()
		running.Wait()
	}
}
