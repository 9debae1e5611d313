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
	// slowRequest is how long a request may wait for a response before the cluster is probed.
	slowRequest = 2 * time.Second
	// maxErrorBody is the maximum number of bytes that are read from an error response.
	maxErrorBody = 1 << 20
)

var (
	errAborted  = errors.New("the cluster has become unreachable")
	errRedirect = errors.New("the server responded with a redirect, which convoy does not follow; set the server to the API server's own URL")
)

// roundTripper sends a session's requests.
type roundTripper struct {
	*session
	// requestProbe is called when a request fails or is slow, which suggests that the cluster may be unreachable.
	requestProbe func()
}

// RoundTrip sends a request. The request is cancelled as soon as a probe finds the cluster unreachable.
func (s roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	detach := context.AfterFunc(s.aborted, func() { cancel(errAborted) })
	done := func() {
		detach()
		cancel(nil)
	}
	request = request.Clone(ctx)
	token := *s.token.Load()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	slow := time.AfterFunc(slowRequest, s.requestProbe)
	response, err := s.transport.RoundTrip(request)
	slow.Stop()
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		response.Body = closingBody{response.Body, done}
		return response, nil
	}
	defer done()
	if err == nil {
		response, err = filterErrorResponse(response, []byte(token))
	}
	if err != nil || response.StatusCode == http.StatusUnauthorized {
		s.requestProbe()
	}
	return response, err
}

// filterErrorResponse passes on an error response only if it comes from the API server, and redacts the token in it. A 404 from a
// load balancer would otherwise be read as "the object does not exist". The error page of another server could also contain
// something that the Cluster's owner is not allowed to read.
func filterErrorResponse(response *http.Response, token []byte) (*http.Response, error) {
	defer response.Body.Close()
	if response.StatusCode < http.StatusBadRequest {
		return nil, errRedirect
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	if err != nil {
		return nil, err
	}
	if !isFromKubernetes(response.Header, body) {
		return nil, fmt.Errorf("HTTP status %d, from something that is not the API server", response.StatusCode)
	}
	if len(token) > 0 {
		// The replacement has the same length, so that a protobuf body stays valid.
		body = bytes.ReplaceAll(body, token, bytes.Repeat([]byte("*"), len(token)))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// isFromKubernetes reports whether an error response comes from a Kubernetes API server. It checks the Audit-Id header as well as
// the body, because an API server responds in plain text for a path that it does not serve.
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
