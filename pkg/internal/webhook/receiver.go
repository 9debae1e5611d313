package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/keymutex"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	pullupclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
)

// receiver reads each object afresh, so a webhook works as soon as it is applied, and a secret ends as soon as it is changed.
type receiver struct {
	*Options
	api     pullupclient.PullupV1beta1Interface
	secrets corev1client.SecretsGetter

	clients, webhooks *rates
	// memory counts the bytes of the bodies in flight.
	memory *semaphore.Weighted
	// writing spares the calls that concern one object from conflicting with each other.
	writing keymutex.KeyMutex

	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
	results   *prometheus.CounterVec
}

func newReceiver(o *Options, api pullupclient.PullupV1beta1Interface, secrets corev1client.SecretsGetter, registry prometheus.Registerer) *receiver {
	metrics := promauto.With(registry)
	return &receiver{
		Options: o, api: api, secrets: secrets,
		clients: newRates(o.clientRate, 2), webhooks: newRates(o.webhookRate, 5),
		memory: semaphore.NewWeighted(bodiesInFlight * o.maxBody), writing: keymutex.NewHashed(256),
		calls: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_webhook_requests_total", Help: "Calls, by endpoint and HTTP status.",
		}, []string{"endpoint", "code"}),
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "convoy_webhook_request_duration_seconds", Help: "The time from a call's headers to its answer.",
		}, []string{"endpoint"}),
		results: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "convoy_webhook_results_total", Help: "What events did to ResourceTemplates.",
		}, []string{"result"}),
	}
}

// reply is the body of every answer. After an error, it names what was written before that.
type reply struct {
	ResourceTemplates []written           `json:"resourceTemplates,omitempty"`
	Errors            triggerevent.Faults `json:"errors,omitempty"`
}

type written struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Result    pullup.Result `json:"result"`
}

// refusal is an error that the caller may read.
type refusal struct {
	code        int
	description string
}

func (r refusal) Error() string { return r.description }

// endpoint handles a call whose body has been read.
type endpoint func(ctx context.Context, header http.Header, body []byte) ([]pullup.Outcome, error)

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	began, name := time.Now(), "other"
	var outcomes []pullup.Outcome
	var err error
	switch request.Method + " " + request.URL.Path {
	case "POST /webhooks/http":
		name = "http"
		outcomes, err = r.handle(w, request, r.handleHTTP)
	case "POST /webhooks/github":
		name = "github"
		outcomes, err = r.handle(w, request, r.handleGitHub)
	default:
		err = refusal{http.StatusNotFound, "Not found"}
	}

	code, faults := describe(err)
	if code == http.StatusInternalServerError {
		klog.ErrorS(err, "A call failed", "endpoint", name)
	} else if err != nil {
		klog.V(2).InfoS("Refused a call", "endpoint", name, "code", code, "reason", err)
	}
	answer := reply{Errors: faults}
	for _, outcome := range outcomes {
		r.results.WithLabelValues(string(outcome.Result)).Inc()
		answer.ResourceTemplates = append(answer.ResourceTemplates, written{outcome.Namespace, outcome.Name, outcome.Result})
	}
	r.calls.WithLabelValues(name, strconv.Itoa(code)).Inc()
	r.durations.WithLabelValues(name).Observe(time.Since(began).Seconds())

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(code)
	// A caller that has gone cannot be told.
	_ = json.NewEncoder(w).Encode(answer)
}

func (r *receiver) handle(w http.ResponseWriter, request *http.Request, handle endpoint) ([]pullup.Outcome, error) {
	body, release, err := r.admit(w, request)
	defer release()
	if err != nil {
		// Else the server would wait for the rest of the body before it answered.
		w.Header().Set("Connection", "close")
		return nil, err
	}
	// A caller that hangs up does not stop the writes halfway.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), workTimeout)
	defer cancel()
	return handle(ctx, request.Header, body)
}

func describe(err error) (int, triggerevent.Faults) {
	if err == nil {
		return http.StatusOK, nil
	}
	if faults, ok := errors.AsType[triggerevent.Faults](err); ok {
		return http.StatusBadRequest, faults
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.code, triggerevent.Faults{{Description: refused.description}}
	}
	return http.StatusInternalServerError, triggerevent.Faults{{Description: "Internal server error"}}
}
