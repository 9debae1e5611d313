package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// OCIRegistry is a registry of charts and bundles that the Releases of its namespace may read.
type OCIRegistry struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says how to reach it.
	Spec OCIRegistrySpec `json:"spec"`
	// Status says whether it could be reached.
	// +optional
	Status SourceStatus `json:"status,omitempty"`
}

// OCIRegistrySpec says how to reach an OCI registry.
type OCIRegistrySpec struct {
	// URL is oci://host, or oci://host/prefix. The names of artifacts lie under it.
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
	// PlainHTTP reaches the registry without TLS. Credentials then travel in the clear.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
	// DefaultContentType says what an artifact holds, if its media types do not mark it as a chart.
	// With helm, the one directory at its top becomes the source's root, as a packaged chart's does. With the others its files stay where they are.
	// +optional
	DefaultContentType ContentType `json:"defaultContentType,omitempty"`
}

// ContentType is what an artifact holds.
// +enum
type ContentType string

const (
	// ContentHelm is a packaged chart.
	ContentHelm ContentType = "helm"
	// ContentManifests is a bundle of manifests.
	ContentManifests ContentType = "manifests"
	// ContentKustomize is a bundle with a kustomization.
	ContentKustomize ContentType = "kustomize"
	// ContentJsonnet is a bundle of Jsonnet.
	ContentJsonnet ContentType = "jsonnet"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// OCIRegistryList is a list of OCIRegistries.
type OCIRegistryList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the OCIRegistries.
	Items []OCIRegistry `json:"items"`
}
