package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TLS controls how convoy verifies a server's certificate.
type TLS struct {
	// CAPublicCertRef selects a key of a ConfigMap that contains PEM-encoded CA certificates. convoy trusts them in addition to
	// the system's CAs.
	// +optional
	CAPublicCertRef *KeyReference `json:"caPublicCertRef,omitempty"`
	// InsecureSkipVerify turns off the verification of the server's certificate, which makes the connection insecure. The default
	// is false.
	// +optional
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}

// AuthType is a way to authenticate to a source.
// +enum
type AuthType string

const (
	// AuthNone sends no credentials.
	AuthNone AuthType = "none"
	// AuthBasic uses HTTP basic authentication.
	AuthBasic AuthType = "basic"
	// AuthToken uses an access token. A Git server receives it as the password of the user oauth2 (x-token-auth for
	// Bitbucket), and a registry as a bearer token.
	AuthToken AuthType = "token"
	// AuthSSHKey uses an SSH private key. Only a GitRepository supports it.
	AuthSSHKey AuthType = "sshKey"
	// AuthDockerConfig uses the credentials in a Docker configuration file. Only an OCIRegistry supports it.
	AuthDockerConfig AuthType = "dockerConfig"
	// AuthGitHubApp uses short-lived tokens of a GitHub App. Only a GitRepository supports it.
	AuthGitHubApp AuthType = "githubApp"
	// AuthPlugin uses short-lived credentials from a command that the administrator has installed. Only a HelmRegistry and an
	// OCIRegistry support it.
	AuthPlugin AuthType = "plugin"
)

// Auth contains the credentials for a source. convoy reads the referenced Secrets again for each poll.
type Auth struct {
	// Type is the way to authenticate. Unless it is none, the field with the same name must be set. The other fields must not be
	// set. The default is none.
	// +optional
	Type AuthType `json:"type,omitempty"`
	// Basic contains a user name and refers to a password. It must be set if and only if type is basic.
	// +optional
	Basic *BasicAuth `json:"basic,omitempty"`
	// Token refers to an access token. It must be set if and only if type is token.
	// +optional
	Token *TokenAuth `json:"token,omitempty"`
	// SSHKey refers to an SSH private key and the server's host keys. It must be set if and only if type is sshKey. A
	// GitRepository with an SSH address requires it, and no other source may use it.
	// +optional
	SSHKey *SSHKeyAuth `json:"sshKey,omitempty"`
	// DockerConfig refers to a Docker configuration file. It must be set if and only if type is dockerConfig. Only an OCIRegistry
	// may use it.
	// +optional
	DockerConfig *DockerConfigAuth `json:"dockerConfig,omitempty"`
	// GithubApp identifies an installation of a GitHub App, and refers to the App's private key. It must be set if and only if
	// type is githubApp. Only a GitRepository with an http or https URL may use it.
	// +optional
	GithubApp *GitHubAppAuth `json:"githubApp,omitempty"`
	// Plugin selects a credential plugin. It must be set if and only if type is plugin. Only a HelmRegistry and an OCIRegistry may
	// use it, and only with TLS.
	// +optional
	Plugin *PluginAuth `json:"plugin,omitempty"`
}

// GitHubAppAuth authenticates as an installation of a GitHub App. convoy requests tokens that can only read the contents of this
// repository, and renews them before they expire.
type GitHubAppAuth struct {
	// AppID is the number that the App's settings page shows as "App ID".
	AppID int64 `json:"appID"`
	// InstallationID is the number at the end of the URL of the installation's settings page.
	InstallationID int64 `json:"installationID"`
	// PrivateKeyRef selects the key of a Secret that contains the App's PEM-encoded private key. Exactly one of privateKeyRef and
	// privateKey must be set.
	// +optional
	PrivateKeyRef *KeyReference `json:"privateKeyRef,omitempty"`
	// PrivateKey is another name for privateKeyRef. It also selects the key of a Secret, and never contains the private key itself.
	// +optional
	PrivateKey *KeyReference `json:"privateKey,omitempty"`
	// BaseURL is the URL of GitHub's REST API, such as https://github.example.com/api/v3. It is required unless the repository is
	// on github.com, where the default is https://api.github.com. The source's tls settings also apply to this URL.
	// +optional
	BaseURL string `json:"baseURL,omitempty"`
}

// PluginAuth authenticates with the credentials that a credential plugin returns.
type PluginAuth struct {
	// Name is the name of a credential plugin with the protocol dockerCredentialHelper. The administrator must have allowed the
	// plugin for the source's namespace, and for the host in url.
	Name string `json:"name"`
}

// BasicAuth authenticates with a user name and a password.
type BasicAuth struct {
	// Username is the user name.
	Username string `json:"username"`
	// PasswordRef selects the key of a Secret that contains the password.
	PasswordRef KeyReference `json:"passwordRef"`
}

// TokenAuth authenticates with an access token.
type TokenAuth struct {
	// TokenRef selects the key of a Secret that contains the token.
	TokenRef KeyReference `json:"tokenRef"`
}

// SSHKeyAuth authenticates with an SSH private key.
type SSHKeyAuth struct {
	// SSHKeyRef selects the key of a Secret that contains the private key. The private key must not have a passphrase.
	SSHKeyRef KeyReference `json:"sshKeyRef"`
	// KnownHostsRef selects the key of a ConfigMap that contains the server's public host keys, in the known_hosts format that
	// ssh-keyscan prints.
	KnownHostsRef KeyReference `json:"knownHostsRef"`
}

// DockerConfigAuth authenticates with the credentials in a Docker configuration file.
type DockerConfigAuth struct {
	// SecretRef selects the key of a Secret that contains the file, such as .dockerconfigjson. convoy uses only the entry under
	// "auths" for the registry's host, and does not run credential helpers.
	SecretRef KeyReference `json:"secretRef"`
}

// KeyReference selects a key of a Secret or a ConfigMap in the source's namespace.
type KeyReference struct {
	// Name is the name of the Secret or ConfigMap.
	Name string `json:"name"`
	// Namespace is the namespace of the Secret or ConfigMap. If it is set, it must be the source's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Key is the key in the data of the Secret or ConfigMap.
	Key string `json:"key"`
}

// SourceStatus is the result of the most recent poll of a source.
type SourceStatus struct {
	// ObservedGeneration is the metadata.generation that was last polled. It is 0 until the first poll.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// LastHandledReconcileAt is the value that the annotation convoy.kumodo.io/reconcile-requested-at had at the last poll. To
	// request a poll, set that annotation to a new value.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
	// Conditions contains the Ready condition, which reports whether convoy can reach the source, and if not, why. A missing
	// branch, version or path is reported on the Release instead. If spec.webhook is set, there is also the WebhookReady
	// condition, which is False while the webhook's Secret or its key is missing or empty. WebhookReady does not affect Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
	// Webhook says where to send calls, and when the last call arrived. It is set only if spec.webhook is set.
	// +optional
	Webhook *WebhookStatus `json:"webhook,omitempty"`
}
