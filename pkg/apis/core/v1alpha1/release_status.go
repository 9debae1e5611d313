package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseStatus is what the controllers last saw and did. Each field has one writer.
type ReleaseStatus struct {
	// ObservedGeneration is the generation that the conditions describe, or 0 before the first pass.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Conditions are Ready, Applied, Healthy, InSync, LifecycleSucceeded if there are hooks, and Stalled while only a person can help.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
	// Render is what the spec and the source produce now.
	// +optional
	Render *RenderStatus `json:"render,omitempty"`
	// LastAttempted is the current sync.
	// +optional
	LastAttempted *SyncStatus `json:"lastAttempted,omitempty"`
	// LastApplied is the last sync whose waves began. Its render has the delete hooks.
	// +optional
	LastApplied *SyncSummary `json:"lastApplied,omitempty"`
	// LastSuccessful is the last sync that came to its end.
	// +optional
	LastSuccessful *SyncSummary `json:"lastSuccessful,omitempty"`
	// Deletion is how far the Release's deletion has come.
	// +optional
	Deletion *DeletionStatus `json:"deletion,omitempty"`
	// Objects counts the Release's objects, and lists those with a problem.
	// +optional
	Objects ObjectsStatus `json:"objects,omitempty,omitzero"`
	// HookPhase is the phase that the syncer has opened for the executor.
	// +optional
	HookPhase *OpenPhase `json:"hookPhase,omitempty"`
	// LastHandledSyncRequest is the ID of the last Sync request that the syncer has acted on.
	// +optional
	LastHandledSyncRequest int64 `json:"lastHandledSyncRequest,omitempty"`

	// Lifecycle holds the runs of the hooks.
	// +optional
	Lifecycle LifecycleStatus `json:"lifecycle,omitempty,omitzero"`
	// HookVerdict is the executor's answer to hookPhase.
	// +optional
	HookVerdict *HookVerdict `json:"hookVerdict,omitempty"`
	// RetiredRuns are runs of this sync whose entry has gone. They keep a hook that comes back from reusing an attempt's number.
	// +optional
	// +listType=atomic
	RetiredRuns []RunReference `json:"retiredRuns,omitempty"`
	// LastHandledReconcileAt is the value of the annotation convoy.kumodo.io/reconcile-requested-at that the executor has acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
	// LastHandledHookAction is the ID of the last Retry or Skip request that the executor has acted on.
	// +optional
	LastHandledHookAction int64 `json:"lastHandledHookAction,omitempty"`

	// Requests are the latest posts to releases/sync and releases/hookaction. Only the API server writes them.
	// +optional
	// +listType=atomic
	Requests []Request `json:"requests,omitempty"`
}

// RenderStatus is what a Release's spec and source produce now.
type RenderStatus struct {
	// ObservedGeneration is the generation that was rendered.
	ObservedGeneration int64 `json:"observedGeneration"`
	// Revision is the commit that was rendered.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Inputs is a digest of all that the last good render was made from.
	// +optional
	Inputs string `json:"inputs,omitempty"`
	// RenderRef is the digest of the objects of the last good render.
	// +optional
	RenderRef string `json:"renderRef,omitempty"`
	// Number is that of the sync that delivers this render: the current one, or the next.
	// +optional
	Number int64 `json:"number,omitempty"`
	// RequestedBy is the user who asked for the next sync, if it was asked for.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty"`
	// Failure says why there is no render.
	// +optional
	Failure *RenderFailure `json:"failure,omitempty"`
}

// RenderFailure says why there is no render.
type RenderFailure struct {
	// Reason is the reason that the Applied condition gives.
	Reason string `json:"reason"`
	// Message is the cause.
	Message string `json:"message"`
}

// SyncKind tells a first install from a later sync.
// +enum
type SyncKind string

const (
	// SyncInstall is each sync until one has succeeded.
	SyncInstall SyncKind = "Install"
	// SyncUpgrade is each sync after that, and one that takes over workloads that were already there.
	SyncUpgrade SyncKind = "Upgrade"
)

// SyncStage is a step of a sync.
// +enum
type SyncStage string

const (
	// StageDryRun has the target check the objects.
	StageDryRun SyncStage = "DryRun"
	// StagePrepare applies the objects annotated convoy.kumodo.io/apply-before-hooks.
	StagePrepare SyncStage = "Prepare"
	// StagePreSync runs the preSync hooks.
	StagePreSync SyncStage = "PreSync"
	// StageApply applies the waves.
	StageApply SyncStage = "Apply"
	// StagePrune deletes the orphans.
	StagePrune SyncStage = "Prune"
	// StagePostSync runs the postSync hooks.
	StagePostSync SyncStage = "PostSync"
	// StageDone is the end of a sync that succeeded.
	StageDone SyncStage = "Done"
)

