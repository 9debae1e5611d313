package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +genclient:noStatus
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Trigger describes a set of objects to create for an event, such as a preview environment for a pull request. An HTTPWebhook or
// a GitHubWebhook fires the Trigger. Each set of objects is represented by a ResourceTemplate.
type Trigger struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec describes the objects to create, how each set is named, and the identity that creates them.
	// +optional
	Spec TriggerSpec `json:"spec,omitempty"`
	// Status is always empty. The status of each set of objects is in its ResourceTemplate.
	// +optional
	Status TriggerStatus `json:"status,omitempty,omitzero"`
}

// TriggerSpec describes the objects to create for an event, how each set is named, and the identity that creates them.
type TriggerSpec struct {
	// ResourceName is a Go template for the name of the ResourceTemplate, such as "shop-pr-{{ .event.number }}". It can read the
	// variables event and trigger, and must produce a DNS subdomain. Events that produce the same name act on the same set of
	// objects. Changing this field does not rename existing ResourceTemplates.
	ResourceName string `json:"resourceName"`
	// Patches describes the objects to create, one for each entry. They are applied in order. A change to this field is applied
	// to all existing ResourceTemplates of the Trigger.
	// +optional
	// +listType=atomic
	Patches []TriggerPatch `json:"patches,omitempty"`
	// Schema is a JSON Schema (draft 7) that each event must match after the webhook's transform. It applies to every action,
	// including delete. It must not refer to files or URLs. By default, any event is accepted.
	// +optional
	// +patchStrategy=replace
	Schema *runtime.RawExtension `json:"schema,omitempty" patchStrategy:"replace"`
	// ServiceAccountName is the name of the ServiceAccount, in the Trigger's namespace, that convoy uses to read the source
	// objects and to write the new objects. The default is the ServiceAccount convoy-deployer in convoy's own namespace. To
	// create or edit the Trigger, you need permission to impersonate the ServiceAccount.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// WebhookNamespaces are the other namespaces whose webhooks may fire this Trigger. Webhooks in the Trigger's own namespace
	// always may.
	// +optional
	// +listType=set
	WebhookNamespaces []string `json:"webhookNamespaces,omitempty"`
	// TTL is the time after its last event at which a ResourceTemplate and its objects are deleted. It must be positive. By
	// default, ResourceTemplates do not expire.
	// +optional
	TTL *metav1.Duration `json:"ttl,omitempty"`
	// MaxCount is the maximum number of ResourceTemplates for this Trigger. An event that would create one more is rejected with
	// the HTTP status 429. It must be at least 1. By default, there is no limit.
	// +optional
	MaxCount *int32 `json:"maxCount,omitempty"`
}

// TriggerStatus has no fields.
type TriggerStatus struct{}

// TriggerPatch describes one object to create in the Trigger's namespace. Each string in it is expanded as a separate Go
// template, except the op, path and from of a JSON patch operation. Templates can read the variables event, trigger and resource,
// which is the ResourceTemplate. In merge and value, a string that consists of a single template action that ends in toJson, such
// as "{{ .event.replicas | toJson }}", becomes a JSON value of any type instead of a string.
type TriggerPatch struct {
	// APIVersion is the API group and version of the object, such as apps/v1.
	APIVersion string `json:"apiVersion"`
	// Kind is the kind of the object. It must be a namespaced kind.
	Kind string `json:"kind"`
	// SourceName is the name of an existing object of the same kind, in the Trigger's namespace, to copy as the starting point.
	// When that object changes, the copy is updated. If this field is not set, the new object starts empty.
	// +optional
	SourceName string `json:"sourceName,omitempty"`
	// TargetName is the name of the object to create. The default is the name of the ResourceTemplate.
	// +optional
	TargetName string `json:"targetName,omitempty"`
	// Merge is a patch to apply to the object. It is a strategic merge patch for kinds that are built into Kubernetes, and a JSON
	// merge patch for other kinds, including Releases. It must be an object. Its keys are expanded as templates too.
	// +optional
	Merge *runtime.RawExtension `json:"merge,omitempty"`
	// JSONPatch is a JSON patch (RFC 6902) to apply after merge.
	// +optional
	// +listType=atomic
	JSONPatch []JSONPatchOperation `json:"jsonPatch,omitempty"`
}

// JSONPatchOperation is one operation of a JSON patch (RFC 6902).
type JSONPatchOperation struct {
	// Op is the operation: add, remove, replace, copy, move or test.
	Op string `json:"op"`
	// Path is a JSON pointer to the field, such as /spec/replicas.
	Path string `json:"path"`
	// From is a JSON pointer to the field to copy or move. It is required for the operations copy and move.
	// +optional
	From string `json:"from,omitempty"`
	// Value is the value for the operations add, replace and test. It may be any JSON value. Each string in it is expanded as a
	// Go template.
	// +optional
	Value *runtime.RawExtension `json:"value,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// TriggerList is a list of Triggers.
type TriggerList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of Triggers.
	Items []Trigger `json:"items"`
}
