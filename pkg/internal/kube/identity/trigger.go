package identity

import (
	"k8s.io/apimachinery/pkg/types"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

// OfTrigger returns the ServiceAccount that a Trigger's objects are made as. For a ResourceTemplate with no Trigger, pass nil.
func OfTrigger(trigger *pullup.Trigger, deployer types.NamespacedName) types.NamespacedName {
	if trigger == nil || trigger.Spec.ServiceAccountName == "" {
		return deployer
	}
	return types.NamespacedName{Namespace: trigger.Namespace, Name: trigger.Spec.ServiceAccountName}
}

// SecretOfWebhook is false of a webhook that has no secret of its own.
func SecretOfWebhook(webhook *pullup.WebhookSpec) (SecretKey, bool) {
	if webhook.SecretToken == nil || webhook.SecretToken.SecretKeyRef == nil {
		return SecretKey{}, false
	}
	return SecretKey{webhook.SecretToken.SecretKeyRef.Name, webhook.SecretToken.SecretKeyRef.Key}, true
}
