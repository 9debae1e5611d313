package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HTTPWebhook fires Triggers when it is named in a POST to /webhooks/http. The header Pullup-Webhook-Secret carries its secret.
type HTTPWebhook struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says who may call, with what, and which Triggers are fired.
	// +optional
	Spec HTTPWebhookSpec `json:"spec,omitempty"`
	// Status holds the latest deliveries.
	// +optional
	Status WebhookStatus `json:"status,omitempty"`
}

// HTTPWebhookSpec says who may call, with what, and which Triggers are fired.
type HTTPWebhookSpec struct {
	WebhookSpec `json:",inline"`
	// Schema is a JSON Schema, draft 7, that the request's data must meet.
	// +optional
	// +patchStrategy=replace
	Schema *runtime.RawExtension `json:"schema,omitempty" patchStrategy:"replace"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HTTPWebhookList is a list of HTTPWebhooks.
type HTTPWebhookList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the HTTPWebhooks.
	Items []HTTPWebhook `json:"items"`
}
