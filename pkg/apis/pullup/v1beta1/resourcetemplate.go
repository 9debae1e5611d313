package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AnnotationFiredAt is an annotation on a ResourceTemplate. It contains the time (RFC 3339) of the last event.
const AnnotationFiredAt = "convoy.kumodo.io/fired-at"

// AnnotationRestoredAt is an annotation on a ResourceTemplate. It contains the time (RFC 3339) when convoy's store was last
// restored from a snapshot. The Trigger's ttl counts from that time, because events that arrived after the snapshot are lost.
const AnnotationRestoredAt = "convoy.kumodo.io/restored-at"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ResourceTemplate represents one set of objects that was created from a Trigger, such as the preview environment of one pull
// request. It stores the last event for the set. It owns the objects, so deleting the ResourceTemplate deletes them.
// convoy-webhook creates, updates and deletes ResourceTemplates when events arrive.
type ResourceTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec refers to the Trigger and contains the event.
	// +optional
	Spec ResourceTemplateSpec `json:"spec,omitempty"`
	// Status reports which objects have been applied. It is set by convoy and is read-only.
	// +optional
	Status ResourceTemplateStatus `json:"status,omitempty"`
}

// ResourceTemplateSpec refers to a Trigger and contains an event.
type ResourceTemplateSpec struct {
	// TriggerRef refers to a Trigger in the same namespace. The event must match the Trigger's schema, and the Trigger's
	// resourceName must produce the name of this ResourceTemplate. Once it is set, it cannot be removed or changed to another
	// Trigger.
	// +optional
	TriggerRef *ObjectReference `json:"triggerRef,omitempty"`
	// Patches is normally a copy of the Trigger's patches, for information only: convoy applies the patches in the Trigger.
	// convoy applies this list instead if triggerRef is not set, or if triggerRef has no namespace and the Trigger has no spec.
	// It then acts as the ServiceAccount convoy-deployer. To write patches without triggerRef.namespace, you need permission to
	// impersonate that ServiceAccount.
	// +optional
	// +listType=atomic
	Patches []TriggerPatch `json:"patches,omitempty"`
	// Data contains the event.
	// +optional
	// +patchStrategy=replace
	Data TemplateData `json:"data,omitempty" patchStrategy:"replace"`
}

// TemplateData contains the event of a ResourceTemplate.
// +structType=atomic
type TemplateData struct {
	// Event is the last event, after the webhook's transform. It may be any JSON value. Templates read it as .event.
	// +optional
	Event *runtime.RawExtension `json:"event,omitempty"`
}

// ObjectReference identifies an object.
type ObjectReference struct {
	// APIVersion is the API group and version of the object.
	APIVersion string `json:"apiVersion"`
	// Kind is the kind of the object.
	Kind string `json:"kind"`
	// Namespace is the namespace of the object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the name of the object.
	Name string `json:"name"`
}

// ResourceTemplateStatus reports which objects of a ResourceTemplate have been applied.
type ResourceTemplateStatus struct {
	// ObservedGeneration is the metadata.generation that the status describes. It is 0 until the ResourceTemplate is first
	// reconciled.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Active lists the objects that the patches produce. convoy adds an object to the list before it creates the object, so a
	// listed object may not exist yet.
	// +optional
	// +listType=atomic
	Active []ObjectReference `json:"active,omitempty"`
	// LastUpdateTime is the time when convoy last created, changed or deleted one of the objects.
	// +optional
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
	// AppliedInputs is a digest of the event, the patches and the source objects that were last applied completely.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	AppliedInputs string `json:"appliedInputs,omitempty"`
	// ExpiresAt is the time when the ResourceTemplate will be deleted, unless another event arrives first. It is set only if the
	// Trigger has a ttl.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// Conditions contains the Ready condition, which is True when every object has been applied. It does not report whether the
	// objects are healthy.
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
	// Items is the list of ResourceTemplates.
	Items []ResourceTemplate `json:"items"`
}
