package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AnnotationFiredAt, on a ResourceTemplate, holds the time (RFC 3339) of its last event.
const AnnotationFiredAt = "convoy.kumodo.io/fired-at"

// AnnotationRestoredAt, on a ResourceTemplate, holds the time (RFC 3339) at which its store was last restored.
// Its Trigger's ttl counts from then, because the store has forgotten the later events.
const AnnotationRestoredAt = "convoy.kumodo.io/restored-at"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ResourceTemplate stands for one set of a Trigger's objects. It holds the set's last event and owns the objects,
// so deleting it deletes them. Webhooks write it.
type ResourceTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec holds the Trigger and the event.
	// +optional
	Spec ResourceTemplateSpec `json:"spec,omitempty"`
	// Status says what has been made.
	// +optional
	Status ResourceTemplateStatus `json:"status,omitempty"`
}

// ResourceTemplateSpec holds a Trigger and an event.
type ResourceTemplateSpec struct {
	// TriggerRef names a Trigger of this namespace. The event must meet its schema, and give this ResourceTemplate's name.
	// Once set, it cannot be changed.
	// +optional
	TriggerRef *ObjectReference `json:"triggerRef,omitempty"`
	// Patches are a copy of the Trigger's, to be read: only the Trigger's own are applied. Without triggerRef, or with one that names
	// no namespace and a Trigger that has no spec, these are applied, as the installation's convoy-deployer. Whoever writes patches
	// with no triggerRef.namespace must be allowed to impersonate that account.
	// +optional
	// +listType=atomic
	Patches []TriggerPatch `json:"patches,omitempty"`
	// Data holds the event.
	// +optional
	// +patchStrategy=replace
	Data TemplateData `json:"data,omitempty" patchStrategy:"replace"`
}

// TemplateData holds an event.
// +structType=atomic
type TemplateData struct {
	// Event is any JSON: the last event, after the webhook's transform.
	// +optional
	Event *runtime.RawExtension `json:"event,omitempty"`
}

// ObjectReference names an object.
type ObjectReference struct {
	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion"`
	// Kind is its kind.
	Kind string `json:"kind"`
	// Namespace is its namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is its name.
	Name string `json:"name"`
}

// ResourceTemplateStatus says what has been made.
type ResourceTemplateStatus struct {
	// ObservedGeneration is the generation that was last acted on, or 0 before that.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Active lists the objects that the patches give. One is listed before it is created, so that none can be forgotten.
	// +optional
	// +listType=atomic
	Active []ObjectReference `json:"active,omitempty"`
	// LastUpdateTime is when an object was last created, changed or deleted.
	// +optional
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
	// AppliedInputs is a digest of the event, patches and sources that were last applied whole.
	// +optional
	AppliedInputs string `json:"appliedInputs,omitempty"`
	// ExpiresAt is when the Trigger's ttl ends, unless another event comes.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// Conditions hold Ready, which is true when every object has been applied. It says nothing of their health.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}

// Reasons of a ResourceTemplate's Ready condition.
const (
	ReasonApplied            = "Applied"
	ReasonTriggerNotFound    = "TriggerNotFound"
	ReasonInvalidPatch       = "InvalidPatch"
	ReasonSourceNotFound     = "SourceNotFound"
	ReasonResourceExists     = "ResourceExists"
	ReasonWaitingForDeletion = "WaitingForDeletion"
	ReasonRestored           = "Restored"
	ReasonCreateFailed       = "CreateFailed"
	ReasonPatchFailed        = "PatchFailed"
	ReasonDeleteFailed       = "DeleteFailed"
	ReasonFailed             = "Failed"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ResourceTemplateList is a list of ResourceTemplates.
type ResourceTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the ResourceTemplates.
	Items []ResourceTemplate `json:"items"`
}
