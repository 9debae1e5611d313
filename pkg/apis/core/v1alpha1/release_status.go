package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ReleaseStatus is the most recently observed state of a Release. Each field except outbox is written by exactly one of
// convoy's programs, which always writes the complete field.
type ReleaseStatus struct {
	// ObservedGeneration is the metadata.generation that the conditions describe. It is 0 until the Release is first reconciled.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Conditions describe the state of the Release. Applied is True when all objects of the current render have been applied.
	// Healthy is True when they are healthy. InSync is True when there is also no drift and no orphan. LifecycleSucceeded is
	// present if there are hooks, and is True when all of them succeeded or were skipped. Ready is True when the Release is
	// applied and healthy, and no hook is pending or blocks it. Stalled is present only while a person has to act.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type" protobuf:"bytes,2,rep,name=conditions"`
	// Render describes the latest render: the set of objects that the spec and the source currently produce. It may not have been
	// applied yet.
	// +optional
	Render *RenderStatus `json:"render,omitempty" protobuf:"bytes,3,opt,name=render"`
	// LastAttempted is the current sync, which is the one that started most recently.
	// +optional
	LastAttempted *SyncStatus `json:"lastAttempted,omitempty" protobuf:"bytes,4,opt,name=lastAttempted"`
	// LastApplied is the most recent sync that started to apply its waves. When the Release is deleted, the chart's delete hooks
	// come from the render of this sync.
	// +optional
	LastApplied *SyncSummary `json:"lastApplied,omitempty" protobuf:"bytes,5,opt,name=lastApplied"`
	// LastSuccessful is the most recent sync that succeeded. A sync of selected resources does not count.
	// +optional
	LastSuccessful *SyncSummary `json:"lastSuccessful,omitempty" protobuf:"bytes,6,opt,name=lastSuccessful"`
	// LastHealthy is the most recent sync that succeeded and whose objects were then healthy. An automatic rollback returns to
	// its render. Only number, renderRef and revision are set.
	// +optional
	LastHealthy *SyncSummary `json:"lastHealthy,omitempty" protobuf:"bytes,7,opt,name=lastHealthy"`
	// DryRun is the result of the most recent request for a dry run.
	// +optional
	DryRun *DryRunStatus `json:"dryRun,omitempty" protobuf:"bytes,8,opt,name=dryRun"`
	// SyncRequestFailure explains why a sync request did not start a sync. It is set if the request's content could not be
	// rendered, or if the request selected an unknown resource.
	// +optional
	SyncRequestFailure *RequestFailure `json:"syncRequestFailure,omitempty" protobuf:"bytes,9,opt,name=syncRequestFailure"`
	// Deletion is the progress of the Release's deletion. It is set only while the Release is being deleted.
	// +optional
	Deletion *DeletionStatus `json:"deletion,omitempty" protobuf:"bytes,10,opt,name=deletion"`
	// Objects counts the Release's objects, and lists those that are unhealthy or have drifted.
	// +optional
	Objects ObjectsStatus `json:"objects,omitempty,omitzero" protobuf:"bytes,11,opt,name=objects"`
	// HookPhase is the phase whose hooks may start. The controller manager sets it, and the hook executor reads it.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	HookPhase *OpenPhase `json:"hookPhase,omitempty" protobuf:"bytes,12,opt,name=hookPhase"`
	// LastHandledSyncRequest is the ID of the most recent sync request that convoy has handled. Compare it with status.id in the
	// response to a SyncRequest.
	// +optional
	LastHandledSyncRequest int64 `json:"lastHandledSyncRequest,omitempty" protobuf:"varint,13,opt,name=lastHandledSyncRequest"`

	// Lifecycle is the status of each hook that has started in the current sync. For earlier runs, see the HookRuns.
	// +optional
	Lifecycle LifecycleStatus `json:"lifecycle,omitempty,omitzero" protobuf:"bytes,14,opt,name=lifecycle"`
	// HookVerdict is the hook executor's report on the hooks of the current sync, including those that have not started yet.
	// +optional
	HookVerdict *HookVerdict `json:"hookVerdict,omitempty" protobuf:"bytes,15,opt,name=hookVerdict"`
	// RetiredRuns are the runs of this sync whose entries were removed from status.lifecycle. They prevent a hook that is added
	// again from reusing an attempt number. A hook that is both listed here and pending is waiting for its next attempt.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	RetiredRuns []RunReference `json:"retiredRuns,omitempty" protobuf:"bytes,16,rep,name=retiredRuns"`
	// LastHandledReconcileAt is the most recent value of the annotation convoy.kumodo.io/reconcile-requested-at that the hook
	// executor has handled.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty" protobuf:"bytes,17,opt,name=lastHandledReconcileAt"`
	// LastHandledHookAction is the ID of the most recent request about a hook that convoy has handled. Compare it with status.id
	// in the response to a HookAction or an ApprovalRequest.
	// +optional
	LastHandledHookAction int64 `json:"lastHandledHookAction,omitempty" protobuf:"varint,18,opt,name=lastHandledHookAction"`

	// Requests is the queue of recent requests to releases/sync, releases/hookaction and releases/approval. Only the API
	// server writes it.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	Requests []Request `json:"requests,omitempty" protobuf:"bytes,19,rep,name=requests"`

	// AwaitingApproval lists the objects that a prune, or the Release's deletion, will delete after someone approves it. To
	// approve the listed objects, run "kubectl convoy release approve".
	// +optional
	AwaitingApproval *ObjectDeletions `json:"awaitingApproval,omitempty" protobuf:"bytes,20,opt,name=awaitingApproval"`
	// PendingDeletions are the objects that the controller manager is about to delete. They are stored first, so that each
	// deletion is reported even if the controller manager crashes.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	PendingDeletions []ObjectDeletion `json:"pendingDeletions,omitempty" protobuf:"bytes,21,rep,name=pendingDeletions"`
	// HookDeletions are the objects that the hook executor has deleted during the current sync. releases/history reports them to
	// users.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	HookDeletions *HookDeletions `json:"hookDeletions,omitempty" protobuf:"bytes,22,opt,name=hookDeletions"`
	// Policies are the names of the ReleasePolicies that select this Release.
	// +optional
	// +listType=atomic
	Policies []string `json:"policies,omitempty" protobuf:"bytes,23,rep,name=policies"`
	// PolicySnapshots are the policies of the current sync, or of the deletion, as they were when it began.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	PolicySnapshots []PolicySnapshot `json:"policySnapshots,omitempty" protobuf:"bytes,24,rep,name=policySnapshots"`
	// Dependents lists up to 100 Releases that depend on this Release, and that its deletion is waiting for. To go on without
	// waiting for them, run "kubectl convoy release approve".
	// +optional
	// +listType=atomic
	Dependents []Dependent `json:"dependents,omitempty" protobuf:"bytes,25,rep,name=dependents"`
	// Tests is the result of the latest "kubectl convoy release test". It is removed when the next sync begins.
	// +optional
	Tests *TestStatus `json:"tests,omitempty" protobuf:"bytes,26,opt,name=tests"`
	// Outbox contains the latest notifications about the Release, so that each is stored together with the change that caused it.
	// It is set only while a Notifier or a GlobalNotifier selects the Release. Both controllers write it.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Outbox string `json:"outbox,omitempty" protobuf:"bytes,27,opt,name=outbox"`

	// RequestedPoll is raised by another shard of the controller manager, to have this Release poll its sources.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	RequestedPoll int64 `json:"requestedPoll,omitempty" protobuf:"varint,28,opt,name=requestedPoll"`
	// LastHandledPoll is the latest value of requestedPoll whose poll is reflected in the status.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	LastHandledPoll int64 `json:"lastHandledPoll,omitempty" protobuf:"varint,29,opt,name=lastHandledPoll"`
}

