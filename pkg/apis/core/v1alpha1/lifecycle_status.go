package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// LifecycleStatus contains an entry for each hook that has started in the current sync. Each entry describes the hook's latest
// run.
// +structType=atomic
type LifecycleStatus struct {
	// PreSync is the status of each preSync hook that has started.
	// +optional
	// +listType=map
	// +listMapKey=name
	PreSync []LifecycleHookStatus `json:"preSync,omitempty" protobuf:"bytes,1,rep,name=preSync"`
	// PostSync is the status of each postSync hook that has started.
	// +optional
	// +listType=map
	// +listMapKey=name
	PostSync []LifecycleHookStatus `json:"postSync,omitempty" protobuf:"bytes,2,rep,name=postSync"`
	// SyncFailed is the status of each syncFailed hook that has started.
	// +optional
	// +listType=map
	// +listMapKey=name
	SyncFailed []LifecycleHookStatus `json:"syncFailed,omitempty" protobuf:"bytes,3,rep,name=syncFailed"`
	// PreDelete is the status of each preDelete hook that has started.
	// +optional
	// +listType=map
	// +listMapKey=name
	PreDelete []LifecycleHookStatus `json:"preDelete,omitempty" protobuf:"bytes,4,rep,name=preDelete"`
	// PostDelete is the status of each postDelete hook that has started.
	// +optional
	// +listType=map
	// +listMapKey=name
	PostDelete []LifecycleHookStatus `json:"postDelete,omitempty" protobuf:"bytes,5,rep,name=postDelete"`
	// Test is the status of each test hook of the chart that has started.
	// +optional
	// +listType=map
	// +listMapKey=name
	Test []LifecycleHookStatus `json:"test,omitempty" protobuf:"bytes,6,rep,name=test"`
}

// HookSource is the place where a hook is defined.
// +enum
type HookSource string

const (
	// HookFromLifecycle means that the hook is defined in the Release's lifecycle field.
	HookFromLifecycle HookSource = "lifecycle"
	// HookFromChart means that the hook is a rendered object with a Helm or Argo CD hook annotation.
	HookFromChart HookSource = "chart"
	// HookFromPolicy means that the hook is defined in a ReleasePolicy that selects the Release.
	HookFromPolicy HookSource = "policy"
)

// HookState is the state of a run of a hook.
// +enum
type HookState string

const (
	// HookRunning means that the run has not finished. If it cannot start, the message says why.
	HookRunning HookState = "Running"
	// HookSucceeded means that the run succeeded.
	HookSucceeded HookState = "Succeeded"
	// HookFailed means that the run failed, that its workload could not be created, or that its workload was deleted before
	// convoy read the result.
	HookFailed HookState = "Failed"
	// HookTimedOut means that convoy stopped the run because it exceeded its timeout.
	HookTimedOut HookState = "TimedOut"
	// HookSkipped means that a user skipped the hook.
	HookSkipped HookState = "Skipped"
)

// StopReason is the reason why convoy is stopping a run.
// +enum
type StopReason string

const (
	// StopTimeout means that the run exceeded its timeout. Its state will be TimedOut.
	StopTimeout StopReason = "Timeout"
	// StopSkip means that a user skipped the hook. Its state will be Skipped.
	StopSkip StopReason = "Skip"
	// StopWithdrawal means that the run is no longer needed and its containers have not started. Its status entry will be
	// removed.
	StopWithdrawal StopReason = "Withdrawal"
)

