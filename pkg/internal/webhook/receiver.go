package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/keymutex"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	pullupclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// receiver is the HTTP handler for the webhook endpoints. It reads each webhook and each Secret from the API server, so a new
// webhook works immediately, and an old secret stops working as soon as it is changed.
type receiver struct {
	*Options
	api     pullupclient.PullupV1beta1Interface
	secrets corev1client.SecretsGetter
	// sources is nil if the receiver accepts no calls for sources.
	sources *sourceWebhooks

	clientLimiter, webhookLimiter *keyedRateLimiter
	httpBodies, gitHubBodies      bodyLimit
	// sourceBodies has the same limits as gitHubBodies, but its own memory.
	sourceBodies bodyLimit
	// writeLocks serializes writes to the same object, so that concurrent requests do not cause conflicts.
	writeLocks keymutex.KeyMutex

	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	results   *prometheus.CounterVec
}

func newReceiver(o *Options, api pullupclient.PullupV1beta1Interface, secrets corev1client.SecretsGetter, registry prometheus.Registerer) *receiver {
	metrics := promauto.With(registry)
	httpBodies, gitHubBodies := o.bodyLimits()
	_, sourceBodies := o.bodyLimits()
	return &receiver{
		Options: o, api: api, secrets: secrets,
		clientLimiter: newKeyedRateLimiter(o.clientRate, 2), webhookLimiter: newKeyedRateLimiter(o.webhookRate, 5),
		httpBodies: httpBodies, gitHubBodies: gitHubBodies, sourceBodies: sourceBodies, writeLocks: keymutex.NewHashed(256),
		requests: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_webhook_requests_total", Help: "Number of webhook requests, by endpoint and HTTP status code.",
		}, []string{"endpoint", "code"}),
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "convoy_webhook_request_duration_seconds", Help: "Time from receiving the headers of a webhook request to sending the response.",
		}, []string{"endpoint"}),
		results: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_webhook_results_total", Help: "Number of operations on ResourceTemplates that webhook events caused, by result.",
		}, []string{"result"}),
	}
}

// response is the body of every response. If the request failed, it also lists the ResourceTemplates that were handled up to the
// failure.
type response struct {
	ResourceTemplates []templateResult         `json:"resourceTemplates,omitempty"`
	Errors            triggerevent.InputErrors `json:"errors,omitempty"`
}

type templateResult struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Result    pullup.Result `json:"result"`
}

// httpError is an error with an HTTP status code and a description that is safe to return to the client.
type httpError struct {
	code        int
	description string
}

func (e httpError) Error() string { return e.description }

// endpoint handles a request whose body has been read.
type endpoint func(ctx context.Context, header http.Header, body []byte) ([]pullup.Outcome, error)

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	start, name := time.Now(), "other"
	var outcomes []pullup.Outcome
	var err error
	switch route := request.Method + " " + request.URL.Path; {
	case r.sources != nil && strings.HasPrefix(route, "POST "+identity.SourceWebhooksPath):
		name = "source"
		err = r.handleSource(w, request)
	case r.triggers && route == "POST /webhooks/http":
		name = "http"
		outcomes, err = r.handle(w, request, r.httpBodies, r.handleHTTP)
	case r.triggers && route == "POST /webhooks/github":
		name = "github"
		outcomes, err = r.handle(w, request, r.gitHubBodies, r.handleGitHub)
	default:
		err = httpError{http.StatusNotFound, "Not found"}
	}

	code, errs := statusAndErrors(err)
	if code == http.StatusInternalServerError {
		klog.ErrorS(err, "Failed to handle a webhook request", "endpoint", name)
	} else if err != nil {
		klog.V(2).InfoS("Rejected a webhook request", "endpoint", name, "code", code, "reason", err)
	}
	resp := response{Errors: errs}
	for _, outcome := range outcomes {
		r.results.WithLabelValues(string(outcome.Result)).Inc()
		resp.ResourceTemplates = append(resp.ResourceTemplates, templateResult{outcome.Namespace, outcome.Name, outcome.Result})
	}
	r.requests.WithLabelValues(name, strconv.Itoa(code)).Inc()
	r.durations.WithLabelValues(name).Observe(time.Since(start).Seconds())

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(code)
	// A write error means that the client has disconnected, so there is nobody to report it to.
	_ = json.NewEncoder(w).Encode(resp)
}

func (r *receiver) handle(w http.ResponseWriter, request *http.Request, limit bodyLimit, handle endpoint) ([]pullup.Outcome, error) {
	body, release, err := r.readBody(w, request, limit)
	defer release()
	if err != nil {
		// Without this header, the server would wait for the rest of the body before it sends the response.
		w.Header().Set("Connection", "close")
		return nil, err
	}
	// Finish the writes even if the client disconnects.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), workTimeout)
	defer cancel()
	return handle(ctx, request.Header, body)
}

// statusAndErrors returns the HTTP status code and the errors for the response. It hides the text of unexpected errors from the
// client.
func statusAndErrors(err error) (int, triggerevent.InputErrors) {
	if err == nil {
		return http.StatusOK, nil
	}
	if errs, ok := errors.AsType[triggerevent.InputErrors](err); ok {
		return http.StatusBadRequest, errs
	}
	if httpErr, ok := errors.AsType[httpError](err); ok {
		return httpErr.code, triggerevent.InputErrors{{Description: httpErr.description}}
	}
	return http.StatusInternalServerError, triggerevent.InputErrors{{Description: "Internal server error"}}
}
