package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +genclient:noStatus
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Trigger describes a set of objects that is made for an event, such as a preview for a pull request.
type Trigger struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says what is made, under which name, and as whom.
	// +optional
	Spec TriggerSpec `json:"spec,omitempty"`
	// Status is empty. Each set reports in its own ResourceTemplate.
	// +optional
	Status TriggerStatus `json:"status,omitempty,omitzero"`
}

// TriggerSpec says what is made for an event, under which name, and as whom.
type TriggerSpec struct {
	// ResourceName is a template for the name of the set's ResourceTemplate, and must give a DNS subdomain. It sees event and
	// trigger. Events that give one name concern one set. An edit does not rename the sets that exist.
	ResourceName string `json:"resourceName"`
	// Patches describe the objects, which are applied in this order. An edit reaches every set.
	// +optional
	// +listType=atomic
	Patches []TriggerPatch `json:"patches,omitempty"`
	// Schema is a JSON Schema, draft 7, that each event must meet after the webhook's transform, whatever the action.
	// +optional
	// +patchStrategy=replace
	Schema *runtime.RawExtension `json:"schema,omitempty" patchStrategy:"replace"`
	// ServiceAccountName is the ServiceAccount of this namespace that reads the sources and writes the objects. The default is
	// the installation's convoy-deployer. Whoever creates or edits the Trigger must be allowed to impersonate that account.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// WebhookNamespaces are the namespaces, besides its own, whose webhooks may fire the Trigger.
	// +optional
	// +listType=set
	WebhookNamespaces []string `json:"webhookNamespaces,omitempty"`
	// TTL is the time after its last event at which a set is deleted. The default is never.
	// +optional
	TTL *metav1.Duration `json:"ttl,omitempty"`
	// MaxCount is the most sets that may exist. An event that would make one more is refused. The default is no limit.
	// +optional
	MaxCount *int32 `json:"maxCount,omitempty"`
}

// TriggerStatus is empty.
type TriggerStatus struct{}

// TriggerPatch describes one object, in the Trigger's namespace. Each string, but for an operation's op, path and from, is a
// template of its own that sees event, trigger and resource, which is the ResourceTemplate. Within merge and value, a string
// that is one action ending in toJson gives a value of any type.
type TriggerPatch struct {
	// APIVersion is the object's group and version, such as apps/v1.
	APIVersion string `json:"apiVersion"`
	// Kind is the object's kind, which must be one that lives in namespaces.
	Kind string `json:"kind"`
	// SourceName names an object of that kind to copy, which must exist. The copy follows its changes.
	// Without it, the object starts empty.
	// +optional
	SourceName string `json:"sourceName,omitempty"`
	// TargetName is the object's name. The default is the ResourceTemplate's.
	// +optional
	TargetName string `json:"targetName,omitempty"`
	// Merge is a strategic merge patch for Kubernetes' built-in kinds, and a JSON merge patch for others.
	// Its keys are templates too.
	// +optional
	Merge *runtime.RawExtension `json:"merge,omitempty"`
	// JSONPatch is applied after merge.
	// +optional
	// +listType=atomic
	JSONPatch []JSONPatchOperation `json:"jsonPatch,omitempty"`
}

// JSONPatchOperation is an operation of RFC 6902.
type JSONPatchOperation struct {
	// Op is add, remove, replace, copy, move or test.
	Op string `json:"op"`
	// Path is a JSON pointer to the field.
	Path string `json:"path"`
	// From is a JSON pointer to what is copied or moved.
	// +optional
	From string `json:"from,omitempty"`
	// Value is any JSON. Each string in it is a template.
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
	// Items are the Triggers.
	Items []Trigger `json:"items"`
}