// LifecycleHookStatus describes the latest run of a hook. The workload of a run is the object that convoy created for it, usually
// a Job or a Pod.
type LifecycleHookStatus struct {
	// Name is the name of the hook. For a hook in a chart, it has the form kind/name. For a hook of a ReleasePolicy, it has
	// the form policy/POLICY/HOOK.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Source is the place where the hook is defined.
	Source HookSource `json:"source" protobuf:"bytes,2,opt,name=source,casttype=HookSource"`
	// State is the state of the run.
	State HookState `json:"state" protobuf:"bytes,3,opt,name=state,casttype=HookState"`
	// Message explains why the run failed, or what it is waiting for.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,4,opt,name=message"`
	// Weight is the weight of the hook.
	Weight int32 `json:"weight" protobuf:"varint,5,opt,name=weight"`
	// Sync is the number of the sync that the run belongs to.
	// +optional
	Sync int64 `json:"sync,omitempty" protobuf:"varint,6,opt,name=sync"`
	// RenderRef is the digest of the render that the sync applies.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,7,opt,name=renderRef"`
	// Attempt is the number of this run among the hook's runs in the sync, starting at 1.
	// +optional
	Attempt int32 `json:"attempt,omitempty" protobuf:"varint,8,opt,name=attempt"`
	// APIVersion is the API version of the workload.
	APIVersion string `json:"apiVersion" protobuf:"bytes,9,opt,name=apiVersion"`
	// Kind is the kind of the workload. It is Approval for a hook of that type, which has no workload.
	Kind string `json:"kind" protobuf:"bytes,10,opt,name=kind"`
	// ResourceName is the name of the workload.
	ResourceName string `json:"resourceName" protobuf:"bytes,11,opt,name=resourceName"`
	// ResourceNamespace is the namespace of the workload.
	ResourceNamespace string `json:"resourceNamespace" protobuf:"bytes,12,opt,name=resourceNamespace"`
	// ResourceUID is the UID of the workload. convoy stores it before the workload is allowed to start, so nothing has run while
	// it is empty.
	// +optional
	ResourceUID types.UID `json:"resourceUID,omitempty" protobuf:"bytes,13,opt,name=resourceUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// TemplateDigest is a digest of the template that the workload was created from. convoy uses it to detect that the hook was
	// edited. It is empty if the template could not be expanded.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	TemplateDigest string `json:"templateDigest,omitempty" protobuf:"bytes,14,opt,name=templateDigest"`
	// Timeout is a copy of the hook's timeout, which still applies if the hook is removed during the run.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,15,opt,name=timeout"`
	// CleanupAfter lists the outcomes, Succeeded or Failed, after which convoy deletes the workload.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	CleanupAfter []HookState `json:"cleanupAfter,omitempty" protobuf:"bytes,16,rep,name=cleanupAfter,casttype=HookState"`
	// StartedAt is the time when the run started. The timeout counts from this time.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,17,opt,name=startedAt"`
	// CompletedAt is the time when convoy observed that the run had finished.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty" protobuf:"bytes,18,opt,name=completedAt"`
	// CleanedUpAt is the time when convoy deleted the workload.
	// +optional
	CleanedUpAt *metav1.Time `json:"cleanedUpAt,omitempty" protobuf:"bytes,19,opt,name=cleanedUpAt"`
	// CleanupRefusal is the error from the target cluster if it rejected the cleanup of the workload.
	// +optional
	CleanupRefusal string `json:"cleanupRefusal,omitempty" protobuf:"bytes,20,opt,name=cleanupRefusal"`
	// FollowUpAction is the hook's onFailure value. It is set only if the run failed or timed out.
	// +optional
	FollowUpAction FailureAction `json:"followUpAction,omitempty" protobuf:"bytes,21,opt,name=followUpAction,casttype=FailureAction"`
	// Stopping is the reason why convoy is stopping the run. It is set only while the run's Pods are being stopped.
	// +optional
	Stopping StopReason `json:"stopping,omitempty" protobuf:"bytes,22,opt,name=stopping,casttype=StopReason"`
	// Request is the most recent Retry or Skip request for this hook in this sync.
	// +optional
	Request *Request `json:"request,omitempty" protobuf:"bytes,23,opt,name=request"`
	// PodUID is the UID of the only Pod that is allowed to start, if the workload is a Job with one completion and no retries.
	// convoy stores it before it removes the Pod's scheduling gate.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	PodUID types.UID `json:"podUID,omitempty" protobuf:"bytes,24,opt,name=podUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// RecordFailure explains why the HookRun of a finished run could not be written, or has no logs. While it is set, convoy
	// keeps the workload and tries again.
	// +optional
	RecordFailure string `json:"recordFailure,omitempty" protobuf:"bytes,25,opt,name=recordFailure"`
	// Decisions are the approvals, and the rejection, that users have given for this run of a hook of the type Approval.
	// +optional
	// +listType=atomic
	Decisions []Request `json:"decisions,omitempty" protobuf:"bytes,26,rep,name=decisions"`
	// RunAs is set if the workload and the HookRun are not with the Release, but in this namespace of the cluster where convoy runs.
	// +optional
	RunAs *RunAs `json:"runAs,omitempty" protobuf:"bytes,27,opt,name=runAs"`
}

