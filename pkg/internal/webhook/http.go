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

var errInvalidJSON = refusal{http.StatusBadRequest, "Invalid JSON"}

// call is the body of a POST to /webhooks/http.
type call struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Action    pullup.Action   `json:"action"`
	Data      json.RawMessage `json:"data"`
}

func parseCall(header http.Header, body []byte) (c call, err error) {
	if !strings.HasPrefix(header.Get("Content-Type"), "application/json") {
		return c, refusal{http.StatusBadRequest, `Content type must be "application/json"`}
	}
	if json.Unmarshal(text.WithoutBOM(body), &c) != nil {
		return c, errInvalidJSON
	}
	var faults triggerevent.Faults
	for _, problem := range validation.IsDNS1123Label(c.Namespace) {
		faults = append(faults, triggerevent.Fault{Description: problem, Field: "namespace"})
	}
	for _, problem := range validation.IsDNS1123Subdomain(c.Name) {
		faults = append(faults, triggerevent.Fault{Description: problem, Field: "name"})
	}
	if !triggerevent.IsAction(c.Action) {
		faults = append(faults, triggerevent.Fault{Description: "Invalid action", Field: "action"})
	}
	if len(faults) > 0 {
		return c, faults
	}
	return c, nil
}

func (r *receiver) handleHTTP(ctx context.Context, header http.Header, body []byte) ([]pullup.Outcome, error) {
	call, err := parseCall(header, body)
	if err != nil {
		return nil, err
	}
	webhooks := r.api.HTTPWebhooks(call.Namespace)
	webhook, err := webhooks.Get(ctx, call.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, refusal{http.StatusBadRequest, "HTTPWebhook not found"}
	} else if err != nil {
		return nil, err
	}
	secret, err := r.secretOf(ctx, webhook.Namespace, &webhook.Spec.WebhookSpec, "")
	if err != nil {
		return nil, err
	}
	if secret != nil && !isToken(header.Get("Pullup-Webhook-Secret"), secret) {
		return nil, refusal{http.StatusForbidden, "Secret mismatch"}
	}
	if !r.webhooks.allow(string(webhook.UID)) {
		return nil, errTooMany
	}
	if err := triggerevent.Validate(webhook.Spec.Schema, call.Data); err != nil {
		return nil, err
	}
	outcomes, err := r.fire(ctx, webhook, webhook.Spec.WebhookSpec, call.Action, call.Data)
	// The event is stored, so a note that cannot be made costs only its Events.
	_ = note(ctx, r, webhooks, webhook, func(webhook *pullup.HTTPWebhook) *pullup.WebhookStatus { return &webhook.Status }, pullup.Delivery{Outcomes: outcomes})
	return outcomes, err
}
