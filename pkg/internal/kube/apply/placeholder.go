package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// dropPlaceholders leaves out the fields that a manifest holds empty for a controller to fill in.
// To own them would be to empty them again at each sync and each repair, which takes a webhook or a role out of service.
func dropPlaceholders(obj *unstructured.Unstructured) {
	switch obj.GroupVersionKind().GroupKind().String() {
	case "ClusterRole.rbac.authorization.k8s.io":
		if obj.Object["aggregationRule"] != nil {
			delete(obj.Object, "rules")
		}
	case "APIService.apiregistration.k8s.io":
		dropEmptyCABundle(obj.Object, "spec")
	case "CustomResourceDefinition.apiextensions.k8s.io":
		dropEmptyCABundle(obj.Object, "spec", "conversion", "webhook", "clientConfig")
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io":
		webhooks, _ := obj.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			if webhook, ok := webhook.(map[string]any); ok {
				dropEmptyCABundle(webhook, "clientConfig")
			}
		}
	}
}

func dropEmptyCABundle(parent map[string]any, path ...string) {
	// Cg== is a newline, which old versions of Kubernetes needed in place of nothing.
	field := slices.Concat(path, []string{"caBundle"})
	if value, _, _ := unstructured.NestedFieldNoCopy(parent, field...); slices.Contains([]any{nil, "", "Cg=="}, value) {
		unstructured.RemoveNestedField(parent, field...)
	}
}
