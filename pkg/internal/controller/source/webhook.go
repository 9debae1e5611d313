package source

import (
	"cmp"
	"time"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// lastCallAt returns the time of the last call to the source's webhook, or the zero time. The time comes from another machine's
// clock, so it may only be compared with an earlier value of itself.
func (v sourceInfo) lastCallAt() time.Time {
	if v.status == nil || v.status.Webhook == nil || v.status.Webhook.LastCallAt == nil {
		return time.Time{}
	}
	return v.status.Webhook.LastCallAt.Time
}

// delayAfterCall returns the time from the start of this poll to the next poll, if the webhook has been called since. usual is
// that time without a call.
func (p *poll) delayAfterCall(usual time.Duration) time.Duration {
	switch {
	case p.err == nil:
		return 0
	case upstream.IsRejection(p.err) || p.retryAt.After(p.startedAt):
		// A push does not fix the credentials, and a failed login for each push could get the account locked.
		return usual
	default:
		// The call suggests that the server is working again.
		return min(usual, retryInterval)
	}
}

// setWebhookPath reports the path of the source's webhook, or removes status.webhook if the source has no webhook.
func (v sourceInfo) setWebhookPath() {
	if _, hasWebhook := identity.WebhookSecretOfSource(v.object); !hasWebhook {
		v.status.Webhook = nil
		return
	}
	v.status.Webhook = cmp.Or(v.status.Webhook, &source.WebhookStatus{})
	v.status.Webhook.Path = identity.SourceWebhookPath(string(v.kind), v.object.GetNamespace(), v.object.GetName())
}
