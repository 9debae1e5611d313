package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleasePreview is served at releases/preview: what a Release's inputs produce now.
type ReleasePreview struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// RenderRef is the digest of the objects.
	RenderRef string `json:"renderRef" protobuf:"bytes,2,opt,name=renderRef"`
	// Revision is the commit, or the version, that they were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,3,opt,name=revision"`
	// Objects are in the order in which they are applied, and then the render's hooks. The data of Secrets is masked.
	// +optional
	// +listType=atomic
	Objects []runtime.RawExtension `json:"objects,omitempty" protobuf:"bytes,4,rep,name=objects"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseDiff is served at releases/diff: what a sync would change.
type ReleaseDiff struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// RenderRef is the digest of the objects that the sync would deliver.
	RenderRef string `json:"renderRef" protobuf:"bytes,2,opt,name=renderRef"`
	// ComparedAt is when they were compared with the live objects. If unset, they are compared with the render that was last applied.
	// +optional
	ComparedAt *metav1.Time `json:"comparedAt,omitempty" protobuf:"bytes,3,opt,name=comparedAt"`
	// Objects are those that would change.
	// +optional
	// +listType=atomic
	Objects []ObjectDiff `json:"objects,omitempty" protobuf:"bytes,4,rep,name=objects"`
}

// ObjectDiff is how an object would change.
type ObjectDiff struct {
	ObjectChange `json:",inline" protobuf:"bytes,1,opt,name=objectChange"`
	// Diff is a unified diff of its YAML. The data of Secrets is masked.
	Diff string `json:"diff" protobuf:"bytes,2,opt,name=diff"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseHealth is served at releases/health: how each object of the current sync stands.
type ReleaseHealth struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Healthy is the status of the Release's Healthy condition.
	Healthy metav1.ConditionStatus `json:"healthy" protobuf:"bytes,2,opt,name=healthy,casttype=k8s.io/apimachinery/pkg/apis/meta/v1.ConditionStatus"`
	// Message is that condition's message.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Objects are in the order in which they are applied.
	// +optional
	// +listType=atomic
	Objects []ObjectState `json:"objects,omitempty" protobuf:"bytes,4,rep,name=objects"`
}

// ObjectState is how an object stands.
type ObjectState struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// Health is how the object stands.
	Health ObjectHealth `json:"health" protobuf:"bytes,2,opt,name=health,casttype=ObjectHealth"`
	// Message is what is amiss with the object.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Drifted is true if others have changed it.
	// +optional
	Drifted bool `json:"drifted,omitempty" protobuf:"varint,4,opt,name=drifted"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseHistory is served at releases/history: the syncs whose renders are kept.
type ReleaseHistory struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Syncs are oldest first. Each is as it stood when the next began; the last is the current one.
	// +optional
	// +listType=atomic
	Syncs []SyncStatus `json:"syncs,omitempty" protobuf:"bytes,2,rep,name=syncs"`
}
