package target

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// slowRequest is how long a request goes unanswered before the cluster is tried.
	slowRequest = 2 * time.Second
	// maxRefusal is the most bytes that are read of an answer that is an error.
	maxRefusal = 1 << 20
)

var (
	errAborted  = errors.New("the cluster has become unreachable")
	errRedirect = errors.New("the server redirects, and credentials are sent nowhere else")
)

// roundTripper sends a session's requests.
type roundTripper struct {
	*session
	// suspect is called when a request gives reason to try the cluster.
	suspect func()
}

// RoundTrip sends a request, which ends at once if the cluster turns out to be unreachable.
func (s roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	detach := context.AfterFunc(s.aborted, func() { cancel(errAborted) })
	done := func() {
		detach()
		cancel(nil)
	}
	slow := time.AfterFunc(slowRequest, s.suspect)
	response, err := s.transport.RoundTrip(request.WithContext(ctx))
	slow.Stop()
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		response.Body = closingBody{response.Body, done}
		return response, nil
	}
	defer done()
	if err == nil {
		response, err = s.screen(response)
	}
	if err != nil || response.StatusCode == http.StatusUnauthorized {
		s.suspect()
	}
	return response, err
}

// screen lets through only the API server's own refusals, without the token. A load balancer's 404 would mean that
// an object is gone, and its error page may be one that the Cluster's owner could not otherwise read.
func (s roundTripper) screen(response *http.Response) (*http.Response, error) {
	defer response.Body.Close()
	if response.StatusCode < http.StatusBadRequest {
		return nil, errRedirect
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	if err != nil {
		return nil, err
	}
	if !isFromKubernetes(response.Header, body) {
		return nil, fmt.Errorf("HTTP status %d, from something that is not the API server", response.StatusCode)
	}
	if token := []byte(s.settings.token); len(token) > 0 {
		// Protobuf needs the length kept.
		body = bytes.ReplaceAll(body, token, bytes.Repeat([]byte("*"), len(token)))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// isFromKubernetes goes by a header too, since an API server refuses a path that it does not serve in plain text.
func isFromKubernetes(header http.Header, body []byte) bool {
	var status metav1.Status
	return header.Get("Audit-Id") != "" || header.Get("Content-Type") == runtime.ContentTypeProtobuf ||
		json.Unmarshal(body, &status) == nil && status.Kind == "Status"
}

type closingBody struct {
	io.ReadCloser
	closed func()
}

func (b closingBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
