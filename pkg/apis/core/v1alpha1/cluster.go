package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Cluster is a target for the Releases of its namespace, and the identity under which they act there.
type Cluster struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec says how to reach the cluster.
	Spec ClusterSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status says whether it could be reached.
	// +optional
	Status ClusterStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// ConnectionMode is a way to reach a cluster.
// +enum
type ConnectionMode string

const (
	// ConnectionInCluster is the cluster that convoy itself runs in.
	ConnectionInCluster ConnectionMode = "inCluster"
	// ConnectionAgentless is any cluster whose API server convoy can reach. Nothing is installed there.
	ConnectionAgentless ConnectionMode = "agentless"
)

// ClusterSpec says how to reach a cluster.
type ClusterSpec struct {
	// ConnectionMode is how the cluster is reached. It cannot be changed.
	ConnectionMode ConnectionMode `json:"connectionMode" protobuf:"bytes,1,opt,name=connectionMode,casttype=ConnectionMode"`
	// ServiceAccountName is the ServiceAccount of this namespace that an inCluster Cluster acts as. The default is the
	// installation's convoy-deployer. Whoever sets it must be allowed to impersonate that account.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty" protobuf:"bytes,2,opt,name=serviceAccountName"`
	// Agentless says where an agentless cluster is, and as whom convoy acts there.
	// +optional
	Agentless *AgentlessConnection `json:"agentless,omitempty" protobuf:"bytes,3,opt,name=agentless"`
	// Metadata is free text for hooks and mutations, which read the key region as cluster.region.
	// +optional
	Metadata map[string]string `json:"metadata,omitempty" protobuf:"bytes,4,rep,name=metadata"`
	// DeletionPolicy says what deleting the Cluster does.
	// +optional
	DeletionPolicy ClusterDeletionPolicy `json:"deletionPolicy,omitempty,omitzero" protobuf:"bytes,5,opt,name=deletionPolicy"`
}

// ClusterDeletionPolicy says what deleting a Cluster does.
type ClusterDeletionPolicy struct {
	// PruneReleases deletes the Cluster's Releases with it. Either way, the Cluster stays until they are gone.
	// +optional
	PruneReleases bool `json:"pruneReleases,omitempty" protobuf:"varint,1,opt,name=pruneReleases"`
}

// ClusterStatus says whether a cluster could be reached.
type ClusterStatus struct {
	// ObservedGeneration is the generation that was last tried, or 0 before the first try.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Reachable is true if the cluster answered.
	// +optional
	Reachable bool `json:"reachable" protobuf:"varint,2,opt,name=reachable"`
	// DiscoveredVersion is the cluster's version of Kubernetes.
	// +optional
	DiscoveredVersion string `json:"discoveredVersion,omitempty" protobuf:"bytes,3,opt,name=discoveredVersion"`
	// Server is where an agentless cluster was last reached.
	// +optional
	Server string `json:"server,omitempty" protobuf:"bytes,4,opt,name=server"`
	// ClusterID is the UID of its namespace kube-system, if the credentials may read that. With server, it ties the
	// Cluster's Releases to the cluster that holds their objects.
	// +optional
	ClusterID string `json:"clusterID,omitempty" protobuf:"bytes,5,opt,name=clusterID"`
	// Conditions are one, Ready, which says whether it could be reached and if not, why.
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
	// Items are the Clusters.
	Items []Cluster `json:"items" protobuf:"bytes,2,rep,name=items"`
}
