package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Cluster is a target for the Releases of its namespace, and the identity under which they act there.
type Cluster struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says how to reach the cluster.
	Spec ClusterSpec `json:"spec"`
	// Status says whether it could be reached.
	// +optional
	Status ClusterStatus `json:"status,omitempty"`
}

// ConnectionMode is a way to reach a cluster.
// +enum
type ConnectionMode string

// ConnectionInCluster is the cluster that convoy itself runs in.
const ConnectionInCluster ConnectionMode = "inCluster"

// ClusterSpec says how to reach a cluster.
type ClusterSpec struct {
	// ConnectionMode is how the cluster is reached.
	ConnectionMode ConnectionMode `json:"connectionMode"`
	// ServiceAccountName is the ServiceAccount of this namespace that convoy acts as. The default is the installation's
	// convoy-deployer. Whoever sets it must be allowed to impersonate that account.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// Metadata is what hooks read as cluster, in their if expressions and templates.
	// +optional
	Metadata map[string]string `json:"metadata,omitempty"`
	// DeletionPolicy says what deleting the Cluster does.
	// +optional
	DeletionPolicy ClusterDeletionPolicy `json:"deletionPolicy,omitempty,omitzero"`
}

// ClusterDeletionPolicy says what deleting a Cluster does.
type ClusterDeletionPolicy struct {
	// PruneReleases deletes the Cluster's Releases with it. Either way, the Cluster stays until they are gone.
	// +optional
	PruneReleases bool `json:"pruneReleases,omitempty"`
}

// ClusterStatus says whether a cluster could be reached.
type ClusterStatus struct {
	// ObservedGeneration is the generation that was last tried, or 0 before the first try.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Reachable is true if the cluster answered.
	// +optional
	Reachable bool `json:"reachable"`
	// DiscoveredVersion is the cluster's version of Kubernetes.
	// +optional
	DiscoveredVersion string `json:"discoveredVersion,omitempty"`
	// Conditions hold Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClusterList is a list of Clusters.
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the Clusters.
	Items []Cluster `json:"items"`
}
