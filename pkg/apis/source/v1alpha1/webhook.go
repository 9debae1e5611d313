package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Webhook lets a Git server, a registry or a CI job have a source polled immediately, by calling convoy-webhook. convoy does not
// use the content of a call.
type Webhook struct {
	// SecretRef selects the key of a Secret whose value the caller must send, or sign its calls with. To set or change it, you
	// need permission to get that Secret. While the key is missing or empty, every call is rejected.
	SecretRef KeyReference `json:"secretRef"`
}

// WebhookStatus says where to send the calls for a source, and when the last call arrived.
type WebhookStatus struct {
	// Path is the path to call on convoy-webhook. It is not secret.
	// +optional
	Path string `json:"path,omitempty"`
	// LastCallAt is the time of the most recent authenticated call. It is absent until the first such call.
	// +optional
	LastCallAt *metav1.MicroTime `json:"lastCallAt,omitempty"`
}
