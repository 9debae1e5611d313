package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SyncPolicy controls when syncs start, how objects are applied and pruned, and how a failed sync is retried.
type SyncPolicy struct {
	// Automatic starts a sync whenever the render changes. If it is false, a sync starts only when someone requests it, for
	// example with "kubectl convoy release sync". The default is false.
	// +optional
	Automatic bool `json:"automatic,omitempty" protobuf:"varint,1,opt,name=automatic"`
	// Interval is the longest time between two polls of the source. It can shorten the source's own spec.interval, but not below
	// the source's spec.minSyncInterval. It must be positive. The default is the source's interval.
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty" protobuf:"bytes,2,opt,name=interval"`
	// SelfHeal repairs drift: convoy applies an object again if someone deletes it or changes a field that the render sets. A
	// repair runs no hooks. This field has an effect only if automatic is true. The default is true.
	// +optional
	SelfHeal *bool `json:"selfHeal,omitempty" protobuf:"varint,3,opt,name=selfHeal"`
	// CreateNamespace tells convoy to create the target namespace, and to keep the given labels and annotations on it. Set it to
	// {} to create the namespace without any. convoy never deletes this namespace. By default, the namespace is not created.
	// +optional
	CreateNamespace *NamespaceMetadata `json:"createNamespace,omitempty" protobuf:"bytes,4,opt,name=createNamespace"`
	// Options is a set of options that change how objects are applied and pruned.
	// +optional
	Options SyncOptions `json:"options,omitempty,omitzero" protobuf:"bytes,5,opt,name=options"`
	// Prune controls which objects convoy may delete when they are removed from the render. By default, nothing is pruned.
	// +optional
	Prune PrunePolicy `json:"prune,omitempty,omitzero" protobuf:"bytes,6,opt,name=prune"`
	// RetryBackoff controls how often and how soon a failed sync is retried.
	// +optional
	RetryBackoff RetryBackoff `json:"retryBackoff,omitempty,omitzero" protobuf:"bytes,7,opt,name=retryBackoff"`
	// Windows are the periods in which a sync may or may not begin. The windows of each ReleasePolicy that selects the Release must
	// allow the sync too. There may be at most 50.
	// +optional
	// +listType=atomic
	Windows *SyncWindows `json:"windows,omitempty" protobuf:"bytes,8,opt,name=windows"`
	// WaveStrategy makes each sync wait for all Releases of the same Cluster that have a lower wave. A Release without this field
	// has wave 0, and waits for no other Release. With waitForApplied those Releases must be Applied, and otherwise Ready. Unlike
	// for the waves of objects, the sync does not begin when the timeout passes: the Release becomes Stalled.
	// +optional
	WaveStrategy *WaveStrategy `json:"waveStrategy,omitempty" protobuf:"bytes,9,opt,name=waveStrategy"`
}

// NamespaceMetadata contains the labels and annotations to set on a namespace.
type NamespaceMetadata struct {
	// Labels are the labels to set on the namespace.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,1,rep,name=labels"`
	// Annotations are the annotations to set on the namespace.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,2,rep,name=annotations"`
}

// SyncOptions change how objects are applied and pruned. They apply to all objects of the Release. A single object can turn on
// some of them with the annotation argocd.argoproj.io/sync-options.
type SyncOptions struct {
	// Recreate deletes an object and creates it again when a sync needs to change an immutable field. convoy never recreates a
	// Namespace, a CustomResourceDefinition, a PersistentVolume, a PersistentVolumeClaim, or an object whose annotations protect
	// it from deletion. The default is false, so a change to an immutable field fails the sync.
	// +optional
	Recreate bool `json:"recreate,omitempty" protobuf:"varint,1,opt,name=recreate"`
	// DropUnknownFields removes fields that the target cluster does not recognize before an object is applied. The default is
	// false, so an unknown field fails the sync.
	// +optional
	DropUnknownFields bool `json:"dropUnknownFields,omitempty" protobuf:"varint,2,opt,name=dropUnknownFields"`
	// SkipDryRunOnMissingKind skips the dry run for an object whose kind does not exist in the target cluster yet. Use it when a
	// hook or an operator installs the CustomResourceDefinition during the sync. The default is false.
	// +optional
	SkipDryRunOnMissingKind bool `json:"skipDryRunOnMissingKind,omitempty" protobuf:"varint,3,opt,name=skipDryRunOnMissingKind"`
	// ChangedOnly makes a requested sync apply only the objects that have changed since the last sync or have drifted, as an
	// automatic sync always does. The default is false, so a requested sync applies every object.
	// +optional
	ChangedOnly bool `json:"changedOnly,omitempty" protobuf:"varint,4,opt,name=changedOnly"`
	// KeepClientSideFields applies when convoy takes over an existing object. If it is true, the fields that were set by
	// Helm, Flux, Argo CD or kubectl apply stay with their field manager. The default is false, so convoy takes over those fields, and
	// removes the ones that are not in the render.
	// +optional
	KeepClientSideFields bool `json:"keepClientSideFields,omitempty" protobuf:"varint,5,opt,name=keepClientSideFields"`
	// PruneAfterHealthy delays pruning until the applied objects are healthy. The default is false.
	// +optional
	PruneAfterHealthy bool `json:"pruneAfterHealthy,omitempty" protobuf:"varint,6,opt,name=pruneAfterHealthy"`
	// ConfirmPrune delays pruning until someone approves it with "kubectl convoy release approve". The objects are listed in
	// status.awaitingApproval. To approve all of them without a review, set the Release's annotation
	// convoy.kumodo.io/deletion-approved to a time (RFC 3339) after the start of the sync. The default is false.
	// +optional
	ConfirmPrune bool `json:"confirmPrune,omitempty" protobuf:"varint,7,opt,name=confirmPrune"`
	// PrunePropagation is the propagation policy for deleting pruned objects: Foreground, Background or Orphan. The default is
	// Foreground for workloads, and Background for other objects.
	// +optional
	PrunePropagation metav1.DeletionPropagation `json:"prunePropagation,omitempty" protobuf:"bytes,8,opt,name=prunePropagation,casttype=k8s.io/apimachinery/pkg/apis/meta/v1.DeletionPropagation"`
	// DryRunAfterHooks lets the preSync hooks run even if the dry run fails, and repeats the dry run after them. Use it if a hook
	// makes the render valid, for example by deleting a StatefulSet so that an immutable field can change. A missing permission,
	// or an object that belongs to another Release, still stops the sync before the hooks. The default is false.
	// +optional
	DryRunAfterHooks bool `json:"dryRunAfterHooks,omitempty" protobuf:"varint,9,opt,name=dryRunAfterHooks"`
}

