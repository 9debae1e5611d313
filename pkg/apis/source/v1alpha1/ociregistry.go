package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// OCIRegistry describes an OCI registry that the Releases in the same namespace can use as a source of Helm charts and bundles of
// files.
type OCIRegistry struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec describes how to connect to the registry.
	Spec OCIRegistrySpec `json:"spec"`
	// Status is the result of the most recent poll. It is set by convoy and is read-only.
	// +optional
	Status SourceStatus `json:"status,omitempty"`
}

// OCIRegistrySpec describes how to connect to an OCI registry.
type OCIRegistrySpec struct {
	// URL is the address of the registry, in the form oci://host or oci://host/prefix. The prefix must be in lower case, and the
	// URL must not contain credentials or a tag. The artifact names in Releases are relative to this URL.
	URL string `json:"url"`
	// Interval is the time between two polls. A Release can shorten it with spec.syncPolicy.interval. It must be positive. The
	// default is 1m.
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
	// MinSyncInterval is the shortest time between two polls, even if a Release asks for a shorter interval. It does not delay a
	// poll that a user requests, or the first poll of an artifact. It must not be negative.
	// +optional
	MinSyncInterval *metav1.Duration `json:"minSyncInterval,omitempty"`
	// TLS controls how convoy verifies the server's certificate.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
	// Auth contains the credentials for the registry. By default, none are sent. To set auth, or to change url, tls or plainHTTP
	// while auth is set, you need permission to get the Secret that it refers to.
	// +optional
	Auth Auth `json:"auth,omitempty,omitzero"`
	// PlainHTTP connects to the registry over HTTP instead of HTTPS. Credentials are then sent unencrypted. The default is false.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
	// DefaultContentType is the type of content in artifacts that do not have Helm's media types. With helm, the artifact's
	// single top-level directory becomes the root of the source, as for a packaged chart. With any other value, and by default,
	// the files keep their paths. The Release's spec.content.type always decides how the files are rendered.
	// +optional
	DefaultContentType ContentType `json:"defaultContentType,omitempty"`
	// Webhook lets a call to convoy-webhook start a poll, so that a push is deployed without waiting for the interval. By default,
	// no call is accepted. minSyncInterval also applies to these polls.
	// +optional
	Webhook *Webhook `json:"webhook,omitempty"`
}

// ContentType is the type of content in an OCI artifact.
// +enum
type ContentType string

const (
	// ContentHelm is a packaged Helm chart.
	ContentHelm ContentType = "helm"
	// ContentManifests is a bundle of plain manifests.
	ContentManifests ContentType = "manifests"
	// ContentKustomize is a bundle that contains a kustomization.
	ContentKustomize ContentType = "kustomize"
	// ContentJsonnet is a bundle of Jsonnet files.
	ContentJsonnet ContentType = "jsonnet"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// OCIRegistryList is a list of OCIRegistries.
type OCIRegistryList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of OCIRegistries.
	Items []OCIRegistry `json:"items"`
}
