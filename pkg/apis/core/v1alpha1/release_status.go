package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseStatus is what the controllers last saw and did. Each field has one writer, who owns it whole.
type ReleaseStatus struct {
	// ObservedGeneration is the generation that the conditions describe, or 0 before the first pass.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Conditions are Ready, Applied, Healthy, InSync, LifecycleSucceeded if there are hooks, and Stalled while only a person can help.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type" protobuf:"bytes,2,rep,name=conditions"`
	// Render is what the spec and the source produce now.
	// +optional
	Render *RenderStatus `json:"render,omitempty" protobuf:"bytes,3,opt,name=render"`
	// LastAttempted is the current sync.
	// +optional
	LastAttempted *SyncStatus `json:"lastAttempted,omitempty" protobuf:"bytes,4,opt,name=lastAttempted"`
	// LastApplied is the last sync whose waves began. Its render has the delete hooks.
	// +optional
	LastApplied *SyncSummary `json:"lastApplied,omitempty" protobuf:"bytes,5,opt,name=lastApplied"`
	// LastSuccessful is the last sync that came to its end.
	// +optional
	LastSuccessful *SyncSummary `json:"lastSuccessful,omitempty" protobuf:"bytes,6,opt,name=lastSuccessful"`
	// LastHealthy is the last sync that was seen to be healthy at its end. A failurePolicy returns to its render.
	// +optional
	LastHealthy *SyncSummary `json:"lastHealthy,omitempty" protobuf:"bytes,7,opt,name=lastHealthy"`
	// DryRun is the answer to the last request for a dry run.
	// +optional
	DryRun *DryRunStatus `json:"dryRun,omitempty" protobuf:"bytes,8,opt,name=dryRun"`
	// SyncRequestFailure is the answer to the last request for other content, or for chosen resources, that began no sync.
	// +optional
	SyncRequestFailure *RequestFailure `json:"syncRequestFailure,omitempty" protobuf:"bytes,9,opt,name=syncRequestFailure"`
	// Deletion is how far the Release's deletion has come.
	// +optional
	Deletion *DeletionStatus `json:"deletion,omitempty" protobuf:"bytes,10,opt,name=deletion"`
	// Objects counts the Release's objects, and lists those with a problem.
	// +optional
	Objects ObjectsStatus `json:"objects,omitempty,omitzero" protobuf:"bytes,11,opt,name=objects"`
	// HookPhase is the phase that the syncer has opened for the executor.
	// +optional
	HookPhase *OpenPhase `json:"hookPhase,omitempty" protobuf:"bytes,12,opt,name=hookPhase"`
	// LastHandledSyncRequest is the ID of the last Sync request that the syncer has acted on.
	// +optional
	LastHandledSyncRequest int64 `json:"lastHandledSyncRequest,omitempty" protobuf:"varint,13,opt,name=lastHandledSyncRequest"`

	// Lifecycle holds the runs of the hooks.
	// +optional
	Lifecycle LifecycleStatus `json:"lifecycle,omitempty,omitzero" protobuf:"bytes,14,opt,name=lifecycle"`
	// HookVerdict is the executor's answer to hookPhase.
	// +optional
	HookVerdict *HookVerdict `json:"hookVerdict,omitempty" protobuf:"bytes,15,opt,name=hookVerdict"`
	// RetiredRuns are runs of this sync whose entry has gone. They keep a hook that comes back from reusing an attempt's number.
	// +optional
	// +listType=atomic
	RetiredRuns []RunReference `json:"retiredRuns,omitempty" protobuf:"bytes,16,rep,name=retiredRuns"`
	// LastHandledReconcileAt is the value of the annotation convoy.kumodo.io/reconcile-requested-at that the executor has acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty" protobuf:"bytes,17,opt,name=lastHandledReconcileAt"`
	// LastHandledHookAction is the ID of the last Retry or Skip request that the executor has acted on.
	// +optional
	LastHandledHookAction int64 `json:"lastHandledHookAction,omitempty" protobuf:"varint,18,opt,name=lastHandledHookAction"`

	// Requests are the latest posts to releases/sync and releases/hookaction. Only the API server writes them.
	// +optional
	// +listType=atomic
	Requests []Request `json:"requests,omitempty" protobuf:"bytes,19,rep,name=requests"`

	// AwaitingApproval lists the objects that a prune, or the Release's deletion, will delete once that is approved.
	// "kubectl convoy release approve" approves the listed objects.
	// +optional
	AwaitingApproval *ObjectDeletions `json:"awaitingApproval,omitempty" protobuf:"bytes,20,opt,name=awaitingApproval"`
	// PendingDeletions are the objects that the controller manager is about to delete. They are stored first, so that a crash
	// cannot hide a deletion.
	// +optional
	// +listType=atomic
	PendingDeletions []ObjectDeletion `json:"pendingDeletions,omitempty" protobuf:"bytes,21,rep,name=pendingDeletions"`
	// HookDeletions are the objects that the hook executor has deleted during the current sync.
	// +optional
	HookDeletions *HookDeletions `json:"hookDeletions,omitempty" protobuf:"bytes,22,opt,name=hookDeletions"`
}