// RenderStatus describes the latest render of a Release.
// +structType=atomic
type RenderStatus struct {
	// ObservedGeneration is the metadata.generation that was rendered.
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Revision is the Git commit or the artifact version of spec.source that was rendered.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,2,opt,name=revision"`
	// Origin is a digest of the settings, source revisions and referenced data that convoy last checked. While it stays the same,
	// convoy does not fetch the source again.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Origin string `json:"origin,omitempty" protobuf:"bytes,3,opt,name=origin"`
	// Inputs is a digest of all inputs of the last successful render.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Inputs string `json:"inputs,omitempty" protobuf:"bytes,4,opt,name=inputs"`
	// RenderRef is the digest of the objects of the last successful render.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,5,opt,name=renderRef"`
	// Number is the number of the sync that applies this render, which is the current sync or the next one.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Number int64 `json:"number,omitempty" protobuf:"varint,6,opt,name=number"`
	// RequestedBy is the user who requested the next sync, if someone did. It moves to status.lastAttempted when the sync starts.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty" protobuf:"bytes,7,opt,name=requestedBy"`
	// Overrides are the options from the request for the next sync. They move to status.lastAttempted when the sync starts.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Overrides *SyncOverrides `json:"overrides,omitempty" protobuf:"bytes,8,opt,name=overrides"`
	// RolledBack is true while this render is not applied because spec.failurePolicy rolled it back. The conditions then have the
	// reason RolledBack.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	RolledBack bool `json:"rolledBack,omitempty" protobuf:"varint,9,opt,name=rolledBack"`
	// Warnings are the problems that convoy found while rendering, and that did not fail the render.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty" protobuf:"bytes,10,rep,name=warnings"`
	// Failure explains why the latest attempt to render failed. It is not set if the render succeeded.
	// +optional
	Failure *RenderFailure `json:"failure,omitempty" protobuf:"bytes,11,opt,name=failure"`
	// HeldBy says why the sync of this render may not begin yet, for example because the Release is suspended or is not synced
	// automatically. It is absent if no sync is waiting, or if the sync waits only for running hooks.
	// +optional
	HeldBy *SyncHold `json:"heldBy,omitempty" protobuf:"bytes,12,opt,name=heldBy"`
	// Sources are the revisions of all sources that were rendered, beginning with spec.source.
	// +optional
	// +listType=atomic
	Sources []SourceRevision `json:"sources,omitempty" protobuf:"bytes,13,rep,name=sources"`
}

