package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentlessConnection describes how to connect to another cluster. To set or change server, caPublicCertRef or auth, you need
// permission to get the Secrets that auth refers to, or to impersonate its ServiceAccount and create tokens for it.
type AgentlessConnection struct {
	// Server is the https URL of the cluster's API server, without a user, password, query or fragment. It is required unless
	// auth.type is kubeconfig. If it is set, it takes precedence over the kubeconfig.
	// +optional
	Server string `json:"server,omitempty" protobuf:"bytes,1,opt,name=server"`
	// CAPublicCertRef selects a key of a ConfigMap that contains the PEM-encoded CA certificates for verifying the API server.
	// The default is the CA in the kubeconfig, if there is one, and otherwise the public CAs that the system trusts.
	// +optional
	CAPublicCertRef *KeyReference `json:"caPublicCertRef,omitempty" protobuf:"bytes,2,opt,name=caPublicCertRef"`
	// ConnectionParameters sets the rate limit and the timeout for requests to the cluster.
	// +optional
	ConnectionParameters ConnectionParameters `json:"connectionParameters,omitempty,omitzero" protobuf:"bytes,3,opt,name=connectionParameters"`
	// Auth contains the credentials that convoy uses in the cluster.
	Auth ClusterAuth `json:"auth" protobuf:"bytes,4,opt,name=auth"`
}

// ConnectionParameters limit the requests to a cluster. The controller manager and the hook executor each apply the limits
// separately.
type ConnectionParameters struct {
	// QPS is the maximum number of requests per second. It must be at least 1. By default, convoy does not limit the rate.
	// +optional
	QPS *int32 `json:"qps,omitempty" protobuf:"varint,1,opt,name=qps"`
	// Burst is the maximum number of requests that may be sent in a short burst above qps. It must be at least 1, and requires
	// qps. The default is twice qps.
	// +optional
	Burst *int32 `json:"burst,omitempty" protobuf:"varint,2,opt,name=burst"`
	// Timeout is the time limit for each request, except watches. It must be positive. The default is 30s.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,3,opt,name=timeout"`
}

// ClusterAuthType is a way to authenticate to a cluster.
// +enum
type ClusterAuthType string

const (
	// ClusterAuthKubeconfig uses the current context of a kubeconfig.
	ClusterAuthKubeconfig ClusterAuthType = "kubeconfig"
	// ClusterAuthToken uses a bearer token.
	ClusterAuthToken ClusterAuthType = "token"
	// ClusterAuthClientCert uses a TLS client certificate.
	ClusterAuthClientCert ClusterAuthType = "clientCert"
	// ClusterAuthServiceAccountToken uses short-lived tokens of a ServiceAccount in the cluster that convoy runs in.
	ClusterAuthServiceAccountToken ClusterAuthType = "serviceAccountToken"
	// ClusterAuthPlugin uses short-lived credentials from a command that the administrator has installed.
	ClusterAuthPlugin ClusterAuthType = "plugin"
)

// ClusterAuth contains the credentials for a cluster.
type ClusterAuth struct {
	// Type is the way to authenticate. The field with the same name must be set, and the other fields must not.
	Type ClusterAuthType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=ClusterAuthType"`
	// Kubeconfig refers to a kubeconfig. It must be set if and only if type is kubeconfig.
	// +optional
	Kubeconfig *KubeconfigAuth `json:"kubeconfig,omitempty" protobuf:"bytes,2,opt,name=kubeconfig"`
	// Token refers to a bearer token. It must be set if and only if type is token.
	// +optional
	Token *ClusterTokenAuth `json:"token,omitempty" protobuf:"bytes,3,opt,name=token"`
	// ClientCert refers to a client certificate and its private key. It must be set if and only if type is clientCert.
	// +optional
	ClientCert *ClientCertAuth `json:"clientCert,omitempty" protobuf:"bytes,4,opt,name=clientCert"`
	// ServiceAccountToken selects a ServiceAccount whose tokens the cluster trusts. It must be set if and only if type is
	// serviceAccountToken.
	// +optional
	ServiceAccountToken *ServiceAccountTokenAuth `json:"serviceAccountToken,omitempty" protobuf:"bytes,5,opt,name=serviceAccountToken"`
	// Plugin selects a credential plugin. It must be set if and only if type is plugin.
	// +optional
	Plugin *ClusterPluginAuth `json:"plugin,omitempty" protobuf:"bytes,6,opt,name=plugin"`
}

// ServiceAccountTokenAuth authenticates with tokens that the cluster that convoy runs in issues for one of its ServiceAccounts.
// The target cluster must trust that issuer. Each token is valid for 10 minutes, and convoy renews it before it expires.
type ServiceAccountTokenAuth struct {
	// ServiceAccountName is the name of a ServiceAccount in the Cluster's namespace. You need permission to impersonate the
	// ServiceAccount, and to create tokens for it.
	ServiceAccountName string `json:"serviceAccountName" protobuf:"bytes,1,opt,name=serviceAccountName"`
	// Audience is the audience that the target cluster expects in a token. It must not be an audience of the cluster that convoy
	// runs in, because the target cluster could then use the token there.
	Audience string `json:"audience" protobuf:"bytes,2,opt,name=audience"`
}

// ClusterPluginAuth authenticates with the token or the client certificate that a credential plugin returns.
type ClusterPluginAuth struct {
	// Name is the name of a credential plugin with the protocol execCredential. The administrator must have allowed the plugin
	// for the Cluster's namespace, and for the host in server.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
}

// KubeconfigAuth authenticates with a kubeconfig.
type KubeconfigAuth struct {
	// SecretRef selects the key of a Secret that contains the kubeconfig. The kubeconfig must be self-contained: it must not use
	// an exec plugin or an auth provider, or refer to files.
	SecretRef KeyReference `json:"secretRef" protobuf:"bytes,1,opt,name=secretRef"`
}

// ClusterTokenAuth authenticates with a bearer token.
type ClusterTokenAuth struct {
	// TokenRef selects the key of a Secret that contains the token.
	TokenRef KeyReference `json:"tokenRef" protobuf:"bytes,1,opt,name=tokenRef"`
}

// ClientCertAuth authenticates with a TLS client certificate.
type ClientCertAuth struct {
	// CertRef selects the key of a Secret that contains the PEM-encoded certificate.
	CertRef KeyReference `json:"certRef" protobuf:"bytes,1,opt,name=certRef"`
	// KeyRef selects the key of a Secret that contains the PEM-encoded private key.
	KeyRef KeyReference `json:"keyRef" protobuf:"bytes,2,opt,name=keyRef"`
}

// KeyReference selects a key of a Secret or a ConfigMap in the Cluster's namespace.
type KeyReference struct {
	// Name is the name of the Secret or ConfigMap.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Namespace is the namespace of the Secret or ConfigMap. If it is set, it must be the Cluster's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,2,opt,name=namespace"`
	// Key is the key in the data of the Secret or ConfigMap.
	Key string `json:"key" protobuf:"bytes,3,opt,name=key"`
}
