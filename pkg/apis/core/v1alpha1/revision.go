package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseRevision stores the render of one sync, and the inventory: the list of objects that earlier syncs applied. convoy
// creates and deletes ReleaseRevisions. To see what they contain, run "kubectl convoy release history" or "kubectl convoy release
// preview". A render may contain Secrets, so restrict access to ReleaseRevisions as you do for Secrets.
type ReleaseRevision struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec contains the stored data. It cannot be changed.
	Spec ReleaseRevisionSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// ReleaseRevisionSpec contains a stored render, or one part of a render that is too large for one object.
type ReleaseRevisionSpec struct {
	// ReleaseName is the name of the Release that the revision belongs to.
	ReleaseName string `json:"releaseName" protobuf:"bytes,1,opt,name=releaseName"`
	// Number is the number of the sync. If it is 0, the data is not a render, but the manifests of a sync request or a comparison
	// with the live objects.
	Number int64 `json:"number" protobuf:"varint,2,opt,name=number"`
	// RenderRef is the digest of the rendered objects. It is required unless number is 0.
	RenderRef string `json:"renderRef" protobuf:"bytes,3,opt,name=renderRef"`
	// Revision is the Git commit or the artifact version that the objects were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,4,opt,name=revision"`
	// Part is the index of this part, starting at 0. Part 0 is written last, so the data is complete once part 0 exists.
	// +optional
	Part int32 `json:"part,omitempty" protobuf:"varint,5,opt,name=part"`
	// Parts is the number of ReleaseRevisions that the data is split across. It is at least 1.
	Parts int32 `json:"parts" protobuf:"varint,6,opt,name=parts"`
	// Encoding is the name of the format that the data has after all parts are joined.
	Encoding string `json:"encoding" protobuf:"bytes,7,opt,name=encoding"`
	// Data is this part of the encoded render and inventory.
	Data []byte `json:"data" protobuf:"bytes,8,opt,name=data"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseRevisionList is a list of ReleaseRevisions.
type ReleaseRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of ReleaseRevisions.
	Items []ReleaseRevision `json:"items" protobuf:"bytes,2,rep,name=items"`
}