// RenderStatus is what a Release's spec and source produce now.
// +structType=atomic
type RenderStatus struct {
	// ObservedGeneration is the generation that was rendered.
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Revision is the commit, or the version, of spec.source that was rendered.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,2,opt,name=revision"`
	// Origin is a digest of the settings, revisions and referenced data that were last looked at. While it holds, nothing is fetched.
	// +optional
	Origin string `json:"origin,omitempty" protobuf:"bytes,3,opt,name=origin"`
	// Inputs is a digest of all that the last good render was made from.
	// +optional
	Inputs string `json:"inputs,omitempty" protobuf:"bytes,4,opt,name=inputs"`
	// RenderRef is the digest of the objects of the last good render.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,5,opt,name=renderRef"`
	// Number is the number of the sync that delivers this render: the current one, or the next.
	// +optional
	Number int64 `json:"number,omitempty" protobuf:"varint,6,opt,name=number"`
	// RequestedBy is the user who asked for the next sync, if it was asked for.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty" protobuf:"bytes,7,opt,name=requestedBy"`
	// Overrides are what that user asked for beyond a plain sync.
	// +optional
	Overrides *SyncOverrides `json:"overrides,omitempty" protobuf:"bytes,8,opt,name=overrides"`
	// RolledBack is true while the render is not delivered because the failurePolicy has rolled it back.
	// +optional
	RolledBack bool `json:"rolledBack,omitempty" protobuf:"varint,9,opt,name=rolledBack"`
	// Warnings are what is odd about the render, and did not stop it.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty" protobuf:"bytes,10,rep,name=warnings"`
	// Failure says why there is no render.
	// +optional
	Failure *RenderFailure `json:"failure,omitempty" protobuf:"bytes,11,opt,name=failure"`
}

// RenderFailure says why there is no render.
type RenderFailure struct {
	// Reason is the reason that the Applied condition gives.
	Reason string `json:"reason" protobuf:"bytes,1,opt,name=reason"`
	// Message is the cause.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
}

// SyncKind tells a first install from a later sync.
// +enum
type SyncKind string

