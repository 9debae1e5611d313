package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// LifecycleStatus has an entry for each hook that has begun to run in the current sync.
// +structType=atomic
type LifecycleStatus struct {
	// PreSync are the runs of the preSync hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PreSync []LifecycleHookStatus `json:"preSync,omitempty"`
	// PostSync are the runs of the postSync hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PostSync []LifecycleHookStatus `json:"postSync,omitempty"`
	// SyncFailed are the runs of the syncFailed hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	SyncFailed []LifecycleHookStatus `json:"syncFailed,omitempty"`
	// PreDelete are the runs of the preDelete hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PreDelete []LifecycleHookStatus `json:"preDelete,omitempty"`
	// PostDelete are the runs of the postDelete hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PostDelete []LifecycleHookStatus `json:"postDelete,omitempty"`
}

// HookSource is where a hook is defined.
// +enum
type HookSource string

const (
	// HookFromLifecycle is defined in the Release.
	HookFromLifecycle HookSource = "lifecycle"
	// HookFromChart is a rendered object with Helm's or Argo CD's hook annotation.
	HookFromChart HookSource = "chart"
)

// HookState is how a run stands.
// +enum
type HookState string

const (
	// HookRunning has not ended. Its message says so if it cannot start.
	HookRunning HookState = "Running"
	// HookSucceeded ended well.
	HookSucceeded HookState = "Succeeded"
	// HookFailed ended badly, was refused, or vanished.
	HookFailed HookState = "Failed"
	// HookTimedOut was stopped at its timeout.
	HookTimedOut HookState = "TimedOut"
	// HookSkipped was passed by at someone's request.
	HookSkipped HookState = "Skipped"
)

// StopReason is why a run is being stopped.
// +enum
type StopReason string

const (
	// StopTimeout ends in the state TimedOut.
	StopTimeout StopReason = "Timeout"
	// StopSkip ends in the state Skipped.
	StopSkip StopReason = "Skip"
	// StopWithdrawal takes back a run whose containers never started, and leaves no entry.
	StopWithdrawal StopReason = "Withdrawal"
)

// LifecycleHookStatus is the latest run of a hook.
type LifecycleHookStatus struct {
	// Name is the hook's name. That of a hook in the render is <kind>/<name>.
	Name string `json:"name"`
	// Source is where the hook is defined.
	Source HookSource `json:"source"`
	// State is how the run stands.
	State HookState `json:"state"`
	// Message says why the run failed, or what holds it up.
	// +optional
	Message string `json:"message,omitempty"`
	// Weight is the hook's weight.
	Weight int32 `json:"weight"`
	// Sync is the number of the sync that the run belongs to.
	// +optional
	Sync int64 `json:"sync,omitempty"`
	// RenderRef is the digest of that sync's render.
	// +optional
	RenderRef string `json:"renderRef,omitempty"`
	// Attempt counts the hook's runs within the sync, from 1.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
	// APIVersion is the workload's API version.
	APIVersion string `json:"apiVersion"`
	// Kind is the workload's kind.
	Kind string `json:"kind"`
	// ResourceName is the workload's name.
	ResourceName string `json:"resourceName"`
	// ResourceNamespace is the workload's namespace.
	ResourceNamespace string `json:"resourceNamespace"`
	// ResourceUID is the workload's UID. It is stored before the workload may start, so without it nothing has run.
	// +optional
	ResourceUID types.UID `json:"resourceUID,omitempty"`
	// TemplateDigest identifies the template that the run was made from, so that an edit can be noticed.
	// It is empty if the template could not be expanded.
	// +optional
	TemplateDigest string `json:"templateDigest,omitempty"`
	// Timeout is the hook's timeout, kept here for a run that outlives its hook.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// CleanupAfter lists the outcomes, Succeeded or Failed, after which the workload is deleted.
	// +optional
	// +listType=atomic
	CleanupAfter []HookState `json:"cleanupAfter,omitempty"`
	// StartedAt is when the run began. The timeout counts from here.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// CompletedAt is when the run was seen to have ended.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
	// CleanedUpAt is when the workload was deleted.
	// +optional
	CleanedUpAt *metav1.Time `json:"cleanedUpAt,omitempty"`
	// CleanupRefusal is the target's answer if it refused to delete the workload.
	// +optional
	CleanupRefusal string `json:"cleanupRefusal,omitempty"`
	// FollowUpAction is what follows from the run's failure.
	// +optional
	FollowUpAction FailureAction `json:"followUpAction,omitempty"`
	// Stopping is set while the run's Pods are being stopped.
	// +optional
	Stopping StopReason `json:"stopping,omitempty"`
	// Request is the last Retry or Skip that was asked of the hook in this sync.
	// +optional
	Request *Request `json:"request,omitempty"`
}

// OpenPhase is the phase whose hooks may start.
// +structType=atomic
type OpenPhase struct {
	// Sync is the number of the sync, or 0 in the deletion of a Release that never synced.
	Sync int64 `json:"sync"`
	// Phase is the phase that is open.
	Phase HookPhase `json:"phase"`
}

// HookResult is how the hooks of a phase stand together.
// +enum
type HookResult string

const (
	// ResultRunning means that some have yet to finish.
	ResultRunning HookResult = "Running"
	// ResultPassed means that none holds the Release back.
	ResultPassed HookResult = "Passed"
	// ResultBlocked means that one failed with onFailure: Fail.
	ResultBlocked HookResult = "Blocked"
)

// HookVerdict is the executor's answer to an open phase.
// +structType=atomic
type HookVerdict struct {
	// Sync is the number of the sync.
	Sync int64 `json:"sync"`
	// Phase is the phase that result is about.
	// +optional
	Phase HookPhase `json:"phase,omitempty"`
	// Inputs is a digest of the Release's lifecycle, labels and annotations. An edit to them makes the verdict stale.
	Inputs string `json:"inputs"`
	// Result is how the hooks of the phase stand.
	// +optional
	Result HookResult `json:"result,omitempty"`
	// Pending are the hooks that are still to start in this sync, or in the open phase of a failure or a deletion.
	// +optional
	// +listType=atomic
	Pending []HookReference `json:"pending,omitempty"`
	// Message names the hooks whose if expression is broken.
	// +optional
	Message string `json:"message,omitempty"`
}

// HookReference names a hook of a Release.
type HookReference struct {
	// Phase is the hook's phase.
	Phase HookPhase `json:"phase"`
	// Name is the hook's name.
	Name string `json:"name"`
}

// RunReference names one run of a hook.
type RunReference struct {
	HookReference `json:",inline"`
	// Sync is the number of the sync.
	Sync int64 `json:"sync"`
	// Attempt is the run's number within the sync. In a Skip, 0 means a hook that has yet to start.
	Attempt int32 `json:"attempt"`
}
