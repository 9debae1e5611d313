package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HelmRegistry describes a Helm chart repository that the Releases in the same namespace can use as a source.
type HelmRegistry struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec describes how to connect to the chart repository.
	Spec HelmRegistrySpec `json:"spec"`
	// Status is the result of the most recent poll. It is set by convoy and is read-only.
	// +optional
	Status SourceStatus `json:"status,omitempty"`
}

// HelmRegistrySpec describes how to connect to a Helm chart repository.
type HelmRegistrySpec struct {
	// URL is the http or https URL of the directory that contains the repository's index.yaml. For charts in an OCI registry, use
	// an OCIRegistry instead.
	URL string `json:"url"`
	// Interval is the time between two polls. A Release can shorten it with spec.syncPolicy.interval. It must be positive. The
	// default is 1m.
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
	// MinSyncInterval is the shortest time between two polls, even if a Release asks for a shorter interval. It does not delay a
	// poll that a user requests. It must not be negative.
	// +optional
	MinSyncInterval *metav1.Duration `json:"minSyncInterval,omitempty"`
	// TLS controls how convoy verifies the server's certificate.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
	// Auth contains the credentials for the repository. By default, none are sent. To set auth, or to change url, tls or
	// passCredentials while auth is set, you need permission to get the Secret that it refers to.
	// +optional
	Auth Auth `json:"auth,omitempty,omitzero"`
	// PassCredentials also sends the credentials to other hosts that index.yaml or a redirect points to. Credentials for an https
	// URL are never sent over http. The default is false, so credentials are sent only to the host and port in url.
	// +optional
	PassCredentials bool `json:"passCredentials,omitempty"`
	// Webhook lets a call to convoy-webhook start a poll, so that a push is deployed without waiting for the interval. By default,
	// no call is accepted. minSyncInterval also applies to these polls.
	// +optional
	Webhook *Webhook `json:"webhook,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HelmRegistryList is a list of HelmRegistries.
type HelmRegistryList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of HelmRegistries.
	Items []HelmRegistry `json:"items"`
}
