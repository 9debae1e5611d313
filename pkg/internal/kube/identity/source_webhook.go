package identity

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// SourceWebhooksPath is the beginning of the path at which convoy-webhook receives the calls for a source.
const SourceWebhooksPath = "/webhooks/sources/"

// SourceWebhookPath returns the path for the calls for one source. Everyone who can read the source can see the path, so it
// must not be derived from the secret.
func SourceWebhookPath(kind, namespace, name string) string {
	return path.Join(SourceWebhooksPath, strings.ToLower(kind), namespace, name)
}

// WebhookSecretOfSource returns the Secret key that authenticates the calls for a source. It returns false if the object is
// not a source, or has no webhook.
func WebhookSecretOfSource(obj runtime.Object) (SecretKey, bool) {
	var webhook *source.Webhook
	switch obj := obj.(type) {
	case *source.GitRepository:
		webhook = obj.Spec.Webhook
	case *source.HelmRegistry:
		webhook = obj.Spec.Webhook
	case *source.OCIRegistry:
		webhook = obj.Spec.Webhook
	}
	if webhook == nil {
		return SecretKey{}, false
	}
	return SecretKey{webhook.SecretRef.Name, webhook.SecretRef.Key}, true
}

// ConditionWebhookReady is the condition of a source that reports whether its webhook Secret has a value.
const ConditionWebhookReady = "WebhookReady"
