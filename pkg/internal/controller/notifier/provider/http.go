package provider

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const maxResponse = 64 << 10

// receiver makes the requests to one service.
type receiver struct {
	// name is how errors refer to the service.
	name   string
	client *http.Client
	// known lists the responses that mean more than their status code says. The first match is used.
	known []knownError
}

// knownError explains a response. Errors use these explanations and never the body, which may repeat the URL or the token, or
// come from a service that the author of a Notifier may not read.
type knownError struct {
	// status is 0 for any status of a failure, and body is empty for any body.
	status int
	body   string
	kind   Kind
	advice string
}

type response struct {
	status int
	header http.Header
	body   string
}

func newReceiver(name string, client *http.Client, known []knownError) receiver {
	restricted := *client
	restricted.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		// After a 301, 302 or 303, the request would be a GET without the message, and its success would mean nothing. Another
		// origin must not get the credential.
		if next.Method != via[0].Method || !sameOrigin(next.URL, via[0].URL) {
			return http.ErrUseLastResponse
		}
		if client.CheckRedirect != nil {
			if err := client.CheckRedirect(next, via); err != nil {
				return err
			}
		}
		return upstream.CheckRedirect(next, via)
	}
	return receiver{name: name, client: &restricted, known: known}
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && address.Port(a) == address.Port(b)
}

// parseURL parses a URL that may be a credential, so its error does not quote the URL.
func parseURL(what, raw string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(text.WithoutBOM(raw)))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, fmt.Errorf("%s is not a valid URL that begins with https:// or http://", what)
	}
	return parsed, nil
}

// encode returns JSON in which <, > and & take one byte instead of six.
func encode(payload any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	// The payloads consist of strings, numbers and structs, which cannot fail.
	_ = encoder.Encode(payload)
	return bytes.TrimSpace(out.Bytes())
}

// do makes a request. It returns an error unless the status is 2xx.
func (r receiver) do(ctx context.Context, method, target string, header http.Header, body []byte) (response, *Error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return response{}, &Error{Kind: Misconfigured, Message: "the URL of " + r.name + " is not valid"}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "convoy")
	maps.Copy(request.Header, header)
	raw, err := r.client.Do(request)
	if err != nil {
		return response{}, r.networkError(ctx, err)
	}
	defer raw.Body.Close()
	// The status has arrived, so a broken body is no reason to send the message again.
	content, _ := io.ReadAll(io.LimitReader(raw.Body, maxResponse))
	got := response{status: raw.StatusCode, header: raw.Header, body: string(content)}
	if got.status/100 == 2 {
		return got, nil
	}
	return got, r.classify(got, time.Now())
}

// postToAPI posts to a service that never responds with a web page. Such a page comes from a wrong address, or from the
// sign-in of a proxy.
func (r receiver) postToAPI(ctx context.Context, target string, header http.Header, body []byte) (response, *Error) {
	got, failure := r.do(ctx, http.MethodPost, target, header, body)
	if failure == nil && isWebPage(got.body) {
		failure = &Error{Kind: Misconfigured, Message: "the server responded with a web page, and not as " + r.name + " does; check the address"}
	}
	return got, failure
}

// isWebPage looks at the body, because Slack sends its "ok" as text/html.
func isWebPage(body string) bool {
	return strings.HasPrefix(strings.TrimSpace(text.WithoutBOM(body)), "<")
}

func (r receiver) networkError(ctx context.Context, err error) *Error {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return &Error{Kind: Misconfigured, Message: "sending to " + r.name + ": the server does not use TLS; check the URL's scheme and port"}
	}
	return &Error{Kind: Temporary, Message: fmt.Sprintf("sending to %s: %v", r.name, upstream.SanitizeError(ctx, err))}
}

// classify converts the response to a failed request to an Error.
func (r receiver) classify(got response, now time.Time) *Error {
	kind, advice := meaningOf(got.status)
	for _, known := range r.known {
		if (known.status == 0 || known.status == got.status) && strings.Contains(got.body, known.body) {
			kind, advice = known.kind, known.advice
			break
		}
	}
	delay := retryDelay(got, now)
	if delay > 0 && got.status < http.StatusInternalServerError {
		kind, advice = meaningOf(http.StatusTooManyRequests)
	}
	return &Error{Kind: kind, RetryAfter: delay, Message: text.WithDetail(fmt.Sprintf("%s responded with HTTP %d", r.name, got.status), advice)}
}

func meaningOf(status int) (Kind, string) {
	switch status {
	case http.StatusTooManyRequests:
		return Temporary, "it is limiting requests"
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly:
		return Temporary, ""
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return Rejected, "it rejected the message"
	case http.StatusRequestEntityTooLarge:
		return Rejected, "the message is too large"
	case http.StatusUnauthorized, http.StatusForbidden:
		return Misconfigured, "it rejected the credential; check the Secret"
	}
	switch status / 100 {
	case 3:
		return Misconfigured, "it redirects the request; use the final URL"
	case 4:
		return Misconfigured, "check the URL"
	}
	return Temporary, ""
}

// asError avoids a nil pointer inside an error that is not nil.
func asError(failure *Error) error {
	if failure == nil {
		return nil
	}
	return failure
}