// IgnoreDifferences selects objects, and the fields in them that other controllers or users may change. At least one of
// jsonPointers, jqPathExpressions and managedFieldsManagers must be set.
type IgnoreDifferences struct {
	// Group is a glob pattern for the API group of the objects. The empty string matches only the core group, and "*" matches
	// every group.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Kind is a glob pattern for the kind of the objects, such as "Deployment" or "*".
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Name is the exact name of the object. If it is empty, every name matches.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,3,opt,name=name"`
	// Namespace is the exact namespace of the objects. If it is empty, every namespace matches.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,4,opt,name=namespace"`
	// JSONPointers are the fields to ignore, as JSON pointers (RFC 6901) such as /spec/replicas. Each must start with "/".
	// +optional
	// +listType=atomic
	JSONPointers []string `json:"jsonPointers,omitempty" protobuf:"bytes,5,rep,name=jsonPointers"`
	// JQPathExpressions are the fields to ignore, as jq path expressions such as .webhooks[].clientConfig.caBundle. An expression
	// may select and compare values, but may not build values or define functions. Each may be at most 1024 bytes long.
	// +optional
	// +listType=atomic
	JQPathExpressions []string `json:"jqPathExpressions,omitempty" protobuf:"bytes,6,rep,name=jqPathExpressions"`
	// ManagedFieldsManagers are the names of field managers, such as kube-controller-manager. Every field that one of them owns
	// is ignored.
	// +optional
	// +listType=atomic
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty" protobuf:"bytes,7,rep,name=managedFieldsManagers"`
}

// RollbackPolicy selects the failures that cause an automatic rollback.
// +enum
type RollbackPolicy string

const (
	// RollbackNever never rolls back.
	RollbackNever RollbackPolicy = "Never"
	// RollbackOnReleaseFailure rolls back if an object is still unhealthy when the health deadline passes, or if a postSync hook
	// with "onFailure: Fail" fails.
	RollbackOnReleaseFailure RollbackPolicy = "OnReleaseFailure"
	// RollbackOnWaveFailure rolls back in the same cases as OnReleaseFailure, and also if a wave fails.
	RollbackOnWaveFailure RollbackPolicy = "OnWaveFailure"
)

// FailurePolicy controls whether convoy rolls back a failed sync automatically.
type FailurePolicy struct {
	// Rollback selects the failures after which convoy applies the last healthy render again. convoy rolls back once, and does
	// not run the hooks in the lifecycle field when it does. The Release stays on that render until there is a new render or
	// someone requests a sync. Any value other than Never requires spec.healthAssessment.deadline. The default is Never.
	// +optional
	Rollback RollbackPolicy `json:"rollback,omitempty" protobuf:"bytes,1,opt,name=rollback,casttype=RollbackPolicy"`
}

// PrunePolicy controls which objects convoy may delete.
type PrunePolicy struct {
	// Orphaned turns on pruning: each sync deletes the objects that an earlier sync applied and that are no longer in the render.
	// The default is false.
	// +optional
	Orphaned bool `json:"orphaned,omitempty" protobuf:"varint,1,opt,name=orphaned"`
	// IncludeCRDs allows convoy to delete CustomResourceDefinitions, both when it prunes and when the Release is deleted. The
	// default is false.
	// +optional
	IncludeCRDs bool `json:"includeCRDs,omitempty" protobuf:"varint,2,opt,name=includeCRDs"`
	// IncludeNamespaces allows convoy to delete Namespaces, both when it prunes and when the Release is deleted. The default is
	// false.
	// +optional
	IncludeNamespaces bool `json:"includeNamespaces,omitempty" protobuf:"varint,3,opt,name=includeNamespaces"`
	// AllowEmpty allows pruning when the render contains no objects, which prunes all objects of the Release. The default is
	// false, so an empty render prunes nothing.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty" protobuf:"varint,4,opt,name=allowEmpty"`
}

