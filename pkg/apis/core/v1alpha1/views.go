package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleasePreview is the response of the read-only subresource releases/preview. It contains the objects that the Release's spec
// and source currently produce.
type ReleasePreview struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. It contains the name, namespace and UID of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// RenderRef is the digest of the rendered objects.
	RenderRef string `json:"renderRef" protobuf:"bytes,2,opt,name=renderRef"`
	// Revision is the Git commit or the artifact version that the objects were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,3,opt,name=revision"`
	// Objects are the rendered objects in the order in which they are applied, followed by the hooks in the render. The values in
	// Secrets are masked.
	// +optional
	// +listType=atomic
	Objects []runtime.RawExtension `json:"objects,omitempty" protobuf:"bytes,4,rep,name=objects"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseDiff is the response of the read-only subresource releases/diff. It shows what a sync would change.
type ReleaseDiff struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. It contains the name, namespace and UID of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// RenderRef is the digest of the objects that the sync would apply.
	RenderRef string `json:"renderRef" protobuf:"bytes,2,opt,name=renderRef"`
	// ComparedAt is the time when the render was compared with the live objects. If it is not set, the render was compared with
	// the last applied render instead.
	// +optional
	ComparedAt *metav1.Time `json:"comparedAt,omitempty" protobuf:"bytes,3,opt,name=comparedAt"`
	// Objects are the objects that the sync would create, update or delete.
	// +optional
	// +listType=atomic
	Objects []ObjectDiff `json:"objects,omitempty" protobuf:"bytes,4,rep,name=objects"`
	// Hooks are the hooks of the render that are new or differ from those of the deployed render. They are listed only while the
	// sync waits for an approval, because the approval covers them too.
	// +optional
	// +listType=atomic
	Hooks []ObjectDiff `json:"hooks,omitempty" protobuf:"bytes,5,rep,name=hooks"`
}

// ObjectDiff shows how a sync would change an object.
type ObjectDiff struct {
	ObjectChange `json:",inline" protobuf:"bytes,1,opt,name=objectChange"`
	// Diff is a unified diff of the object's YAML. The values in Secrets are masked.
	Diff string `json:"diff" protobuf:"bytes,2,opt,name=diff"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseHealth is the response of the read-only subresource releases/health. It shows the health of each object in the current
// sync.
type ReleaseHealth struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. It contains the name, namespace and UID of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Healthy is the status of the Release's Healthy condition: True, False or Unknown.
	Healthy metav1.ConditionStatus `json:"healthy" protobuf:"bytes,2,opt,name=healthy,casttype=k8s.io/apimachinery/pkg/apis/meta/v1.ConditionStatus"`
	// Message is the message of the Release's Healthy condition.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Objects are the objects of the current sync and their health, in the order in which they are applied.
	// +optional
	// +listType=atomic
	Objects []ObjectState `json:"objects,omitempty" protobuf:"bytes,4,rep,name=objects"`
}

// ObjectState describes the health of an object, and whether it has drifted.
type ObjectState struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// Health is the health of the object.
	Health ObjectHealth `json:"health" protobuf:"bytes,2,opt,name=health,casttype=ObjectHealth"`
	// Message explains why the object is not healthy.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Drifted is true if someone other than convoy has changed the object.
	// +optional
	Drifted bool `json:"drifted,omitempty" protobuf:"varint,4,opt,name=drifted"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseHistory is the response of the read-only subresource releases/history. It lists the syncs whose renders are still
// stored.
type ReleaseHistory struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. It contains the name, namespace and UID of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Syncs is the list of syncs, oldest first. The last entry is the current sync. Each earlier entry shows the state of that
	// sync when the next one started.
	// +optional
	// +listType=atomic
	Syncs []SyncStatus `json:"syncs,omitempty" protobuf:"bytes,2,rep,name=syncs"`
}
