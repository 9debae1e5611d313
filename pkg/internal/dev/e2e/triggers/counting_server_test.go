package triggers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// countingServer is an empty chart repository and OCI registry, which records when it is polled.
type countingServer struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []time.Time
}

func newCountingServer(t *testing.T) *countingServer {
	s := &countingServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.requests = append(s.requests, time.Now())
		fmt.Fprint(w, `{"apiVersion": "v1", "entries": {}}`)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *countingServer) requestsSince(start time.Time) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before, _ := slices.BinarySearchFunc(s.requests, start, time.Time.Compare)
	return len(s.requests) - before
}
