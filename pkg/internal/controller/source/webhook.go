package source

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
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

// webhookCheck is the result of reading the webhook Secret for one version of a source.
type webhookCheck struct {
	sourceVersion specVersion
	// problem is empty if the Secret has a value.
	problem string
}

// checkWebhook reads the Secret of the source's webhook, unless neither the source nor the Secret has changed since the last read.
func (p *Poller) checkWebhook(ctx context.Context, key key, src sourceInfo) (webhookCheck, error) {
	ref, hasWebhook := identity.WebhookSecretOfSource(src.object)
	p.mutex.Lock()
	schedule := p.scheduleOf(key)
	if schedule.webhookChanged {
		schedule.webhook, schedule.webhookChanged = webhookCheck{}, false
	}
	check := schedule.webhook
	p.mutex.Unlock()
	if !hasWebhook || check.sourceVersion == src.specVersion() {
		return check, nil
	}

	check = webhookCheck{sourceVersion: src.specVersion()}
	var secret corev1.Secret
	switch err := p.client.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: ref.Name}, &secret); {
	case apierrors.IsNotFound(err):
		check.problem = fmt.Sprintf("there is no Secret %q; create it", ref.Name)
	case err != nil:
		return webhookCheck{}, fmt.Errorf("reading the webhook's Secret: %w", err)
	case len(text.TrimSecret(secret.Data[ref.Key])) == 0:
		check.problem = fmt.Sprintf("the key %q of Secret %q is missing or empty; add a value", ref.Key, ref.Name)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	schedule.webhook = check
	return check, nil
}

// setWebhookCondition reports a webhook that cannot work. Ready is not affected, because the source is still polled.
func (v sourceInfo) setWebhookCondition(check webhookCheck) {
	condition := metav1.Condition{
		Type: identity.ConditionWebhookReady, ObservedGeneration: v.object.GetGeneration(),
		Status: metav1.ConditionTrue, Reason: core.ReasonSucceeded, Message: "the webhook's Secret has a value",
	}
	if check.problem != "" {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, "SecretMissing", "every call is rejected, because "+check.problem
	}
	if _, hasWebhook := identity.WebhookSecretOfSource(v.object); !hasWebhook {
		meta.RemoveStatusCondition(&v.status.Conditions, condition.Type)
	} else if check.sourceVersion == v.specVersion() {
		meta.SetStatusCondition(&v.status.Conditions, condition)
	}
}
