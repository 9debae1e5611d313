package identity

import (
	"k8s.io/apimachinery/pkg/types"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

// ServiceAccountOfTrigger returns the ServiceAccount that convoy impersonates to create a Trigger's objects. Pass nil for a ResourceTemplate
// that has no Trigger.
func ServiceAccountOfTrigger(trigger *pullup.Trigger, deployer types.NamespacedName) types.NamespacedName {
	if trigger == nil || trigger.Spec.ServiceAccountName == "" {
		return deployer
	}
	return types.NamespacedName{Namespace: trigger.Namespace, Name: trigger.Spec.ServiceAccountName}
}

// SecretOfWebhook returns the Secret key that contains a webhook's token. It returns false if the webhook does not reference one.
func SecretOfWebhook(webhook *pullup.WebhookSpec) (SecretKey, bool) {
	if webhook.SecretToken == nil || webhook.SecretToken.SecretKeyRef == nil {
		return SecretKey{}, false
	}
	return SecretKey{webhook.SecretToken.SecretKeyRef.Name, webhook.SecretToken.SecretKeyRef.Key}, true
}
