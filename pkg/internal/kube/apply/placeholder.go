package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// dropPlaceholders removes the fields that a manifest leaves empty for a controller to fill in: an empty caBundle, and the rules
// of an aggregated ClusterRole. If convoy owned these fields, every sync and every drift repair would empty them again, which
// breaks the webhook or the role.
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
	// Cg== is a newline in base64. Charts use it as a placeholder because old versions of Kubernetes required a caBundle.
	field := slices.Concat(path, []string{"caBundle"})
	if value, _, _ := unstructured.NestedFieldNoCopy(parent, field...); slices.Contains([]any{nil, "", "Cg=="}, value) {
		unstructured.RemoveNestedField(parent, field...)
	}
}
