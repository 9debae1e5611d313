// Package providertest has loopback mocks of the services that receive notifications. They enforce each service's limits, and
// share no formatting code with package provider.
package providertest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// Server is a mock of one service. It is safe for concurrent use.
type Server struct {
	// URL is the webhook's URL, or the address of the Git server.
	URL string

	mutex    sync.Mutex
	received []Delivery
	attempts int
	next     []Response
	outage   *Response
}

// Response is an HTTP response.
type Response struct {
	Status int
	Header map[string]string
	Body   string
}

// Delivery is a request that a Server has accepted.
type Delivery struct {
	Header http.Header
	Body   []byte
	// Text is the text of a chat message, the result of a webhook's template, or the description of a commit status.
	Text string
	// Message is set only by a webhook.
	Message notification.Message
	// These are set only for a commit status. State has the name that the service uses.
	Repository, Commit, Context, State string
}

// handler answers a request while the Server is locked. It returns a Delivery if it accepts a notification.
type handler func(s *Server, request *http.Request, body []byte) (Response, *Delivery)

// start serves the handlers, whose keys are patterns of http.ServeMux.
func start(t testing.TB, path string, handlers map[string]handler) *Server {
	s, mux := &Server{}, http.NewServeMux()
	handlers["/"] = func(*Server, *http.Request, []byte) (Response, *Delivery) {
		return Response{Status: http.StatusNotFound}, nil
	}
	for pattern, handle := range handlers {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			body, err := io.ReadAll(request.Body)
			if err != nil {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			response := s.answer(handle, request, body)
			for name, value := range response.Header {
				w.Header().Set(name, value)
			}
			w.WriteHeader(response.Status)
			_, _ = io.WriteString(w, response.Body)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + path
	return s
}

func (s *Server) answer(handle handler, request *http.Request, body []byte) Response {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.attempts++
	if len(s.next) > 0 {
		response := s.next[0]
		s.next = s.next[1:]
		return response
	}
	if s.outage != nil {
		return *s.outage
	}
	response, delivery := handle(s, request, body)
	if delivery != nil {
		delivery.Header, delivery.Body = request.Header.Clone(), body
		s.received = append(s.received, *delivery)
	}
	return response
}

// Received returns the accepted requests, oldest first.
func (s *Server) Received() []Delivery {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.received)
}

// Attempts returns the number of requests, whether or not they were accepted.
func (s *Server) Attempts() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.attempts
}

// FailNext answers each of the next requests with one of the responses.
func (s *Server) FailNext(responses ...Response) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.next = append(s.next, responses...)
}

// FailAll answers every request with the response, until Recover is called.
func (s *Server) FailAll(response Response) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.outage = &response
}

// Recover undoes FailAll and FailNext.
func (s *Server) Recover() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.next, s.outage = nil, nil
}

// jsonError returns an error in the form that the Git servers have in common.
func jsonError(status int, message string) (Response, *Delivery) {
	body, _ := json.Marshal(map[string]string{"message": message})
	return Response{Status: status, Header: map[string]string{"Content-Type": "application/json"}, Body: string(body)}, nil
}