// SyncSummary is what is fixed about a sync when it begins, and when it ended.
type SyncSummary struct {
	// Number counts the Release's syncs, from 1.
	Number int64 `json:"number"`
	// RenderRef is the digest of the objects that the sync delivers.
	RenderRef string `json:"renderRef"`
	// Revision is the commit that they were rendered from.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Kind tells a first install from a later sync.
	// +optional
	Kind SyncKind `json:"kind,omitempty"`
	// RequestedBy is the user who asked for the sync. It is empty for an automatic one.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty"`
	// ChartHookPhases are the phases for which the render holds hooks.
	// +optional
	// +listType=atomic
	ChartHookPhases []HookPhase `json:"chartHookPhases,omitempty"`
	// StartedAt is when the sync began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// FinishedAt is when it succeeded.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
}

// SyncStatus is a sync and how far it has come.
type SyncStatus struct {
	SyncSummary `json:",inline"`
	// ObservedGeneration is the last generation known to give this sync's render. The sync pauses while the Release's differs.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Stage is the step that the sync has reached.
	// +optional
	Stage SyncStage `json:"stage,omitempty"`
	// Applied is how many objects have been applied, in the order of the waves.
	// +optional
	Applied int32 `json:"applied,omitempty"`
	// Waves are the waves that have been applied whole. Only the last 20 are listed.
	// +optional
	// +listType=atomic
	Waves []WaveStatus `json:"waves,omitempty"`
	// ProgressedAt is when the sync last reached a stage or applied an object.
	// +optional
	ProgressedAt *metav1.Time `json:"progressedAt,omitempty"`
	// Failure is set while the stage is failing.
	// +optional
	Failure *SyncFailure `json:"failure,omitempty"`
}

// WaveStatus is a wave that has been applied.
type WaveStatus struct {
	// Wave is the wave's number.
	Wave int32 `json:"wave"`
	// Objects is how many objects it holds.
	Objects int32 `json:"objects"`
	// AppliedAt is when the last of them was applied.
	AppliedAt metav1.Time `json:"appliedAt"`
}

// SyncFailure says why a sync does not go on.
type SyncFailure struct {
	// Stage is the step that failed, and at which a retry resumes.
	Stage SyncStage `json:"stage"`
	// Message is the cause.
	Message string `json:"message"`
	// Count is how many times in a row the step has failed. It is 0 for a hook, which no timer retries.
	// +optional
	Count int32 `json:"count,omitempty"`
	// FailedAt is when it last failed.
	// +optional
	FailedAt *metav1.MicroTime `json:"failedAt,omitempty"`
}

// DeletionStage is a step of a Release's deletion.
// +enum
type DeletionStage string

const (
	// DeletionPreDelete runs the preDelete hooks.
	DeletionPreDelete DeletionStage = "PreDelete"
	// DeletionDelete deletes the objects.
	DeletionDelete DeletionStage = "Delete"
	// DeletionPostDelete runs the postDelete hooks.
	DeletionPostDelete DeletionStage = "PostDelete"
	// DeletionFinish deletes what the postDelete hooks needed.
	DeletionFinish DeletionStage = "Finish"
)

// DeletionStatus is how far a Release's deletion has come.
type DeletionStatus struct {
	// Stage is the step that it has reached. It is empty while the last sync's runs finish.
	// +optional
	Stage DeletionStage `json:"stage,omitempty"`
	// UnreachableSince is since when the objects could not be read or deleted.
	// +optional
	UnreachableSince *metav1.Time `json:"unreachableSince,omitempty"`
}

// ObjectsStatus counts a Release's objects, and lists those with a problem.
type ObjectsStatus struct {
	// Total is how many objects the current sync holds.
	// +optional
	Total int32 `json:"total,omitempty"`
	// Healthy is how many of them are on the cluster and healthy.
	// +optional
	Healthy int32 `json:"healthy,omitempty"`
	// Orphaned is how many objects of earlier syncs are still on the cluster.
	// +optional
	Orphaned int32 `json:"orphaned,omitempty"`
	// UnhealthySince is when the health deadline began to count.
	// +optional
	UnhealthySince *metav1.Time `json:"unhealthySince,omitempty"`
	// Problems are up to 100 of the objects that are not healthy.
	// +optional
	// +listType=atomic
	Problems []ObjectProblem `json:"problems,omitempty"`
}

// ObjectHealth is how an object that is not healthy stands.
// +enum
type ObjectHealth string

const (
	// ObjectProgressing may yet become healthy.
	ObjectProgressing ObjectHealth = "Progressing"
	// ObjectDegraded has failed, or has been progressing past the deadline.
	ObjectDegraded ObjectHealth = "Degraded"
	// ObjectMissing was applied, and is no longer there.
	ObjectMissing ObjectHealth = "Missing"
)

// ObjectProblem is an object that is not healthy.
type ObjectProblem struct {
	// APIVersion is the object's API version.
	APIVersion string `json:"apiVersion"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Namespace is the object's namespace, if it has one.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
	// Health is how the object stands.
	Health ObjectHealth `json:"health"`
	// Message says more.
	// +optional
	Message string `json:"message,omitempty"`
}
