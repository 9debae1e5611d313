package provider

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	signatureHeader = "X-Convoy-Signature-256"
	eventTypePrefix = "io.kumodo.convoy."
)

// WebhookConfig selects a receiver of CloudEvents.
type WebhookConfig struct {
	URL string
	// Key is the key of the signature. Without a key, requests are not signed.
	Key string
}

type webhook struct {
	receiver receiver
	url, key string
}

type eventData struct {
	notification.Message
	Text Text `json:"text,omitempty"`
}

// NewWebhook returns a Provider that posts each Message as a CloudEvent.
func NewWebhook(config WebhookConfig, client *http.Client) (Provider, error) {
	target, err := parseURL("the webhook's address", config.URL)
	if err != nil {
		return nil, err
	}
	key := text.TrimSecret(config.Key)
	if key == "" && config.Key != "" {
		return nil, errors.New("the webhook's signing key is blank; put a random key in the Secret")
	}
	return webhook{receiver: newReceiver("the webhook", client, nil), url: target.String(), key: key}, nil
}

func (webhook) Render(template string, message notification.Message) (Text, error) {
	return render(template, message, noMarkup)
}

// Send uses the structured mode of CloudEvents, so that the signature of the body also covers the ID, the type and the time.
func (w webhook) Send(ctx context.Context, message notification.Message, custom Text) error {
	body, err := cloudEvent(clean(message), custom)
	if err != nil {
		return &Error{Kind: Rejected, Message: "the message is not a valid CloudEvent: " + oneLine(err.Error())}
	}
	header := http.Header{"Content-Type": {event.ApplicationCloudEventsJSON}}
	if w.key != "" {
		mac := hmac.New(sha256.New, []byte(w.key))
		mac.Write(body)
		header.Set(signatureHeader, "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	_, failure := w.receiver.do(ctx, http.MethodPost, w.url, header, body)
	return asError(failure)
}

func cloudEvent(m notification.Message, custom Text) ([]byte, error) {
	e := event.New()
	e.SetID(m.ID)
	kind, object := m.About()
	kind = strings.ToLower(kind)
	e.SetType(eventTypePrefix + kind + "." + m.Event)
	e.SetSource("/namespaces/" + object.Namespace + "/" + kind + "s/" + object.Name)
	e.SetSubject(objectName(m))
	e.SetTime(m.Time)
	m.Time = m.Time.UTC()
	if err := errors.Join(e.SetData(event.ApplicationJSON, eventData{m, custom}), e.Validate()); err != nil {
		return nil, err
	}
	return e.MarshalJSON()
}