// RetryBackoff controls the delay between the retries of a failed sync. The delay is always at least one second.
type RetryBackoff struct {
	// Initial is the delay before the first retry. It must be positive. The default is 5s.
	// +optional
	Initial *metav1.Duration `json:"initial,omitempty" protobuf:"bytes,1,opt,name=initial"`
	// Max is the longest delay between two retries. It must be positive. The default is 5m.
	// +optional
	Max *metav1.Duration `json:"max,omitempty" protobuf:"bytes,2,opt,name=max"`
	// Factor is the number by which the delay is multiplied after each failure. It must be at least 1. The default is 2.
	// +optional
	Factor *int32 `json:"factor,omitempty" protobuf:"varint,3,opt,name=factor"`
	// Limit is the maximum number of retries of a sync. It must not be negative, and 0 turns retries off. By default, there is no
	// limit.
	// +optional
	Limit *int32 `json:"limit,omitempty" protobuf:"varint,4,opt,name=limit"`
}

// HealthAssessment controls how convoy decides whether the applied objects are healthy. Objects that no health rule matches are
// checked with kstatus, and Jobs and Pods by their outcome.
type HealthAssessment struct {
	// GlobalRuleSetSelector is a label selector for the GlobalHealthRuleSets to use. If it is not set, none are used.
	// +optional
	GlobalRuleSetSelector *metav1.LabelSelector `json:"globalRuleSetSelector,omitempty" protobuf:"bytes,1,opt,name=globalRuleSetSelector"`
	// LocalRuleSetSelector is a label selector for the HealthRuleSets to use from the Release's namespace. Their rules take
	// precedence over those of GlobalHealthRuleSets. If it is not set, none are used.
	// +optional
	LocalRuleSetSelector *metav1.LabelSelector `json:"localRuleSetSelector,omitempty" protobuf:"bytes,2,opt,name=localRuleSetSelector"`
	// Deadline is the time that objects may stay Progressing before they count as Degraded. It must be positive. By default,
	// there is no deadline. It is required if spec.failurePolicy turns on rollbacks.
	// +optional
	Deadline *metav1.Duration `json:"deadline,omitempty" protobuf:"bytes,3,opt,name=deadline"`
}

// RetentionPolicy controls how many ReleaseRevisions, and how many Jobs and Pods of finished hooks, are kept.
type RetentionPolicy struct {
	// KeepHistory is the number of recent syncs whose ReleaseRevisions are kept. The revisions of the last applied, last
	// successful and last healthy sync are always kept too. It must not be negative, and 0 keeps all revisions. The default is
	// 10.
	// +optional
	KeepHistory *int32 `json:"keepHistory,omitempty" protobuf:"varint,1,opt,name=keepHistory"`
	// KeepHookWorkloads is the number of finished Jobs or Pods to keep for each hook. convoy deletes older ones, but keeps their
	// HookRuns. It must not be negative, and 0 keeps none. By default, only the hook's own cleanup policy deletes them.
	// +optional
	KeepHookWorkloads *int32 `json:"keepHookWorkloads,omitempty" protobuf:"varint,2,opt,name=keepHookWorkloads"`
}

// DeletionPolicy controls what happens to the applied objects when a Release is deleted.
type DeletionPolicy struct {
	// KeepWorkloads leaves all applied objects in the target cluster when the Release is deleted, as "kubectl delete
	// --cascade=orphan" does. The preDelete and postDelete hooks in the lifecycle field still run, but the chart's delete hooks
	// do not. The default is false.
	// +optional
	KeepWorkloads bool `json:"keepWorkloads,omitempty" protobuf:"varint,1,opt,name=keepWorkloads"`
	// Confirm delays the deletion, including its hooks, until someone approves it with "kubectl convoy release approve". The
	// objects are listed in status.awaitingApproval. To approve all of them without a review, set the Release's annotation
	// convoy.kumodo.io/deletion-approved to a time (RFC 3339) after the start of the deletion. The default is false.
	// +optional
	Confirm bool `json:"confirm,omitempty" protobuf:"varint,2,opt,name=confirm"`
	// BlockOnClusterUnreachable keeps the Release in the terminating state for as long as convoy cannot reach or delete its
	// objects. The default is false, so convoy gives up after the controller manager's --unreachable-deletion-timeout (5 minutes
	// by default), and leaves the objects in the target cluster.
	// +optional
	BlockOnClusterUnreachable bool `json:"blockOnClusterUnreachable,omitempty" protobuf:"varint,3,opt,name=blockOnClusterUnreachable"`
}
