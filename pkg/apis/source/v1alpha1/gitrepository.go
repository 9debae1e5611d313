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
	// URL is the remote's address, over http or https. Credentials go in auth.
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

// TLS says how a server's certificate is checked.
type TLS struct {
	// CAPublicCertRef is a key of a ConfigMap with PEM certificates to trust.
	// +optional
	CAPublicCertRef *KeyReference `json:"caPublicCertRef,omitempty"`
	// InsecureSkipVerify accepts any certificate.
	// +optional
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}

// AuthType is a way to authenticate to a source.
// +enum
type AuthType string

const (
	// AuthNone sends no credentials.
	AuthNone AuthType = "none"
	// AuthBasic sends a user name and a password.
	AuthBasic AuthType = "basic"
	// AuthToken sends an access token as the password, as Git hosts expect.
	AuthToken AuthType = "token"
)

// Auth holds the credentials for a source.
type Auth struct {
	// Type names the one block that is set. The default is none.
	// +optional
	Type AuthType `json:"type,omitempty"`
	// Basic is a user name and a password.
	// +optional
	Basic *BasicAuth `json:"basic,omitempty"`
	// Token is an access token.
	// +optional
	Token *TokenAuth `json:"token,omitempty"`
}

// BasicAuth is a user name and a password.
type BasicAuth struct {
	// Username is the user's name.
	Username string `json:"username"`
	// PasswordRef is the key of a Secret that holds the password.
	PasswordRef KeyReference `json:"passwordRef"`
}

// TokenAuth is an access token.
type TokenAuth struct {
	// TokenRef is the key of a Secret that holds the token.
	TokenRef KeyReference `json:"tokenRef"`
}

// KeyReference names a key of a Secret or a ConfigMap in the source's namespace.
type KeyReference struct {
	// Name is the object's name.
	Name string `json:"name"`
	// Namespace, if set, must be the source's own.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Key is the key within its data.
	Key string `json:"key"`
}

// SourceStatus says whether a source could be reached.
type SourceStatus struct {
	// ObservedGeneration is the generation that was last polled, or 0 before the first poll.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// LastHandledReconcileAt is the value of the annotation convoy.kumodo.io/reconcile-requested-at at the last poll.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
	// Conditions hold Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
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
