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
	// PhasePreSync comes after the dry run and before the first wave.
	PhasePreSync HookPhase = "PreSync"
	// PhasePostSync comes after the last wave and the prune.
	PhasePostSync HookPhase = "PostSync"
	// PhaseSyncFailed comes after a wave or the prune has failed.
	PhaseSyncFailed HookPhase = "SyncFailed"
	// PhasePreDelete comes before the Release's objects are deleted.
	PhasePreDelete HookPhase = "PreDelete"
	// PhasePostDelete comes after the Release's objects are gone.
	PhasePostDelete HookPhase = "PostDelete"
)

// ReleaseLifecycle holds a list of hooks for each phase. Each hook runs once per sync.
type ReleaseLifecycle struct {
	// PreSync hooks run after the dry run and before the first wave.
	// +optional
	// +listType=atomic
	PreSync []LifecycleHookSpec `json:"preSync,omitempty" protobuf:"bytes,1,rep,name=preSync"`
	// PostSync hooks run after the last wave and the prune.
	// +optional
	// +listType=atomic
	PostSync []LifecycleHookSpec `json:"postSync,omitempty" protobuf:"bytes,2,rep,name=postSync"`
	// SyncFailed hooks run after a wave or the prune has failed.
	// +optional
	// +listType=atomic
	SyncFailed []LifecycleHookSpec `json:"syncFailed,omitempty" protobuf:"bytes,3,rep,name=syncFailed"`
	// PreDelete hooks run before the Release's objects are deleted.
	// +optional
	// +listType=atomic
	PreDelete []LifecycleHookSpec `json:"preDelete,omitempty" protobuf:"bytes,4,rep,name=preDelete"`
	// PostDelete hooks run after the Release's objects are gone.
	// +optional
	// +listType=atomic
	PostDelete []LifecycleHookSpec `json:"postDelete,omitempty" protobuf:"bytes,5,rep,name=postDelete"`
}

// HookType is the kind of workload that a hook runs.
// +enum
type HookType string

const (
	// HookJob runs a Job.
	HookJob HookType = "Job"
	// HookPod runs a single Pod.
	HookPod HookType = "Pod"
)

// RunAfter is what a postSync hook waits for.
// +enum
type RunAfter string

const (
	// RunAfterApplied waits for the objects to be applied.
	RunAfterApplied RunAfter = "Applied"
	// RunAfterHealthy waits for them to be healthy too, at the version that this sync applied.
	RunAfterHealthy RunAfter = "Healthy"
)

// FailureAction is what follows when a hook fails or times out.
// +enum
type FailureAction string

const (
	// FailureContinue lets the sync or the deletion go on.
	FailureContinue FailureAction = "Continue"
	// FailureFail holds back the later hooks of the phase, and the sync or the deletion.
	FailureFail FailureAction = "Fail"
)

// CleanupPolicy says when a hook's workload is deleted.
// +enum
type CleanupPolicy string

const (
	// CleanupNever keeps the workload.
	CleanupNever CleanupPolicy = "Never"
	// CleanupOnSuccess deletes it if it succeeded.
	CleanupOnSuccess CleanupPolicy = "OnSuccess"
	// CleanupOnCompletion deletes it however it ended.
	CleanupOnCompletion CleanupPolicy = "OnCompletion"
)

// LifecycleHookSpec describes one hook.
type LifecycleHookSpec struct {
	// Name tells the hook from the others of its phase. It may not hold a "/".
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Type is the kind of workload to run.
	Type HookType `json:"type" protobuf:"bytes,2,opt,name=type,casttype=HookType"`
	// JobTemplate is the Job of a hook of type Job. Each string in it is a Go template.
	// +optional
	JobTemplate *LifecycleHookJobTemplate `json:"jobTemplate,omitempty" protobuf:"bytes,3,opt,name=jobTemplate"`
	// PodTemplate is the Pod of a hook of type Pod. Each string in it is a Go template.
	// +optional
	PodTemplate *LifecycleHookPodTemplate `json:"podTemplate,omitempty" protobuf:"bytes,4,opt,name=podTemplate"`
	// If is a CEL expression over cluster, release and sync. The hook does not run if it is false or broken.
	// +optional
	If string `json:"if,omitempty" protobuf:"bytes,5,opt,name=if"`
	// RunAfter is what a postSync hook waits for. The default is Applied. Other phases do not take it.
	// +optional
	RunAfter RunAfter `json:"runAfter,omitempty" protobuf:"bytes,6,opt,name=runAfter,casttype=RunAfter"`
	// Weight orders the hooks of a phase: lower weights finish first, and equal ones run together.
	// +optional
	Weight int32 `json:"weight" protobuf:"varint,7,opt,name=weight"`
	// Timeout is how long a run may take before it is stopped. If unset, there is no limit.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,8,opt,name=timeout"`
	// OnFailure is what follows when the hook fails or times out. The default is Continue.
	// +optional
	OnFailure FailureAction `json:"onFailure,omitempty" protobuf:"bytes,9,opt,name=onFailure,casttype=FailureAction"`
	// Cleanup says when the workload is deleted. The default is Never.
	// +optional
	Cleanup CleanupPolicy `json:"cleanup,omitempty" protobuf:"bytes,10,opt,name=cleanup,casttype=CleanupPolicy"`
	// DeleteBeforeCreation deletes the workloads of this hook's earlier runs before a new one is created.
	// +optional
	DeleteBeforeCreation bool `json:"deleteBeforeCreation,omitempty" protobuf:"varint,11,opt,name=deleteBeforeCreation"`
}

// PartialMetadata is the part of a workload's metadata that a hook may set.
type PartialMetadata struct {
	// Namespace is where the workload runs. The default is the Release's target namespace.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,1,opt,name=namespace"`
	// Labels go on the workload. convoy's own labels replace those of the same key.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,2,rep,name=labels"`
	// Annotations go on the workload.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,3,rep,name=annotations"`
}

// LifecycleHookJobTemplate describes a hook's Job.
type LifecycleHookJobTemplate struct {
	// Metadata is the Job's namespace, labels and annotations.
	// +optional
	Metadata PartialMetadata `json:"metadata,omitempty,omitzero" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is the Job's spec. restartPolicy defaults to Never, and podReplacementPolicy to Failed.
	Spec batchv1.JobSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// LifecycleHookPodTemplate describes a hook's Pod.
type LifecycleHookPodTemplate struct {
	// Metadata is the Pod's namespace, labels and annotations.
	// +optional
	Metadata PartialMetadata `json:"metadata,omitempty,omitzero" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is the Pod's spec. restartPolicy defaults to Never.
	Spec corev1.PodSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}
