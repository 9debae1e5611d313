package v1alpha1

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HookPhase is a point in a sync or a deletion at which hooks run.
// +enum
type HookPhase string

const (
	// PhasePreSync is after the dry run and before the first wave.
	PhasePreSync HookPhase = "PreSync"
	// PhasePostSync is after the last wave and the prune.
	PhasePostSync HookPhase = "PostSync"
	// PhaseSyncFailed is after a wave or the prune has failed.
	PhaseSyncFailed HookPhase = "SyncFailed"
	// PhasePreDelete is before the Release's objects are deleted.
	PhasePreDelete HookPhase = "PreDelete"
	// PhasePostDelete is after the Release's objects have been deleted.
	PhasePostDelete HookPhase = "PostDelete"
	// PhaseTest is when a user asks to run the test hooks of a chart. A lifecycle cannot have hooks in this phase.
	PhaseTest HookPhase = "Test"
)

// ReleaseLifecycle lists the hooks of a Release, by phase. A hook is a Job or a Pod that convoy runs in the target cluster at a
// fixed point of a sync or of the Release's deletion. Each hook runs once per sync. A phase may have at most 100 hooks.
type ReleaseLifecycle struct {
	// PreSync is the list of hooks that run after the dry run and before any wave is applied, such as a database migration. If a
	// hook with "onFailure: Fail" fails, the waves are not applied.
	// +optional
	// +listType=atomic
	PreSync []LifecycleHookSpec `json:"preSync,omitempty" protobuf:"bytes,1,rep,name=preSync"`
	// PostSync is the list of hooks that run after the last wave and the prune, such as a smoke test. If a hook with "onFailure:
	// Fail" fails, the sync does not succeed and the Release is not Ready.
	// +optional
	// +listType=atomic
	PostSync []LifecycleHookSpec `json:"postSync,omitempty" protobuf:"bytes,2,rep,name=postSync"`
	// SyncFailed is the list of hooks that run when a wave or the prune fails. They run once per sync, and the sync is not
	// retried until they finish. A failed hook does not start this phase.
	// +optional
	// +listType=atomic
	SyncFailed []LifecycleHookSpec `json:"syncFailed,omitempty" protobuf:"bytes,3,rep,name=syncFailed"`
	// PreDelete is the list of hooks that run when the Release is deleted, before its objects are deleted, such as a backup. If a
	// hook with "onFailure: Fail" fails, the objects are not deleted. The hooks run even if the Release was never synced; to
	// prevent that, set "if: sync.number > 0".
	// +optional
	// +listType=atomic
	PreDelete []LifecycleHookSpec `json:"preDelete,omitempty" protobuf:"bytes,4,rep,name=preDelete"`
	// PostDelete is the list of hooks that run when the Release is deleted, after its objects have been deleted. If a hook with
	// "onFailure: Fail" fails, the Release stays in the terminating state. The hooks run even if the Release was never synced.
	// +optional
	// +listType=atomic
	PostDelete []LifecycleHookSpec `json:"postDelete,omitempty" protobuf:"bytes,5,rep,name=postDelete"`
}

// HookType says what a hook does.
// +enum
type HookType string

const (
	// HookJob runs a Job.
	HookJob HookType = "Job"
	// HookPod runs a single Pod.
	HookPod HookType = "Pod"
	// HookApproval has no workload, and waits for people to approve or reject. It is always a gate.
	HookApproval HookType = "Approval"
)

// RunAfter is the condition that a postSync hook waits for.
// +enum
type RunAfter string

const (
	// RunAfterApplied starts the hook when the objects have been applied.
	RunAfterApplied RunAfter = "Applied"
	// RunAfterHealthy starts the hook when the objects are healthy at the version that this sync applied.
	RunAfterHealthy RunAfter = "Healthy"
)

// FailureAction is what convoy does when a hook fails or times out.
// +enum
type FailureAction string

const (
	// FailureContinue continues the sync or the deletion.
	FailureContinue FailureAction = "Continue"
	// FailureFail blocks the hooks with a higher weight in the same phase and, except in syncFailed, the sync or the deletion.
	FailureFail FailureAction = "Fail"
)

// CleanupPolicy selects when the Job or Pod of a finished hook is deleted.
// +enum
type CleanupPolicy string

const (
	// CleanupNever keeps the Job or Pod.
	CleanupNever CleanupPolicy = "Never"
	// CleanupOnSuccess deletes the Job or Pod if it succeeded.
	CleanupOnSuccess CleanupPolicy = "OnSuccess"
	// CleanupOnCompletion deletes the Job or Pod whether it succeeded or failed.
	CleanupOnCompletion CleanupPolicy = "OnCompletion"
)

