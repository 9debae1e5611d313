package providertest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// NewWebhook returns a receiver of CloudEvents. It checks their signature, unless the key is empty.
func NewWebhook(t testing.TB, key string) *Server {
	const path = "/events/webhook-secret"
	return start(t, path, map[string]handler{"POST " + path: func(_ *Server, request *http.Request, body []byte) (Response, *Delivery) {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write(body)
		var received event.Event
		var data struct {
			notification.Message
			Text string
		}
		switch {
		case key != "" && request.Header.Get("X-Convoy-Signature-256") != fmt.Sprintf("sha256=%x", mac.Sum(nil)):
			return jsonError(http.StatusUnauthorized, "the signature is wrong")
		case request.Header.Get("Content-Type") != event.ApplicationCloudEventsJSON:
			return jsonError(http.StatusUnsupportedMediaType, "the body is not a structured CloudEvent")
		case json.Unmarshal(body, &received) != nil || received.Validate() != nil || received.DataAs(&data) != nil || data.ID != received.ID():
			return jsonError(http.StatusBadRequest, "the CloudEvent is not valid")
		}
		return Response{Status: http.StatusNoContent}, &Delivery{Message: data.Message, Text: data.Text}
	}})
}
