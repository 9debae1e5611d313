package v1alpha1

// Labels that convoy sets on a hook's workload, on its Pods, and on HookRuns. If a name is not a valid label value, the label
// contains a sanitized name with a hash, and an annotation with the same key contains the full name.
const (
	LabelManagedBy        = "convoy.kumodo.io/managed-by"
	LabelReleaseName      = "convoy.kumodo.io/release-name"
	LabelReleaseNamespace = "convoy.kumodo.io/release-namespace"
	LabelReleaseUID       = "convoy.kumodo.io/release-uid"
	LabelHookPhase        = "convoy.kumodo.io/hook-phase"
	LabelHookName         = "convoy.kumodo.io/hook-name"
)

// Labels and annotations that convoy sets on the objects that a Release applies.
const (
	// LabelOwnerUID is the label that contains the UID of the Release.
	LabelOwnerUID = "convoy.kumodo.io/owner-uid"
	// AnnotationOwner is the annotation that contains the Release's namespace and name, as namespace/name.
	AnnotationOwner = "convoy.kumodo.io/owner"
	// AnnotationInstallation is the annotation that contains the ID of the cluster where convoy runs. It is set only on objects
	// that are applied to another cluster.
	AnnotationInstallation = "convoy.kumodo.io/installation"
)

// Annotations that users set.
const (
	// AnnotationReconcileRequestedAt requests an immediate reconcile of a Release, a Fleet, a Cluster or a source. Any new value works.
	AnnotationReconcileRequestedAt = "convoy.kumodo.io/reconcile-requested-at"
	// AnnotationAcceptCluster confirms that a Cluster now points to a different cluster, and that its Releases should move there.
	// The value is the ID or the server URL of the new cluster.
	AnnotationAcceptCluster = "convoy.kumodo.io/accept-cluster"
	// AnnotationSyncWave sets the wave of a rendered object.
	AnnotationSyncWave = "convoy.kumodo.io/sync-wave"
	// AnnotationSyncStrategy sets when the wave of a rendered object may start. The value is a WaveEntry.
	AnnotationSyncStrategy = "convoy.kumodo.io/sync-strategy"
	// AnnotationSyncTimeout sets the timeout for the strategy waitForHealthyWithTimeout.
	AnnotationSyncTimeout = "convoy.kumodo.io/sync-timeout"
	// AnnotationApplyBeforeHooks makes convoy apply a rendered object before the preSync hooks run, if the value is "true".
	AnnotationApplyBeforeHooks = "convoy.kumodo.io/apply-before-hooks"
	// AnnotationDeletionApproved approves any prune or deletion of a Release that began before the time (RFC 3339) in its value.
	AnnotationDeletionApproved = "convoy.kumodo.io/deletion-approved"
	// AnnotationApprovedObjects is set on a Release by "kubectl convoy release approve". It identifies the objects whose deletion
	// was approved.
	AnnotationApprovedObjects = "convoy.kumodo.io/approved-objects"
)

// LabelProject is a label on a Release. It contains the project of the Argo CD Application that the Release was imported from.
const LabelProject = "convoy.kumodo.io/project"

// AnnotationRestored is set on a Release or a Fleet that was suspended because a snapshot was restored, and identifies that
// restore. Only the API server writes it. It is removed when the object is resumed. Until then, its deletion waits too.
const AnnotationRestored = "convoy.kumodo.io/restored"

// AnnotationOrphanObjects is set on a Release that was deleted with the propagation policy Orphan, so that its objects are left
// in the target cluster. On a Fleet, it keeps the members. Only the API server writes it.
const AnnotationOrphanObjects = "convoy.kumodo.io/orphan-objects"

// Finalizer keeps a Release until its delete hooks have run and its objects are deleted. It also keeps a Cluster or a
// ReleaseRevision for as long as a Release needs it.
const Finalizer = "convoy.kumodo.io/finalizer"

// Condition types.
const (
	// ConditionReady is True for a Release that is applied and healthy, and has no hook that is pending or blocks the sync. It is
	// True for a Cluster or a source that convoy can reach.
	ConditionReady = "Ready"
	// ConditionApplied is True when all objects of the current render have been applied.
	ConditionApplied = "Applied"
	// ConditionHealthy is True when the applied objects are healthy.
	ConditionHealthy = "Healthy"
	// ConditionInSync is True when the target cluster has all objects of the current render, with no drift and no orphans.
	ConditionInSync = "InSync"
	// ConditionLifecycleSucceeded is True when every hook of the current sync has succeeded or was skipped.
	ConditionLifecycleSucceeded = "LifecycleSucceeded"
	// ConditionStalled is present while the Release cannot make progress until a person acts.
	ConditionStalled = "Stalled"
)

// Condition reasons.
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

	ReasonPolicyUnavailable    = "PolicyUnavailable"
	ReasonOutsideWindow        = "OutsideWindow"
	ReasonWaitingForDependency = "WaitingForDependency"
	ReasonDependencyCycle      = "DependencyCycle"
	ReasonDependencyTimeout    = "DependencyTimeout"
	ReasonWaitingForDependents = "WaitingForDependents"
)