// LifecycleHookSpec describes a hook. One attempt of a hook is called a run, and the Job or Pod of a run is called its workload.
type LifecycleHookSpec struct {
	// Name is the name of the hook. It must be unique within the phase, and must not contain "/".
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Type says whether the hook runs a Job or a Pod, or waits for an approval.
	Type HookType `json:"type" protobuf:"bytes,2,opt,name=type,casttype=HookType"`
	// JobTemplate describes the Job to create. It must be set if and only if type is Job. Each string in it is expanded as a Go
	// template, which can read the variables cluster, release and sync.
	// +optional
	JobTemplate *LifecycleHookJobTemplate `json:"jobTemplate,omitempty" protobuf:"bytes,3,opt,name=jobTemplate"`
	// PodTemplate describes the Pod to create. It must be set if and only if type is Pod. Each string in it is expanded as a Go
	// template, which can read the variables cluster, release and sync.
	// +optional
	PodTemplate *LifecycleHookPodTemplate `json:"podTemplate,omitempty" protobuf:"bytes,4,opt,name=podTemplate"`
	// If is a CEL expression that decides whether the hook runs, such as sync.kind != "Rollback". It can read the variables
	// cluster, release and sync. If the expression is false, the hook does not run. If it cannot be evaluated, the hook does not
	// run either, and convoy records a Warning Event; a gate, or a hook of a ReleasePolicy, fails instead. By default, the hook
	// always runs.
	// +optional
	If string `json:"if,omitempty" protobuf:"bytes,5,opt,name=if"`
	// RunAfter is the condition that the hook waits for. It may be set only on postSync hooks. The wait does not count towards
	// the hook's timeout. The default is Applied.
	// +optional
	RunAfter RunAfter `json:"runAfter,omitempty" protobuf:"bytes,6,opt,name=runAfter,casttype=RunAfter"`
	// Weight orders the hooks of a phase. Hooks with a lower weight finish before hooks with a higher weight start, and hooks
	// with the same weight run in parallel. However, a hook with "onFailure: Fail" finishes before a chart's hooks with the same
	// weight start. The weight may be negative. The default is 0.
	// +optional
	Weight int32 `json:"weight" protobuf:"varint,7,opt,name=weight"`
	// Timeout is the time limit for a run. convoy stops a run that exceeds it, and treats the run as failed. It must be positive.
	// By default, there is no limit.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,8,opt,name=timeout"`
	// OnFailure selects what convoy does when the hook fails or times out. A failed hook is not retried automatically: edit the
	// hook, or run "kubectl convoy release hook retry" or "kubectl convoy release hook skip". The default is Continue. For a
	// gate, the default and the only allowed value is Fail.
	// +optional
	OnFailure FailureAction `json:"onFailure,omitempty" protobuf:"bytes,9,opt,name=onFailure,casttype=FailureAction"`
	// Cleanup selects when convoy deletes the Job or Pod of a finished run. The result and the logs are stored in a HookRun
	// first. The default is Never.
	// +optional
	Cleanup CleanupPolicy `json:"cleanup,omitempty" protobuf:"bytes,10,opt,name=cleanup,casttype=CleanupPolicy"`
	// DeleteBeforeCreation deletes the Jobs or Pods of this hook's earlier runs before a new run starts. The default is false.
	// +optional
	DeleteBeforeCreation bool `json:"deleteBeforeCreation,omitempty" protobuf:"varint,11,opt,name=deleteBeforeCreation"`
	// Gate makes a preSync or preDelete hook run before all other hooks of its phase. Until all gates have passed, a sync changes
	// nothing in the target cluster, except to create what the Pod of a gate needs. Gates are ordered among themselves by weight.
	// A gate that is added after its phase has passed waits for the next sync. The default is false.
	// +optional
	Gate bool `json:"gate,omitempty" protobuf:"varint,12,opt,name=gate"`
	// Approval says who may decide. It may be set only if type is Approval.
	// +optional
	Approval *ApprovalSpec `json:"approval,omitempty" protobuf:"bytes,13,opt,name=approval"`
}

// PartialMetadata is the metadata that a hook may set on its Job or Pod. convoy generates the name.
type PartialMetadata struct {
	// Namespace is the namespace in which the Job or Pod runs. The default is the Release's target namespace.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,1,opt,name=namespace"`
	// Labels are the labels to set on the Job or Pod. convoy adds its own labels under convoy.kumodo.io/, which take precedence.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,2,rep,name=labels"`
	// Annotations are the annotations to set on the Job or Pod.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,3,rep,name=annotations"`
}

// LifecycleHookJobTemplate describes the Job of a hook.
type LifecycleHookJobTemplate struct {
	// Metadata contains the namespace, labels and annotations of the Job.
	// +optional
	Metadata PartialMetadata `json:"metadata,omitempty,omitzero" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is the specification of the Job. It must have at least one container. The Pod's restartPolicy defaults to Never and
	// must not be Always. podReplacementPolicy defaults to Failed. Set backoffLimit to 0 if the hook must start at most one Pod.
	Spec batchv1.JobSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// LifecycleHookPodTemplate describes the Pod of a hook.
type LifecycleHookPodTemplate struct {
	// Metadata contains the namespace, labels and annotations of the Pod.
	// +optional
	Metadata PartialMetadata `json:"metadata,omitempty,omitzero" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is the specification of the Pod. It must have at least one container. restartPolicy defaults to Never and must not be
	// Always.
	Spec corev1.PodSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}
