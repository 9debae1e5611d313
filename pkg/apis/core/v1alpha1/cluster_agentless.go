package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentlessConnection says how to reach another cluster. Whoever sets its server, its CA or its auth must be allowed to
// get the Secrets that it names.
type AgentlessConnection struct {
	// Server is the https URL of the API server. A kubeconfig may supply it.
	// +optional
	Server string `json:"server,omitempty" protobuf:"bytes,1,opt,name=server"`
	// CAPublicCertRef is the key of a ConfigMap with the certificates, in PEM, that may sign the server's.
	// The default is those of the kubeconfig, or else the public ones.
	// +optional
	CAPublicCertRef *KeyReference `json:"caPublicCertRef,omitempty" protobuf:"bytes,2,opt,name=caPublicCertRef"`
	// ConnectionParameters bound the requests.
	// +optional
	ConnectionParameters ConnectionParameters `json:"connectionParameters,omitempty,omitzero" protobuf:"bytes,3,opt,name=connectionParameters"`
	// Auth says as whom convoy acts.
	Auth ClusterAuth `json:"auth" protobuf:"bytes,4,opt,name=auth"`
}

// ConnectionParameters bound the requests that each of convoy's controllers sends to a cluster.
type ConnectionParameters struct {
	// QPS is the most requests in a second. By default, only the server limits them.
	// +optional
	QPS *int32 `json:"qps,omitempty" protobuf:"varint,1,opt,name=qps"`
	// Burst is how many requests may be sent at once, ahead of qps. The default is twice qps.
	// +optional
	Burst *int32 `json:"burst,omitempty" protobuf:"varint,2,opt,name=burst"`
	// Timeout bounds each request but a watch. The default is 30s.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,3,opt,name=timeout"`
}

// ClusterAuthType is a way to log in to a cluster.
// +enum
type ClusterAuthType string

const (
	// ClusterAuthKubeconfig takes the current context of a kubeconfig.
	ClusterAuthKubeconfig ClusterAuthType = "kubeconfig"
	// ClusterAuthToken sends a bearer token.
	ClusterAuthToken ClusterAuthType = "token"
	// ClusterAuthClientCert shows a client certificate.
	ClusterAuthClientCert ClusterAuthType = "clientCert"
)

// ClusterAuth holds the credentials for a cluster. Only the block that type names may be set.
type ClusterAuth struct {
	// Type is the way to log in.
	Type ClusterAuthType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=ClusterAuthType"`
	// Kubeconfig is set if type is kubeconfig.
	// +optional
	Kubeconfig *KubeconfigAuth `json:"kubeconfig,omitempty" protobuf:"bytes,2,opt,name=kubeconfig"`
	// Token is set if type is token.
	// +optional
	Token *ClusterTokenAuth `json:"token,omitempty" protobuf:"bytes,3,opt,name=token"`
	// ClientCert is set if type is clientCert.
	// +optional
	ClientCert *ClientCertAuth `json:"clientCert,omitempty" protobuf:"bytes,4,opt,name=clientCert"`
}

// KubeconfigAuth logs in with a kubeconfig.
type KubeconfigAuth struct {
	// SecretRef is the key of a Secret with the kubeconfig, which may name no command, auth provider or file.
	SecretRef KeyReference `json:"secretRef" protobuf:"bytes,1,opt,name=secretRef"`
}

// ClusterTokenAuth logs in with a bearer token.
type ClusterTokenAuth struct {
	// TokenRef is the key of a Secret with the token.
	TokenRef KeyReference `json:"tokenRef" protobuf:"bytes,1,opt,name=tokenRef"`
}

// ClientCertAuth logs in with a client certificate.
type ClientCertAuth struct {
	// CertRef is the key of a Secret with the certificate, in PEM.
	CertRef KeyReference `json:"certRef" protobuf:"bytes,1,opt,name=certRef"`
	// KeyRef is the key of a Secret with its private key, in PEM.
	KeyRef KeyReference `json:"keyRef" protobuf:"bytes,2,opt,name=keyRef"`
}

// KeyReference names a key of a Secret or a ConfigMap in the Cluster's namespace.
type KeyReference struct {
	// Name is the object's name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Namespace, if set, must be the Cluster's own.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,2,opt,name=namespace"`
	// Key is the key within its data.
	Key string `json:"key" protobuf:"bytes,3,opt,name=key"`
}