// OpenPhase identifies the phase whose hooks may start.
// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
// +structType=atomic
type OpenPhase struct {
	// Sync is the number of the sync. It is 0 during the deletion of a Release that was never synced.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	Sync int64 `json:"sync" protobuf:"varint,1,opt,name=sync"`
	// Phase is the phase whose hooks may start.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	Phase HookPhase `json:"phase" protobuf:"bytes,2,opt,name=phase,casttype=HookPhase"`
}

// HookResult is the combined result of the hooks of a phase.
// +enum
type HookResult string

const (
	// ResultRunning means that some hooks have not finished yet.
	ResultRunning HookResult = "Running"
	// ResultPassed means that the hooks have finished and none of them blocks the Release.
	ResultPassed HookResult = "Passed"
	// ResultBlocked means that a hook with "onFailure: Fail" has failed.
	ResultBlocked HookResult = "Blocked"
)

// HookVerdict is the hook executor's report on the hooks of the current sync. The controller manager waits for it before it
// continues past a phase.
// +structType=atomic
type HookVerdict struct {
	// Sync is the number of the sync that the verdict applies to.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	Sync int64 `json:"sync" protobuf:"varint,1,opt,name=sync"`
	// Phase is the phase that result applies to.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Phase HookPhase `json:"phase,omitempty" protobuf:"bytes,2,opt,name=phase,casttype=HookPhase"`
	// Inputs is a digest of the Release's lifecycle, labels and annotations. When one of them changes, the digest no longer
	// matches and the verdict is out of date.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	Inputs string `json:"inputs" protobuf:"bytes,3,opt,name=inputs"`
	// Result is the combined result of the hooks of the phase.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Result HookResult `json:"result,omitempty" protobuf:"bytes,4,opt,name=result,casttype=HookResult"`
	// Pending are the hooks that have not started yet in this sync, or in the current syncFailed, preDelete or postDelete phase.
	// "kubectl convoy release status" shows them.
	// +optional
	// +listType=atomic
	Pending []HookReference `json:"pending,omitempty" protobuf:"bytes,5,rep,name=pending"`
	// Message lists the hooks whose "if" expression cannot be evaluated, and the pending hooks whose ReleaseRevision cannot be
	// read. "kubectl convoy release status" shows it as a warning.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,6,opt,name=message"`
	// Gates is the combined result of the gates of the preSync phase. It is set only while the sync waits for its gates.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Gates HookResult `json:"gates,omitempty" protobuf:"bytes,7,opt,name=gates,casttype=HookResult"`
}

// HookReference identifies a hook of a Release.
type HookReference struct {
	// Phase is the phase of the hook.
	Phase HookPhase `json:"phase" protobuf:"bytes,1,opt,name=phase,casttype=HookPhase"`
	// Name is the name of the hook.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
}

// RunReference identifies one run of a hook.
type RunReference struct {
	HookReference `json:",inline" protobuf:"bytes,1,opt,name=hookReference"`
	// Sync is the number of the sync that the run belongs to.
	Sync int64 `json:"sync" protobuf:"varint,2,opt,name=sync"`
	// Attempt is the number of the run among the hook's runs in the sync, starting at 1. In a Skip request, 0 refers to a hook
	// that has not started yet.
	Attempt int32 `json:"attempt" protobuf:"varint,3,opt,name=attempt"`
}
