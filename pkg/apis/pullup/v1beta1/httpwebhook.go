package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HTTPWebhook fires Triggers when a client sends a POST to the path /webhooks/http of convoy-webhook. The JSON body contains the
// namespace and name of the HTTPWebhook, an action, and the event in the field "data". The client sends the secret in the header
// Pullup-Webhook-Secret.
type HTTPWebhook struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec describes how requests are authenticated and validated, and which Triggers they fire.
	// +optional
	Spec HTTPWebhookSpec `json:"spec,omitempty"`
	// Status lists the most recent deliveries. It is set by convoy and is read-only.
	// +optional
	Status WebhookStatus `json:"status,omitempty"`
}

// HTTPWebhookSpec describes how requests are authenticated and validated, and which Triggers they fire.
type HTTPWebhookSpec struct {
	WebhookSpec `json:",inline"`
	// Schema is a JSON Schema (draft 7) that the field "data" of each request must match. It must not refer to files or URLs. By
	// default, any data is accepted.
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
	// Items is the list of HTTPWebhooks.
	Items []HTTPWebhook `json:"items"`
}
