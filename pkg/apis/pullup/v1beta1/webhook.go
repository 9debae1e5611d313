package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Action is the operation that an event performs on a ResourceTemplate.
type Action string

const (
	// ActionCreate creates the ResourceTemplate if it does not exist.
	ActionCreate Action = "create"
	// ActionUpdate replaces the event in the ResourceTemplate if the ResourceTemplate exists.
	ActionUpdate Action = "update"
	// ActionApply creates the ResourceTemplate, or replaces its event if it already exists.
	ActionApply Action = "apply"
	// ActionDelete deletes the ResourceTemplate if it exists.
	ActionDelete Action = "delete"
)

// WebhookSpec contains the fields that HTTPWebhooks and GitHubWebhooks have in common.
type WebhookSpec struct {
	// Triggers are the Triggers to fire, in order. Nothing is written unless every Trigger accepts the event.
	// +optional
	// +listType=atomic
	Triggers []WebhookTrigger `json:"triggers,omitempty"`
	// Action is a Go template that overrides the action. It must produce exactly create, update, apply or delete. It can read the
	// variable event, which is the event before any transform, and the variable action, which is the default action. The default
	// action comes from the request for an HTTPWebhook, and from the type of event for a GitHubWebhook.
	// +optional
	Action string `json:"action,omitempty"`
	// SecretToken refers to the secret that authenticates requests. To set it, you need permission to get the Secret.
	// +optional
	SecretToken *SecretValue `json:"secretToken,omitempty"`
	// AllowUnauthenticated allows anyone to call the webhook if it has no secret. The default is false, so a webhook without a
	// secret rejects every request, unless convoy-webhook runs with --allow-unauthenticated.
	// +optional
	AllowUnauthenticated bool `json:"allowUnauthenticated,omitempty"`
}

// WebhookTrigger refers to a Trigger that a webhook fires.
type WebhookTrigger struct {
	// Name is the name of the Trigger.
	Name string `json:"name"`
	// Namespace is the namespace of the Trigger. The default is the webhook's namespace. A Trigger in another namespace must list
	// the webhook's namespace in spec.webhookNamespaces.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Transform is a JSON value that this Trigger receives instead of the original event. Each string in it is expanded as a Go
	// template, which can read the variables event and trigger. A string that consists of a single template action that ends in
	// toJson becomes a JSON value of any type instead of a string. By default, the Trigger receives the original event.
	// +optional
	Transform *runtime.RawExtension `json:"transform,omitempty"`
}

// SecretValue refers to a secret value.
type SecretValue struct {
	// SecretKeyRef selects a key of a Secret in the webhook's namespace. A line break at the end of the value is ignored.
	// +optional
	SecretKeyRef *corev1.SecretKeySelector `json:"secretKeyRef,omitempty"`
}

// WebhookStatus lists the most recent deliveries of a webhook. convoy-webhook has no permission to create Events or to change
// GitRepositories. It records each delivery here instead, and the controller manager then creates the Events and requests the
// polls.
type WebhookStatus struct {
	// Deliveries are the most recent requests that reached a Trigger or reported a push, oldest first. The last 10 are kept, or
	// up to 100 while the controller manager has not handled them. Requests that were rejected before any write are not listed.
	// +optional
	// +listType=atomic
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// LastHandledDelivery is the number of the last delivery that the controller manager has handled.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	LastHandledDelivery int64 `json:"lastHandledDelivery,omitempty"`
	// LatestEvents describe the newest event from GitHub for each ResourceTemplate, so that an older event that arrives later can
	// be ignored. The 200 most recently changed entries are kept, including those of deleted ResourceTemplates.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	LatestEvents []LatestEvent `json:"latestEvents,omitempty"`
}

// LatestEvent describes the newest event about one pull request, branch or tag that was sent to a ResourceTemplate.
type LatestEvent struct {
	// ResourceTemplate is the namespace and name of the ResourceTemplate, as namespace/name.
	ResourceTemplate string `json:"resourceTemplate"`
	// Subject identifies the pull request as owner/repository#number, or the branch or tag as owner/repository:ref.
	Subject string `json:"subject"`
	// Time is the time of the event according to GitHub.
	Time metav1.Time `json:"time"`
	// Action is the action that the event had.
	Action Action `json:"action"`
	// Commit is the latest commit of the pull request, branch or tag.
	// +optional
	Commit string `json:"commit,omitempty"`
	// PreviousCommit is the commit that was the latest before that commit, if it is known.
	// +optional
	PreviousCommit string `json:"previousCommit,omitempty"`
	// Closed is true if the pull request was closed, or if the branch or tag was deleted.
	// +optional
	Closed bool `json:"closed,omitempty"`
}

// Delivery describes one request to a webhook.
type Delivery struct {
	// Number is the sequence number of the delivery for this webhook, starting at 1.
	Number int64 `json:"number"`
	// Time is the time when the delivery was recorded.
	Time metav1.Time `json:"time"`
	// Outcomes are the results of the delivery, one for each Trigger that it reached.
	// +optional
	// +listType=atomic
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Push identifies the repository that was pushed to. It is set only for a signed push event from GitHub.
	// +optional
	Push *Push `json:"push,omitempty"`
}

// Outcome is the result of an event for one Trigger.
type Outcome struct {
	// Namespace is the namespace of the Trigger and the ResourceTemplate.
	Namespace string `json:"namespace"`
	// Trigger is the name of the Trigger.
	Trigger string `json:"trigger"`
	// TriggerUID is the UID of the Trigger. The controller manager needs it to record an Event on the Trigger.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	TriggerUID types.UID `json:"triggerUID,omitempty"`
	// Name is the name of the ResourceTemplate.
	Name string `json:"name"`
	// Result is the effect of the event on the ResourceTemplate.
	Result Result `json:"result"`
	// Error explains why the ResourceTemplate could not be written.
	// +optional
	Error string `json:"error,omitempty"`
}

// Result is the effect of an event on a ResourceTemplate.
// +enum
type Result string

const (
	// ResultCreated means that the ResourceTemplate was created.
	ResultCreated Result = "Created"
	// ResultUpdated means that the event in the ResourceTemplate was replaced.
	ResultUpdated Result = "Updated"
	// ResultDeleted means that the ResourceTemplate was deleted.
	ResultDeleted Result = "Deleted"
	// ResultAlreadyExists means that the action was create and the ResourceTemplate already existed. Nothing was changed.
	ResultAlreadyExists Result = "AlreadyExists"
	// ResultNotExist means that the action was update or delete and the ResourceTemplate did not exist. Nothing was changed.
	ResultNotExist Result = "NotExist"
	// ResultOutdated means that a newer event from GitHub had already arrived. Nothing was changed.
	ResultOutdated Result = "Outdated"
	// ResultCreateFailed means that the ResourceTemplate could not be created.
	ResultCreateFailed Result = "CreateFailed"
	// ResultUpdateFailed means that the ResourceTemplate could not be updated.
	ResultUpdateFailed Result = "UpdateFailed"
	// ResultDeleteFailed means that the ResourceTemplate could not be deleted.
	ResultDeleteFailed Result = "DeleteFailed"
)

// Push identifies a Git repository that was pushed to.
type Push struct {
	// Repository is the name of the repository, as owner/repository.
	Repository string `json:"repository"`
	// URL is the clone URL of the repository.
	// +optional
	URL string `json:"url,omitempty"`
}