// SourceRevision identifies the version of one source that a render was made from.
type SourceRevision struct {
	// Kind is the kind of the source: GitRepository, HelmRegistry or OCIRegistry.
	Kind string `json:"kind" protobuf:"bytes,1,opt,name=kind"`
	// Name is the name of the source, which is in the namespace of the Release.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// Revision is the Git commit or the artifact version.
	Revision string `json:"revision" protobuf:"bytes,3,opt,name=revision"`
	// Subject is the first line of the Git commit's message. A long line is cut short.
	// +optional
	Subject string `json:"subject,omitempty" protobuf:"bytes,4,opt,name=subject"`
	// Author is the name of the Git commit's author, as the commit states it. convoy does not verify the name.
	// +optional
	Author string `json:"author,omitempty" protobuf:"bytes,5,opt,name=author"`
}

// SyncHold is the check that holds back a sync.
type SyncHold struct {
	// Reason is the name of the check: Suspended, WaitingForSync, PolicyUnavailable, OutsideWindow, WaitingForDependency,
	// DependencyCycle or DependencyTimeout. It is also the reason of the Applied condition.
	Reason string `json:"reason" protobuf:"bytes,1,opt,name=reason"`
	// Message says why the sync waits, and what to do.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
	// Since is the time when the sync began to wait for other Releases. It is set only for such a wait.
	// +optional
	Since *metav1.Time `json:"since,omitempty" protobuf:"bytes,3,opt,name=since"`
	// Until is the time when all windows allow the sync. It is set only with the reason OutsideWindow, and only if there is such a time.
	// +optional
	Until *metav1.Time `json:"until,omitempty" protobuf:"bytes,4,opt,name=until"`
	// Policies are the ReleasePolicies whose windows do not allow the sync now.
	// +optional
	// +listType=atomic
	Policies []string `json:"policies,omitempty" protobuf:"bytes,5,rep,name=policies"`
}

