package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseRevision stores the render and the inventory of one sync. It may hold Secrets, so keep it as private as those.
type ReleaseRevision struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is what is stored. It cannot be changed.
	Spec ReleaseRevisionSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// ReleaseRevisionSpec is a stored render, or one part of a large one.
type ReleaseRevisionSpec struct {
	// ReleaseName is the Release that was rendered.
	ReleaseName string `json:"releaseName" protobuf:"bytes,1,opt,name=releaseName"`
	// Number is the sync's number. With 0, the data is no render, but the manifests of a request or a comparison with the cluster.
	Number int64 `json:"number" protobuf:"varint,2,opt,name=number"`
	// RenderRef is the digest of the rendered objects.
	RenderRef string `json:"renderRef" protobuf:"bytes,3,opt,name=renderRef"`
	// Revision is the commit, or the version, that they were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,4,opt,name=revision"`
	// Part is this object's place among the parts. Part 0 is the head, which is written last.
	// +optional
	Part int32 `json:"part,omitempty" protobuf:"varint,5,opt,name=part"`
	// Parts is how many objects the data is spread over.
	Parts int32 `json:"parts" protobuf:"varint,6,opt,name=parts"`
	// Encoding names the format of the parts' data, once joined.
	Encoding string `json:"encoding" protobuf:"bytes,7,opt,name=encoding"`
	// Data is this part of the render and the inventory.
	Data []byte `json:"data" protobuf:"bytes,8,opt,name=data"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseRevisionList is a list of ReleaseRevisions.
type ReleaseRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items are the ReleaseRevisions.
	Items []ReleaseRevision `json:"items" protobuf:"bytes,2,rep,name=items"`
}
