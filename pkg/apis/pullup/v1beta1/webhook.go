package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Action is what an event asks for.
type Action string

const (
	// ActionCreate makes a set, unless it exists.
	ActionCreate Action = "create"
	// ActionUpdate gives a set a new event, if it exists.
	ActionUpdate Action = "update"
	// ActionApply does either.
	ActionApply Action = "apply"
	// ActionDelete deletes a set, if it exists.
	ActionDelete Action = "delete"
)

// WebhookSpec is what both kinds of webhook have.
type WebhookSpec struct {
	// Triggers are fired in this order.
	// +optional
	// +listType=atomic
	Triggers []WebhookTrigger `json:"triggers,omitempty"`
	// Action is a template that must give exactly create, update, apply or delete. It sees event, before any transform, and
	// action, which is the default.
	// +optional
	Action string `json:"action,omitempty"`
	// SecretToken is the secret that a caller must know. Whoever sets it must be allowed to get its Secret.
	// +optional
	SecretToken *SecretValue `json:"secretToken,omitempty"`
	// AllowUnauthenticated lets anyone call a webhook that has no secret. Without it, such a webhook refuses every call,
	// unless convoy-webhook runs with --allow-unauthenticated.
	// +optional
	AllowUnauthenticated bool `json:"allowUnauthenticated,omitempty"`
}

// WebhookTrigger names a Trigger to fire.
type WebhookTrigger struct {
	// Name is the Trigger's name.
	Name string `json:"name"`
	// Namespace is its namespace. The default is the webhook's. A Trigger of another must list this one in webhookNamespaces.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Transform is any JSON, and replaces the event for this Trigger. Each string in it is a template that sees event and
	// trigger. One that is one action ending in toJson gives a value of any type.
	// +optional
	Transform *runtime.RawExtension `json:"transform,omitempty"`
}

// SecretValue says where a secret is.
type SecretValue struct {
	// SecretKeyRef is a key of a Secret in the webhook's namespace. A line break at the end of its value does not count.
	// +optional
	SecretKeyRef *corev1.SecretKeySelector `json:"secretKeyRef,omitempty"`
}

// WebhookStatus holds a webhook's latest deliveries. The receiver may create no Event and change no GitRepository,
// so it notes here what has happened, and the controller manager does both.
type WebhookStatus struct {
	// Deliveries are the latest calls that reached a Trigger or told of a push, oldest first.
	// +optional
	// +listType=atomic
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// LastHandledDelivery is the number of the last that the controller manager has acted on.
	// +optional
	LastHandledDelivery int64 `json:"lastHandledDelivery,omitempty"`
}

// Delivery is one call of a webhook.
type Delivery struct {
	// Number counts the webhook's deliveries from 1.
	Number int64 `json:"number"`
	// Time is when it came.
	Time metav1.Time `json:"time"`
	// Outcomes say what became of it, for each Trigger that it reached.
	// +optional
	// +listType=atomic
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Push is set for a signed push event.
	// +optional
	Push *Push `json:"push,omitempty"`
}

// Outcome is what became of an event at one Trigger.
type Outcome struct {
	// Namespace is that of the Trigger and the ResourceTemplate.
	Namespace string `json:"namespace"`
	// Trigger is the Trigger's name.
	Trigger string `json:"trigger"`
	// TriggerUID is its UID.
	// +optional
	TriggerUID types.UID `json:"triggerUID,omitempty"`
	// Name is the ResourceTemplate's name.
	Name string `json:"name"`
	// Result is what was done.
	Result Result `json:"result"`
	// Error says why a write failed.
	// +optional
	Error string `json:"error,omitempty"`
}

// Result is what was done with a ResourceTemplate.
// +enum
type Result string

const (
	// ResultCreated means that it was created.
	ResultCreated Result = "Created"
	// ResultUpdated means that its event was replaced.
	ResultUpdated Result = "Updated"
	// ResultDeleted means that it was deleted.
	ResultDeleted Result = "Deleted"
	// ResultAlreadyExists means that create found it there, and wrote nothing.
	ResultAlreadyExists Result = "AlreadyExists"
	// ResultNotExist means that update or delete found none, and wrote nothing.
	ResultNotExist Result = "NotExist"
	// ResultCreateFailed means that it could not be created.
	ResultCreateFailed Result = "CreateFailed"
	// ResultUpdateFailed means that it could not be updated.
	ResultUpdateFailed Result = "UpdateFailed"
	// ResultDeleteFailed means that it could not be deleted.
	ResultDeleteFailed Result = "DeleteFailed"
)

// Push names a repository that was pushed to.
type Push struct {
	// Repository is its owner/name.
	Repository string `json:"repository"`
	// URL is the address that it is cloned from.
	// +optional
	URL string `json:"url,omitempty"`
}