// RenderFailure explains why a Release could not be rendered.
type RenderFailure struct {
	// Reason is a machine-readable reason, such as RenderFailed or SourceNotReady. The Applied condition has the same reason.
	Reason string `json:"reason" protobuf:"bytes,1,opt,name=reason"`
	// Message is a human-readable description of the error.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
}

// SyncKind distinguishes the first installation, an upgrade and a rollback.
// +enum
type SyncKind string

const (
	// SyncInstall means that no earlier sync has succeeded.
	SyncInstall SyncKind = "Install"
	// SyncUpgrade means that an earlier sync has succeeded, or that this sync takes over an existing installation.
	SyncUpgrade SyncKind = "Upgrade"
	// SyncRollback means that the sync returns to the render of an earlier sync, because of a pin or spec.failurePolicy.
	SyncRollback SyncKind = "Rollback"
)

// SyncStage is a stage of a sync.
// +enum
type SyncStage string

const (
	// StageDryRun checks the objects with a server-side dry run in the target cluster.
	StageDryRun SyncStage = "DryRun"
	// StageGates runs the preSync gates, and then checks the windows again.
	StageGates SyncStage = "Gates"
	// StagePrepare applies the objects that have the annotation convoy.kumodo.io/apply-before-hooks.
	StagePrepare SyncStage = "Prepare"
	// StagePreSync runs the preSync hooks.
	StagePreSync SyncStage = "PreSync"
	// StageApply applies the objects, wave by wave.
	StageApply SyncStage = "Apply"
	// StagePrune deletes the objects that are no longer in the render.
	StagePrune SyncStage = "Prune"
	// StagePostSync runs the postSync hooks.
	StagePostSync SyncStage = "PostSync"
	// StageDone means that the sync has succeeded.
	StageDone SyncStage = "Done"
)

// SyncSummary identifies a sync, which is one numbered attempt to apply a render, and records when it started and finished.
// +structType=atomic
type SyncSummary struct {
	// Number is the number of the sync, starting at 1. Every sync gets a new number, even if it applies an earlier render again.
	Number int64 `json:"number" protobuf:"varint,1,opt,name=number"`
	// RenderRef is the digest of the objects that the sync applies.
	RenderRef string `json:"renderRef" protobuf:"bytes,2,opt,name=renderRef"`
	// Revision is the Git commit or the artifact version that the objects were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,3,opt,name=revision"`
	// Kind is the kind of sync. Hooks can read it as the variable sync.kind.
	// +optional
	Kind SyncKind `json:"kind,omitempty" protobuf:"bytes,4,opt,name=kind,casttype=SyncKind"`
	// RequestedBy is the user who requested the sync. It is empty for an automatic sync.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty" protobuf:"bytes,5,opt,name=requestedBy"`
	// Overrides are the options that the sync request set for this sync.
	// +optional
	Overrides *SyncOverrides `json:"overrides,omitempty" protobuf:"bytes,6,opt,name=overrides"`
	// RollbackCause describes the failure that caused this sync, if it is an automatic rollback.
	// +optional
	RollbackCause string `json:"rollbackCause,omitempty" protobuf:"bytes,7,opt,name=rollbackCause"`
	// ChartHookPhases are the phases for which the render contains hooks.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	ChartHookPhases []HookPhase `json:"chartHookPhases,omitempty" protobuf:"bytes,8,rep,name=chartHookPhases,casttype=HookPhase"`
	// StartedAt is the time when the sync started.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,9,opt,name=startedAt"`
	// AppliedAt is the time when the last wave was applied.
	// +optional
	AppliedAt *metav1.Time `json:"appliedAt,omitempty" protobuf:"bytes,10,opt,name=appliedAt"`
	// FinishedAt is the time when the sync succeeded.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty" protobuf:"bytes,11,opt,name=finishedAt"`
	// Sources are the revisions of all sources that the objects were rendered from, beginning with spec.source.
	// +optional
	// +listType=atomic
	Sources []SourceRevision `json:"sources,omitempty" protobuf:"bytes,12,rep,name=sources"`
}

