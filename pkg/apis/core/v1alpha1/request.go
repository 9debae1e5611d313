package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Action is what a request asks for.
// +enum
type Action string

const (
	// ActionSync begins a sync, in which every hook runs.
	ActionSync Action = "Sync"
	// ActionRetry runs a finished hook again.
	ActionRetry Action = "Retry"
	// ActionSkip passes a hook by, and stops it if it is running.
	ActionSkip Action = "Skip"
)

// Request is a post to releases/sync or releases/hookaction, as the API server stored it.
type Request struct {
	// ID rises with each request to the Release.
	ID int64 `json:"id"`
	// Action is what was asked for.
	Action Action `json:"action"`
	// User is who asked, as the API server authenticated them.
	User string `json:"user"`
	// RequestedAt is when.
	RequestedAt metav1.Time `json:"requestedAt"`
	// Run is the run that a Retry or a Skip means.
	// +optional
	Run *RunReference `json:"run,omitempty"`
	// Reason is why, in the user's words.
	// +optional
	Reason string `json:"reason,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// SyncRequest is posted to releases/sync. It has convoy look at the source and begin a sync, in which every hook runs.
type SyncRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A UID, if set, must be the Release's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Status is the request as the server stored it. The Release's status.lastHandledSyncRequest echoes its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookAction is posted to releases/hookaction, to retry or skip a hook.
type HookAction struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A UID, if set, must be the Release's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec is what is asked for.
	Spec HookActionSpec `json:"spec"`
	// Status is the request as the server stored it. The Release's status.lastHandledHookAction echoes its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero"`
}

// HookActionSpec asks to retry or skip a hook.
type HookActionSpec struct {
	// Action is Retry or Skip.
	Action Action `json:"action"`
	// Run is the run that is meant. The request is refused if that is no longer the hook's latest.
	Run RunReference `json:"run"`
	// Reason is why. It is kept with the run's record.
	// +optional
	Reason string `json:"reason,omitempty"`
}
