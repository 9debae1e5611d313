package v1alpha1

// Labels on a hook's workload and its Pods, and on HookRuns. A name that is no valid label value is cleaned and given a
// hash, and an annotation of the same key holds its full text.
const (
	LabelManagedBy        = "convoy.kumodo.io/managed-by"
	LabelReleaseName      = "convoy.kumodo.io/release-name"
	LabelReleaseNamespace = "convoy.kumodo.io/release-namespace"
	LabelReleaseUID       = "convoy.kumodo.io/release-uid"
	LabelHookPhase        = "convoy.kumodo.io/hook-phase"
	LabelHookName         = "convoy.kumodo.io/hook-name"
)

// Marks on the objects that a Release has applied.
const (
	// LabelOwnerUID holds the Release's UID.
	LabelOwnerUID = "convoy.kumodo.io/owner-uid"
	// AnnotationOwner holds its namespace/name.
	AnnotationOwner = "convoy.kumodo.io/owner"
	// AnnotationInstallation holds the ID of the cluster that the Release is in, if that is not the object's own.
	AnnotationInstallation = "convoy.kumodo.io/installation"
)

// Annotations that users set.
const (
	// AnnotationReconcileRequestedAt, on a Release, a Cluster or a source, asks for a pass now. Any new value will do.
	AnnotationReconcileRequestedAt = "convoy.kumodo.io/reconcile-requested-at"
	// AnnotationAcceptCluster, on a Cluster, holds the ID or the server of another cluster that its Releases are to move to.
	AnnotationAcceptCluster = "convoy.kumodo.io/accept-cluster"
	// AnnotationSyncWave is a rendered object's wave.
	AnnotationSyncWave = "convoy.kumodo.io/sync-wave"
	// AnnotationSyncStrategy is the WaveEntry of its wave.
	AnnotationSyncStrategy = "convoy.kumodo.io/sync-strategy"
	// AnnotationSyncTimeout is the timeout of that strategy.
	AnnotationSyncTimeout = "convoy.kumodo.io/sync-timeout"
	// AnnotationApplyBeforeHooks, if "true", has a rendered object applied before the preSync hooks.
	AnnotationApplyBeforeHooks = "convoy.kumodo.io/apply-before-hooks"
	// AnnotationDeletionApproved, on a Release, holds the time (RFC 3339) at which someone confirmed a prune or a deletion.
	AnnotationDeletionApproved = "convoy.kumodo.io/deletion-approved"
	// AnnotationApprovedObjects, on a Release, identifies the objects whose deletion "kubectl convoy release approve" has approved.
	AnnotationApprovedObjects = "convoy.kumodo.io/approved-objects"
)

// LabelProject, on a Release, holds the project of the Argo CD Application that it was imported from.
const LabelProject = "convoy.kumodo.io/project"

// AnnotationRestored names the restore of a snapshot that suspended a Release. Only the API server writes it.
// It goes when the Release is resumed, and until then the Release's deletion waits too.
const AnnotationRestored = "convoy.kumodo.io/restored"

// AnnotationOrphanObjects marks a Release that was deleted with the propagation policy Orphan, so that its objects stay.
// Only the API server writes it.
const AnnotationOrphanObjects = "convoy.kumodo.io/orphan-objects"

// Finalizer keeps a Release until its deletion is done, and a Cluster or a ReleaseRevision while a Release needs it.
const Finalizer = "convoy.kumodo.io/finalizer"

// Types of conditions.
const (
	// ConditionReady is true of a Release that is applied and healthy, with no hook still to run or blocking it,
	// and of a Cluster or a source that can be reached.
	ConditionReady = "Ready"
	// ConditionApplied is true when the current render has been applied whole.
	ConditionApplied = "Applied"
	// ConditionHealthy is true when the applied objects are healthy.
	ConditionHealthy = "Healthy"
	// ConditionInSync is true when the cluster has the current render's objects, with no drift and no orphans.
	ConditionInSync = "InSync"
	// ConditionLifecycleSucceeded sums up the hooks of the current sync.
	ConditionLifecycleSucceeded = "LifecycleSucceeded"
	// ConditionStalled is present while waiting will not help.
	ConditionStalled = "Stalled"
)

// Reasons of conditions.
const (
	ReasonSucceeded          = "Succeeded"
	ReasonProgressing        = "Progressing"
	ReasonSuspended          = "Suspended"
	ReasonDeleting           = "Deleting"
	ReasonUnreachable        = "Unreachable"
	ReasonNoCredentials      = "NoCredentials"
	ReasonAnotherCluster     = "AnotherCluster"
	ReasonClusterNotReady    = "ClusterNotReady"
	ReasonSourceNotReady     = "SourceNotReady"
	ReasonRenderFailed       = "RenderFailed"
	ReasonRevisionLost       = "RevisionLost"
	ReasonRevisionNotStored  = "RevisionNotStored"
	ReasonPinNotFound        = "PinNotFound"
	ReasonRolledBack         = "RolledBack"
	ReasonDrifted            = "Drifted"
	ReasonWaitingForApproval = "WaitingForApproval"
	ReasonWaitingForSync     = "WaitingForSync"
	ReasonWaitingForHook     = "WaitingForHook"
	ReasonWaitingForWave     = "WaitingForWave"
	ReasonDryRunFailed       = "DryRunFailed"
	ReasonApplyFailed        = "ApplyFailed"
	ReasonPruneFailed        = "PruneFailed"
	ReasonNotApplied         = "NotApplied"
	ReasonDegraded           = "Degraded"
	ReasonOutOfSync          = "OutOfSync"
	ReasonAllSucceeded       = "AllSucceeded"
	ReasonRunning            = "Running"
	ReasonHookFailed         = "HookFailed"
)