// SyncStatus describes a sync and its progress.
// +structType=atomic
type SyncStatus struct {
	SyncSummary `json:",inline" protobuf:"bytes,1,opt,name=syncSummary"`
	// ObservedGeneration is the latest metadata.generation that is known to produce the render of this sync. The sync pauses
	// while the Release has a different generation.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty" protobuf:"varint,2,opt,name=observedGeneration"`
	// Stage is the stage that the sync has reached.
	// +optional
	Stage SyncStage `json:"stage,omitempty" protobuf:"bytes,3,opt,name=stage,casttype=SyncStage"`
	// Applied is the number of objects that have been applied, counted in the order of the waves. The sync resumes from this
	// position.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Applied int32 `json:"applied,omitempty" protobuf:"varint,4,opt,name=applied"`
	// Waves are the waves that have been applied completely. Only the last 20 are listed.
	// +optional
	// +listType=atomic
	Waves []WaveStatus `json:"waves,omitempty" protobuf:"bytes,5,rep,name=waves"`
	// Unchangeable are the objects whose dry run failed because of an immutable field. If someone deletes such an object so that
	// the sync can continue, drift repair does not create the old version again.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	Unchangeable []ObjectReference `json:"unchangeable,omitempty" protobuf:"bytes,6,rep,name=unchangeable"`
	// ProgressedAt is the time when the sync last entered a stage or applied an object. Wave timeouts count from this time.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	ProgressedAt *metav1.Time `json:"progressedAt,omitempty" protobuf:"bytes,7,opt,name=progressedAt"`
	// Failure explains why the current stage is failing. It is removed when the sync makes progress.
	// +optional
	Failure *SyncFailure `json:"failure,omitempty" protobuf:"bytes,8,opt,name=failure"`
	// Deleted lists the first 100 objects that convoy deleted during the sync, and counts all of them. In releases/history, it
	// also includes the objects that were deleted for hooks.
	// +optional
	Deleted *ObjectDeletions `json:"deleted,omitempty" protobuf:"bytes,9,opt,name=deleted"`
	// BecameHealthy says whether all objects were healthy at some time after the sync had succeeded. It is set only in
	// releases/history, and is absent there if the version of convoy that ran the sync did not record it.
	// +optional
	BecameHealthy *bool `json:"becameHealthy,omitempty" protobuf:"varint,10,opt,name=becameHealthy"`
	// FailedDryRun is true if a dry run of this sync has failed. Until the sync applies its waves, drift repair then keeps the
	// manual changes that agree with this sync's render, because they may be the fix for that failure.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	FailedDryRun bool `json:"failedDryRun,omitempty" protobuf:"varint,11,opt,name=failedDryRun"`
	// Reserving is true while a sync that has passed its dry run checks that no Release of another shard is about to create the
	// same objects. This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Reserving bool `json:"reserving,omitempty" protobuf:"varint,14,opt,name=reserving"`
	// HeldBy says why the sync does not go on although its gates have passed, for example because a window has closed.
	// +optional
	HeldBy *SyncHold `json:"heldBy,omitempty" protobuf:"bytes,12,opt,name=heldBy"`
	// Pin is the Release's pin as it was when the sync began. It says who has selected the render, and why.
	// +optional
	Pin *Pin `json:"pin,omitempty" protobuf:"bytes,13,opt,name=pin"`
}

// WaveStatus describes a wave that has been applied.
type WaveStatus struct {
	// Wave is the number of the wave.
	Wave int32 `json:"wave" protobuf:"varint,1,opt,name=wave"`
	// Objects is the number of objects in the wave.
	Objects int32 `json:"objects" protobuf:"varint,2,opt,name=objects"`
	// AppliedAt is the time when the last object of the wave was applied.
	AppliedAt metav1.Time `json:"appliedAt" protobuf:"bytes,3,opt,name=appliedAt"`
}

