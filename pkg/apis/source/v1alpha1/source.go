package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	// AuthToken sends an access token: to a Git host as the password, and to a registry as a bearer token.
	AuthToken AuthType = "token"
	// AuthSSHKey signs in to a Git host over SSH.
	AuthSSHKey AuthType = "sshKey"
	// AuthDockerConfig takes an OCI registry's credentials from a Docker configuration.
	AuthDockerConfig AuthType = "dockerConfig"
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
	// SSHKey is a private key. It is for a GitRepository with an SSH address, which needs one.
	// +optional
	SSHKey *SSHKeyAuth `json:"sshKey,omitempty"`
	// DockerConfig is a Docker configuration. It is for an OCIRegistry.
	// +optional
	DockerConfig *DockerConfigAuth `json:"dockerConfig,omitempty"`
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

// SSHKeyAuth is a private key, and the hosts that it may be used with.
type SSHKeyAuth struct {
	// SSHKeyRef is the key of a Secret that holds the private key, without a passphrase.
	SSHKeyRef KeyReference `json:"sshKeyRef"`
	// KnownHostsRef is the key of a ConfigMap that holds the server's public key, as a known_hosts file does.
	KnownHostsRef KeyReference `json:"knownHostsRef"`
}

// DockerConfigAuth is a Docker configuration.
type DockerConfigAuth struct {
	// SecretRef is the key of a Secret that holds it, such as .dockerconfigjson. Only the registry's own entry is used.
	SecretRef KeyReference `json:"secretRef"`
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
	// Conditions are one, Ready, which says whether it could be reached and if not, why.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}
