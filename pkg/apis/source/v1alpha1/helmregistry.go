package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HelmRegistry is a chart repository that the Releases of its namespace may read.
type HelmRegistry struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says how to reach it.
	Spec HelmRegistrySpec `json:"spec"`
	// Status says whether it could be reached.
	// +optional
	Status SourceStatus `json:"status,omitempty"`
}

// HelmRegistrySpec says how to reach a chart repository.
type HelmRegistrySpec struct {
	// URL is the http or https address under which index.yaml lies. Charts in an OCI registry take an OCIRegistry.
	URL string `json:"url"`
	// Interval is the time between two polls, unless a Release asks for less. The default is 1m.
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
	// MinSyncInterval is the least time between two polls, whatever Releases ask. A request by hand is not held to it.
	// +optional
	MinSyncInterval *metav1.Duration `json:"minSyncInterval,omitempty"`
	// TLS says how the server's certificate is checked.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
	// Auth holds the credentials. Whoever sets them, or changes where they are sent, must be allowed to get their Secret.
	// +optional
	Auth Auth `json:"auth,omitempty,omitzero"`
	// PassCredentials also sends the credentials to other hosts, where the index or a redirect leads there.
	// +optional
	PassCredentials bool `json:"passCredentials,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HelmRegistryList is a list of HelmRegistries.
type HelmRegistryList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the HelmRegistries.
	Items []HelmRegistry `json:"items"`
}