const (
	// SyncInstall is each sync until one has succeeded.
	SyncInstall SyncKind = "Install"
	// SyncUpgrade is each sync after that, and one that takes over workloads that were already there.
	SyncUpgrade SyncKind = "Upgrade"
	// SyncRollback returns to the render of an earlier sync, by a pin or by the failurePolicy.
	SyncRollback SyncKind = "Rollback"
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
// +structType=atomic
type SyncSummary struct {
	// Number counts the Release's syncs, from 1.
	Number int64 `json:"number" protobuf:"varint,1,opt,name=number"`
	// RenderRef is the digest of the objects that the sync delivers.
	RenderRef string `json:"renderRef" protobuf:"bytes,2,opt,name=renderRef"`
	// Revision is the commit, or the version, that they were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,3,opt,name=revision"`
	// Kind tells a first install from a later sync.
	// +optional
	Kind SyncKind `json:"kind,omitempty" protobuf:"bytes,4,opt,name=kind,casttype=SyncKind"`
	// RequestedBy is the user who asked for the sync. It is empty for an automatic one.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty" protobuf:"bytes,5,opt,name=requestedBy"`
	// Overrides are what that user asked for beyond a plain sync.
	// +optional
	Overrides *SyncOverrides `json:"overrides,omitempty" protobuf:"bytes,6,opt,name=overrides"`
	// RollbackCause says what failed, if the failurePolicy began this sync.
	// +optional
	RollbackCause string `json:"rollbackCause,omitempty" protobuf:"bytes,7,opt,name=rollbackCause"`
	// ChartHookPhases are the phases for which the render holds hooks.
	// +optional
	// +listType=atomic
	ChartHookPhases []HookPhase `json:"chartHookPhases,omitempty" protobuf:"bytes,8,rep,name=chartHookPhases,casttype=HookPhase"`
	// StartedAt is when the sync began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,9,opt,name=startedAt"`
	// AppliedAt is when its last wave was applied.
	// +optional
	AppliedAt *metav1.Time `json:"appliedAt,omitempty" protobuf:"bytes,10,opt,name=appliedAt"`
	// FinishedAt is when it succeeded.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty" protobuf:"bytes,11,opt,name=finishedAt"`
}

// SyncStatus is a sync and how far it has come.
// +structType=atomic
type SyncStatus struct {
	SyncSummary `json:",inline" protobuf:"bytes,1,opt,name=syncSummary"`
	// ObservedGeneration is the last generation known to give this sync's render. The sync pauses while the Release's differs.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty" protobuf:"varint,2,opt,name=observedGeneration"`
	// Stage is the step that the sync has reached.
	// +optional
	Stage SyncStage `json:"stage,omitempty" protobuf:"bytes,3,opt,name=stage,casttype=SyncStage"`
	// Applied is how many objects have been applied, in the order of the waves.
	// +optional
	Applied int32 `json:"applied,omitempty" protobuf:"varint,4,opt,name=applied"`
	// Waves are the waves that have been applied whole. Only the last 20 are listed.
	// +optional
	// +listType=atomic
	Waves []WaveStatus `json:"waves,omitempty" protobuf:"bytes,5,rep,name=waves"`
	// Unchangeable are objects whose dry run has met an immutable field. If someone deletes one to make room, no repair brings it back.
	// +optional
	// +listType=atomic
	Unchangeable []ObjectReference `json:"unchangeable,omitempty" protobuf:"bytes,6,rep,name=unchangeable"`
	// ProgressedAt is when the sync last reached a stage or applied an object.
	// +optional
	ProgressedAt *metav1.Time `json:"progressedAt,omitempty" protobuf:"bytes,7,opt,name=progressedAt"`
	// Failure is set while the stage is failing.
	// +optional
	Failure *SyncFailure `json:"failure,omitempty" protobuf:"bytes,8,opt,name=failure"`
	// Deleted lists the first 100 objects that convoy deleted during the sync, and counts all of them.
	// In releases/history it includes status.hookDeletions.
	// +optional
	Deleted *ObjectDeletions `json:"deleted,omitempty" protobuf:"bytes,9,opt,name=deleted"`
}

// WaveStatus is a wave that has been applied.
type WaveStatus struct {
	// Wave is the wave's number.
	Wave int32 `json:"wave" protobuf:"varint,1,opt,name=wave"`
	// Objects is how many objects it holds.
	Objects int32 `json:"objects" protobuf:"varint,2,opt,name=objects"`
	// AppliedAt is when the last of them was applied.
	AppliedAt metav1.Time `json:"appliedAt" protobuf:"bytes,3,opt,name=appliedAt"`
}

// SyncFailure says why a sync does not go on.
type SyncFailure struct {
	// Stage is the step that failed, and at which a retry resumes.
	Stage SyncStage `json:"stage" protobuf:"bytes,1,opt,name=stage,casttype=SyncStage"`
	// Message is the cause.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
	// Count is how many times in a row the step has failed. It is 0 for a hook, which no timer retries.
	// +optional
	Count int32 `json:"count,omitempty" protobuf:"varint,3,opt,name=count"`
	// FailedAt is when it last failed.
	// +optional
	FailedAt *metav1.MicroTime `json:"failedAt,omitempty" protobuf:"bytes,4,opt,name=failedAt"`
}

// RequestFailure says why a request was not carried out.
// +structType=atomic
type RequestFailure struct {
	// Request is the request's ID.
	Request int64 `json:"request" protobuf:"varint,1,opt,name=request"`
	// Message is the cause.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
}

// DryRunStatus is the answer to a request for a dry run.
// +structType=atomic
type DryRunStatus struct {
	// Request is the request's ID.
	Request int64 `json:"request" protobuf:"varint,1,opt,name=request"`
	// RenderRef is the digest of the objects that were checked.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,2,opt,name=renderRef"`
	// Revision is the commit, or the version, that they were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,3,opt,name=revision"`
	// Failure says why there was no render, or what the target refused. It is empty if the sync could begin.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,4,opt,name=failure"`
	// Changed is how many objects the sync would create, update or delete.
	// +optional
	Changed int32 `json:"changed,omitempty" protobuf:"varint,5,opt,name=changed"`
	// Changes are up to 100 of them.
	// +optional
	// +listType=atomic
	Changes []ObjectChange `json:"changes,omitempty" protobuf:"bytes,6,rep,name=changes"`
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
// +structType=atomic
type DeletionStatus struct {
	// Stage is the step that it has reached. It is empty while the last sync's runs finish.
	// +optional
	Stage DeletionStage `json:"stage,omitempty" protobuf:"bytes,1,opt,name=stage,casttype=DeletionStage"`
	// UnreachableSince is since when the objects could not be read or deleted.
	// +optional
	UnreachableSince *metav1.Time `json:"unreachableSince,omitempty" protobuf:"bytes,2,opt,name=unreachableSince"`
	// Deleted lists the first 100 objects that the Release's deletion has deleted, and counts all of them.
	// +optional
	Deleted *ObjectDeletions `json:"deleted,omitempty" protobuf:"bytes,3,opt,name=deleted"`
}
