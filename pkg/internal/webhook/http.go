package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var errInvalidJSON = httpError{http.StatusBadRequest, "Invalid JSON"}

// httpRequest is the body of a POST to /webhooks/http.
type httpRequest struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Action    pullup.Action   `json:"action"`
	Data      json.RawMessage `json:"data"`
}

func parseHTTPRequest(header http.Header, body []byte) (request httpRequest, err error) {
	if !strings.HasPrefix(header.Get("Content-Type"), "application/json") {
		return request, httpError{http.StatusBadRequest, `Content type must be "application/json"`}
	}
	if json.Unmarshal(text.WithoutBOM(body), &request) != nil {
		return request, errInvalidJSON
	}
	var errs triggerevent.InputErrors
	for _, message := range validation.IsDNS1123Label(request.Namespace) {
		errs = append(errs, triggerevent.InputError{Description: message, Field: "namespace"})
	}
	for _, message := range validation.IsDNS1123Subdomain(request.Name) {
		errs = append(errs, triggerevent.InputError{Description: message, Field: "name"})
	}
	if !triggerevent.IsValidAction(request.Action) {
		errs = append(errs, triggerevent.InputError{Description: "Invalid action", Field: "action"})
	}
	if len(errs) > 0 {
		return request, errs
	}
	return request, nil
}

func (r *receiver) handleHTTP(ctx context.Context, header http.Header, body []byte) ([]pullup.Outcome, error) {
	request, err := parseHTTPRequest(header, body)
	if err != nil {
		return nil, err
	}
	webhooks := r.api.HTTPWebhooks(request.Namespace)
	webhook, err := webhooks.Get(ctx, request.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, httpError{http.StatusBadRequest, "HTTPWebhook not found"}
	} else if err != nil {
		return nil, err
	}
	secret, err := r.webhookSecret(ctx, webhook.Namespace, &webhook.Spec.WebhookSpec, "")
	if err != nil {
		return nil, err
	}
	if secret != nil && !tokenMatches(header.Get("Pullup-Webhook-Secret"), secret) {
		return nil, httpError{http.StatusForbidden, "Secret mismatch"}
	}
	if !r.webhookLimiter.allow(string(webhook.UID)) {
		return nil, errRateLimited
	}
	if err := triggerevent.Validate(webhook.Spec.Schema, request.Data); err != nil {
		return nil, err
	}
	outcomes, err := r.fire(ctx, webhook, webhook.Spec.WebhookSpec, incomingEvent{defaultAction: request.Action, data: request.Data})
	// The ResourceTemplates have already been written. If the delivery cannot be recorded, only its Kubernetes Events are lost.
	_ = recordDelivery(ctx, r, webhooks, webhook, func(webhook *pullup.HTTPWebhook) *pullup.WebhookStatus { return &webhook.Status }, pullup.Delivery{Outcomes: outcomes})
	return outcomes, err
}
