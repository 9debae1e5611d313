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
	PreSync []LifecycleHookStatus `json:"preSync,omitempty" protobuf:"bytes,1,rep,name=preSync"`
	// PostSync are the runs of the postSync hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PostSync []LifecycleHookStatus `json:"postSync,omitempty" protobuf:"bytes,2,rep,name=postSync"`
	// SyncFailed are the runs of the syncFailed hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	SyncFailed []LifecycleHookStatus `json:"syncFailed,omitempty" protobuf:"bytes,3,rep,name=syncFailed"`
	// PreDelete are the runs of the preDelete hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PreDelete []LifecycleHookStatus `json:"preDelete,omitempty" protobuf:"bytes,4,rep,name=preDelete"`
	// PostDelete are the runs of the postDelete hooks.
	// +optional
	// +listType=map
	// +listMapKey=name
	PostDelete []LifecycleHookStatus `json:"postDelete,omitempty" protobuf:"bytes,5,rep,name=postDelete"`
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
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Source is where the hook is defined.
	Source HookSource `json:"source" protobuf:"bytes,2,opt,name=source,casttype=HookSource"`
	// State is how the run stands.
	State HookState `json:"state" protobuf:"bytes,3,opt,name=state,casttype=HookState"`
	// Message says why the run failed, or what holds it up.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,4,opt,name=message"`
	// Weight is the hook's weight.
	Weight int32 `json:"weight" protobuf:"varint,5,opt,name=weight"`
	// Sync is the number of the sync that the run belongs to.
	// +optional
	Sync int64 `json:"sync,omitempty" protobuf:"varint,6,opt,name=sync"`
	// RenderRef is the digest of that sync's render.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,7,opt,name=renderRef"`
	// Attempt counts the hook's runs within the sync, from 1.
	// +optional
	Attempt int32 `json:"attempt,omitempty" protobuf:"varint,8,opt,name=attempt"`
	// APIVersion is the workload's API version.
	APIVersion string `json:"apiVersion" protobuf:"bytes,9,opt,name=apiVersion"`
	// Kind is the workload's kind.
	Kind string `json:"kind" protobuf:"bytes,10,opt,name=kind"`
	// ResourceName is the workload's name.
	ResourceName string `json:"resourceName" protobuf:"bytes,11,opt,name=resourceName"`
	// ResourceNamespace is the workload's namespace.
	ResourceNamespace string `json:"resourceNamespace" protobuf:"bytes,12,opt,name=resourceNamespace"`
	// ResourceUID is the workload's UID. It is stored before the workload may start, so without it nothing has run.
	// +optional
	ResourceUID types.UID `json:"resourceUID,omitempty" protobuf:"bytes,13,opt,name=resourceUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// TemplateDigest identifies the template that the run was made from, so that an edit can be noticed.
	// It is empty if the template could not be expanded.
	// +optional
	TemplateDigest string `json:"templateDigest,omitempty" protobuf:"bytes,14,opt,name=templateDigest"`
	// Timeout is the hook's timeout, kept here for a run that outlives its hook.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,15,opt,name=timeout"`
	// CleanupAfter lists the outcomes, Succeeded or Failed, after which the workload is deleted.
	// +optional
	// +listType=atomic
	CleanupAfter []HookState `json:"cleanupAfter,omitempty" protobuf:"bytes,16,rep,name=cleanupAfter,casttype=HookState"`
	// StartedAt is when the run began. The timeout counts from here.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,17,opt,name=startedAt"`
	// CompletedAt is when the run was seen to have ended.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty" protobuf:"bytes,18,opt,name=completedAt"`
	// CleanedUpAt is when the workload was deleted.
	// +optional
	CleanedUpAt *metav1.Time `json:"cleanedUpAt,omitempty" protobuf:"bytes,19,opt,name=cleanedUpAt"`
	// CleanupRefusal is the target's answer if it refused to delete the workload.
	// +optional
	CleanupRefusal string `json:"cleanupRefusal,omitempty" protobuf:"bytes,20,opt,name=cleanupRefusal"`
	// FollowUpAction is what follows from the run's failure.
	// +optional
	FollowUpAction FailureAction `json:"followUpAction,omitempty" protobuf:"bytes,21,opt,name=followUpAction,casttype=FailureAction"`
	// Stopping is set while the run's Pods are being stopped.
	// +optional
	Stopping StopReason `json:"stopping,omitempty" protobuf:"bytes,22,opt,name=stopping,casttype=StopReason"`
	// Request is the last Retry or Skip that was asked of the hook in this sync.
	// +optional
	Request *Request `json:"request,omitempty" protobuf:"bytes,23,opt,name=request"`
	// PodUID is the UID of the only Pod that may start, if the workload is a Job that asks for one Pod and no retries.
	// It is stored before the Pod's scheduling gate is removed.
	// +optional
	PodUID types.UID `json:"podUID,omitempty" protobuf:"bytes,24,opt,name=podUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// RecordFailure says why the HookRun of a finished run is missing, or lacks its logs. While it is set, the executor
	// tries again and keeps the workload.
	// +optional
	RecordFailure string `json:"recordFailure,omitempty" protobuf:"bytes,25,opt,name=recordFailure"`
}

// OpenPhase is the phase whose hooks may start.
// +structType=atomic
type OpenPhase struct {
	// Sync is the number of the sync, or 0 in the deletion of a Release that never synced.
	Sync int64 `json:"sync" protobuf:"varint,1,opt,name=sync"`
	// Phase is the phase that is open.
	Phase HookPhase `json:"phase" protobuf:"bytes,2,opt,name=phase,casttype=HookPhase"`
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
	Sync int64 `json:"sync" protobuf:"varint,1,opt,name=sync"`
	// Phase is the phase that result is about.
	// +optional
	Phase HookPhase `json:"phase,omitempty" protobuf:"bytes,2,opt,name=phase,casttype=HookPhase"`
	// Inputs is a digest of the Release's lifecycle, labels and annotations. An edit to them makes the verdict stale.
	Inputs string `json:"inputs" protobuf:"bytes,3,opt,name=inputs"`
	// Result is how the hooks of the phase stand.
	// +optional
	Result HookResult `json:"result,omitempty" protobuf:"bytes,4,opt,name=result,casttype=HookResult"`
	// Pending are the hooks that are still to start in this sync, or in the open phase of a failure or a deletion.
	// +optional
	// +listType=atomic
	Pending []HookReference `json:"pending,omitempty" protobuf:"bytes,5,rep,name=pending"`
	// Message names the hooks whose if expression is broken.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,6,opt,name=message"`
}

// HookReference names a hook of a Release.
type HookReference struct {
	// Phase is the hook's phase.
	Phase HookPhase `json:"phase" protobuf:"bytes,1,opt,name=phase,casttype=HookPhase"`
	// Name is the hook's name.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
}

// RunReference names one run of a hook.
type RunReference struct {
	HookReference `json:",inline" protobuf:"bytes,1,opt,name=hookReference"`
	// Sync is the number of the sync.
	Sync int64 `json:"sync" protobuf:"varint,2,opt,name=sync"`
	// Attempt is the run's number within the sync. In a Skip, 0 means a hook that has yet to start.
	Attempt int32 `json:"attempt" protobuf:"varint,3,opt,name=attempt"`
}
