package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Cluster describes a Kubernetes cluster that the Releases in the same namespace can deploy to, and the identity that convoy uses
// in that cluster.
type Cluster struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec describes how to connect to the cluster.
	Spec ClusterSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the result of the most recent attempt to connect to the cluster. It is set by convoy and is read-only.
	// +optional
	Status ClusterStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// ConnectionMode is a way to connect to a cluster.
// +enum
type ConnectionMode string

const (
	// ConnectionInCluster connects to the cluster that convoy runs in, as a ServiceAccount.
	ConnectionInCluster ConnectionMode = "inCluster"
	// ConnectionAgentless connects to any cluster whose API server convoy can reach. Nothing is installed in that cluster.
	ConnectionAgentless ConnectionMode = "agentless"
)

// ClusterSpec describes how to connect to a cluster.
type ClusterSpec struct {
	// ConnectionMode is the way to connect to the cluster. It cannot be changed.
	ConnectionMode ConnectionMode `json:"connectionMode" protobuf:"bytes,1,opt,name=connectionMode,casttype=ConnectionMode"`
	// ServiceAccountName is the name of the ServiceAccount, in the Cluster's namespace, that convoy uses to apply objects and run
	// hooks. The default is the ServiceAccount convoy-deployer in convoy's own namespace. In both cases, you need permission to
	// impersonate the ServiceAccount. This field may be set only if connectionMode is inCluster.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty" protobuf:"bytes,2,opt,name=serviceAccountName"`
	// Agentless contains the address of the cluster and the credentials for it. It must be set if and only if connectionMode is
	// agentless.
	// +optional
	Agentless *AgentlessConnection `json:"agentless,omitempty" protobuf:"bytes,3,opt,name=agentless"`
	// Metadata is a map of arbitrary values that hooks and mutations can read. For example, the key "region" is available as the
	// variable cluster.region.
	// +optional
	Metadata map[string]string `json:"metadata,omitempty" protobuf:"bytes,4,rep,name=metadata"`
	// DeletionPolicy controls what happens to the Cluster's Releases when the Cluster is deleted.
	// +optional
	DeletionPolicy ClusterDeletionPolicy `json:"deletionPolicy,omitempty,omitzero" protobuf:"bytes,5,opt,name=deletionPolicy"`
}

// ClusterDeletionPolicy controls what happens to a Cluster's Releases when the Cluster is deleted.
type ClusterDeletionPolicy struct {
	// PruneReleases deletes the Releases that use this Cluster when the Cluster is deleted. With either value, the Cluster stays
	// in the terminating state until those Releases no longer exist. The default is false.
	// +optional
	PruneReleases bool `json:"pruneReleases,omitempty" protobuf:"varint,1,opt,name=pruneReleases"`
}

// ClusterStatus is the result of the most recent attempt to connect to a cluster.
type ClusterStatus struct {
	// ObservedGeneration is the metadata.generation that the status describes. It is 0 until convoy first tries to connect.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Reachable is true if the cluster's API server responded.
	// +optional
	Reachable bool `json:"reachable" protobuf:"varint,2,opt,name=reachable"`
	// DiscoveredVersion is the Kubernetes version of the cluster.
	// +optional
	DiscoveredVersion string `json:"discoveredVersion,omitempty" protobuf:"bytes,3,opt,name=discoveredVersion"`
	// Server is the URL at which convoy last reached an agentless cluster.
	// +optional
	Server string `json:"server,omitempty" protobuf:"bytes,4,opt,name=server"`
	// ClusterID is the UID of the cluster's kube-system namespace. It is empty if the credentials do not allow reading that
	// namespace. convoy uses this field and server to detect that the Cluster points to a different cluster than the one that
	// contains the objects of its Releases.
	// +optional
	ClusterID string `json:"clusterID,omitempty" protobuf:"bytes,5,opt,name=clusterID"`
	// Conditions contains the Ready condition, which reports whether convoy can use the cluster, and if not, why.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type" protobuf:"bytes,6,rep,name=conditions"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClusterList is a list of Clusters.
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of Clusters.
	Items []Cluster `json:"items" protobuf:"bytes,2,rep,name=items"`
}
