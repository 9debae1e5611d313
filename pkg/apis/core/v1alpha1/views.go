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
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// RenderRef is the digest of the objects.
	RenderRef string `json:"renderRef"`
	// Revision is the commit, or the version, that they were rendered from.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Objects are in the order in which they are applied, and then the render's hooks. The data of Secrets is masked.
	// +optional
	// +listType=atomic
	Objects []runtime.RawExtension `json:"objects,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseDiff is served at releases/diff: what a sync would change.
type ReleaseDiff struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// RenderRef is the digest of the objects that the sync would deliver.
	RenderRef string `json:"renderRef"`
	// ComparedAt is when they were compared with the live objects. If unset, they are compared with the render that was last applied.
	// +optional
	ComparedAt *metav1.Time `json:"comparedAt,omitempty"`
	// Objects are those that would change.
	// +optional
	// +listType=atomic
	Objects []ObjectDiff `json:"objects,omitempty"`
}

// ObjectDiff is how an object would change.
type ObjectDiff struct {
	ObjectChange `json:",inline"`
	// Diff is a unified diff of its YAML. The data of Secrets is masked.
	Diff string `json:"diff"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseHealth is served at releases/health: how each object of the current sync stands.
type ReleaseHealth struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Healthy is the status of the Release's Healthy condition.
	Healthy metav1.ConditionStatus `json:"healthy"`
	// Message is that condition's message.
	// +optional
	Message string `json:"message,omitempty"`
	// Objects are in the order in which they are applied.
	// +optional
	// +listType=atomic
	Objects []ObjectState `json:"objects,omitempty"`
}

// ObjectState is how an object stands.
type ObjectState struct {
	ObjectReference `json:",inline"`
	// Health is how the object stands.
	Health ObjectHealth `json:"health"`
	// Message is what is amiss with the object.
	// +optional
	Message string `json:"message,omitempty"`
	// Drifted is true if others have changed it.
	// +optional
	Drifted bool `json:"drifted,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseHistory is served at releases/history: the syncs whose renders are kept.
type ReleaseHistory struct {
	metav1.TypeMeta `json:",inline"`
	// The Release's name, namespace and UID.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Syncs are oldest first. Each is as it stood when the next began; the last is the current one.
	// +optional
	// +listType=atomic
	Syncs []SyncStatus `json:"syncs,omitempty"`
}
