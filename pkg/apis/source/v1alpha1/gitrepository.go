package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GitRepository is a Git remote that the Releases of its namespace may read.
type GitRepository struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says how to reach the remote.
	Spec GitRepositorySpec `json:"spec"`
	// Status says whether it could be reached.
	// +optional
	Status SourceStatus `json:"status,omitempty"`
}

// GitRepositorySpec says how to reach a Git remote.
type GitRepositorySpec struct {
	// URL is the remote's address: http://, https://, ssh://user@host/path or user@host:path. Credentials go in auth.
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
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GitRepositoryList is a list of GitRepositories.
type GitRepositoryList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the GitRepositories.
	Items []GitRepository `json:"items"`
}