// SyncFailure explains why a sync cannot continue.
type SyncFailure struct {
	// Stage is the stage that failed. A retry resumes at this stage.
	Stage SyncStage `json:"stage" protobuf:"bytes,1,opt,name=stage,casttype=SyncStage"`
	// Message is a human-readable description of the error.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
	// Count is the number of consecutive failures of the stage. It is 0 if a hook failed, because failed hooks are not retried
	// automatically.
	// +optional
	Count int32 `json:"count,omitempty" protobuf:"varint,3,opt,name=count"`
	// FailedAt is the time of the most recent failure.
	// +optional
	FailedAt *metav1.MicroTime `json:"failedAt,omitempty" protobuf:"bytes,4,opt,name=failedAt"`
}

// RequestFailure explains why a request was not carried out.
// +structType=atomic
type RequestFailure struct {
	// Request is the ID of the request.
	Request int64 `json:"request" protobuf:"varint,1,opt,name=request"`
	// Message is a human-readable description of the error.
	Message string `json:"message" protobuf:"bytes,2,opt,name=message"`
}

// DryRunStatus is the result of a request for a dry run.
// +structType=atomic
type DryRunStatus struct {
	// Request is the ID of the request.
	Request int64 `json:"request" protobuf:"varint,1,opt,name=request"`
	// RenderRef is the digest of the objects that were checked.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,2,opt,name=renderRef"`
	// Revision is the Git commit or the artifact version that the objects were rendered from.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,3,opt,name=revision"`
	// Failure is the error if the render failed or the target cluster rejected an object. It is empty if the dry run succeeded.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,4,opt,name=failure"`
	// Changed is the number of objects that the sync would create, update or delete.
	// +optional
	Changed int32 `json:"changed,omitempty" protobuf:"varint,5,opt,name=changed"`
	// Changes lists up to 100 of the objects that the sync would create, update or delete.
	// +optional
	// +listType=atomic
	Changes []ObjectChange `json:"changes,omitempty" protobuf:"bytes,6,rep,name=changes"`
}

// DeletionStage is a stage of a Release's deletion.
// +enum
type DeletionStage string

const (
	// DeletionPreDelete runs the preDelete hooks.
	DeletionPreDelete DeletionStage = "PreDelete"
	// DeletionDelete deletes the Release's objects.
	DeletionDelete DeletionStage = "Delete"
	// DeletionPostDelete runs the postDelete hooks.
	DeletionPostDelete DeletionStage = "PostDelete"
	// DeletionFinish deletes the objects that were kept for the postDelete hooks.
	DeletionFinish DeletionStage = "Finish"
)

// DeletionStatus is the progress of a Release's deletion.
// +structType=atomic
type DeletionStatus struct {
	// Stage is the stage that the deletion has reached. It is empty while convoy waits for the hooks of the last sync to finish.
	// +optional
	Stage DeletionStage `json:"stage,omitempty" protobuf:"bytes,1,opt,name=stage,casttype=DeletionStage"`
	// UnreachableSince is the time since which convoy has been unable to read or delete the objects. The timeout for giving up
	// counts from this time.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	UnreachableSince *metav1.Time `json:"unreachableSince,omitempty" protobuf:"bytes,2,opt,name=unreachableSince"`
	// Deleted lists the first 100 objects that have been deleted with the Release, and counts all of them.
	// +optional
	Deleted *ObjectDeletions `json:"deleted,omitempty" protobuf:"bytes,3,opt,name=deleted"`
	// HeldBy is set while the windows of a ReleasePolicy do not allow the deletion to begin.
	// +optional
	HeldBy *SyncHold `json:"heldBy,omitempty" protobuf:"bytes,4,opt,name=heldBy"`
}

// Dependent identifies a Release that lists another Release in spec.dependsOn.
type Dependent struct {
	// Namespace is the namespace of the Release.
	Namespace string `json:"namespace" protobuf:"bytes,1,opt,name=namespace"`
	// Name is the name of the Release.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// UID is the UID of the Release.
	UID types.UID `json:"uid" protobuf:"bytes,3,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
}
