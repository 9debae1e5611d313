package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SyncPolicy says when to sync, what to prune and how to retry.
type SyncPolicy struct {
	// Automatic syncs each new render. If false, each sync waits for a request to releases/sync.
	// +optional
	Automatic bool `json:"automatic,omitempty" protobuf:"varint,1,opt,name=automatic"`
	// Interval is the longest time between two looks at the source. The default is the source's own interval.
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty" protobuf:"bytes,2,opt,name=interval"`
	// SelfHeal repairs drift, if automatic is set. The default is true.
	// +optional
	SelfHeal *bool `json:"selfHeal,omitempty" protobuf:"varint,3,opt,name=selfHeal"`
	// CreateNamespace creates the target namespace, and keeps these labels and annotations on it. convoy never deletes it.
	// +optional
	CreateNamespace *NamespaceMetadata `json:"createNamespace,omitempty" protobuf:"bytes,4,opt,name=createNamespace"`
	// Options change how objects are applied and pruned.
	// +optional
	Options SyncOptions `json:"options,omitempty,omitzero" protobuf:"bytes,5,opt,name=options"`
	// Prune says which objects may be deleted.
	// +optional
	Prune PrunePolicy `json:"prune,omitempty,omitzero" protobuf:"bytes,6,opt,name=prune"`
	// RetryBackoff spaces the retries of a failed sync.
	// +optional
	RetryBackoff RetryBackoff `json:"retryBackoff,omitempty,omitzero" protobuf:"bytes,7,opt,name=retryBackoff"`
}

// NamespaceMetadata is what is set on a namespace.
type NamespaceMetadata struct {
	// Labels are its labels.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,1,rep,name=labels"`
	// Annotations are its annotations.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,2,rep,name=annotations"`
}

// SyncOptions change how objects are applied and pruned. An object's annotation argocd.argoproj.io/sync-options adds to them.
type SyncOptions struct {
	// Recreate deletes an object and creates it anew when an immutable field is to change. It never does so to
	// a Namespace, a CustomResourceDefinition, a PersistentVolume, a PVC, or an object whose annotations protect it from deletion.
	// +optional
	Recreate bool `json:"recreate,omitempty" protobuf:"varint,1,opt,name=recreate"`
	// DropUnknownFields leaves out the fields that the target does not know, rather than fail.
	// +optional
	DropUnknownFields bool `json:"dropUnknownFields,omitempty" protobuf:"varint,2,opt,name=dropUnknownFields"`
	// SkipDryRunOnMissingKind lets an object pass the dry run although the target lacks its kind, which a hook or an operator will bring.
	// +optional
	SkipDryRunOnMissingKind bool `json:"skipDryRunOnMissingKind,omitempty" protobuf:"varint,3,opt,name=skipDryRunOnMissingKind"`
	// ChangedOnly applies only the objects that have changed since the last sync, or have drifted.
	// +optional
	ChangedOnly bool `json:"changedOnly,omitempty" protobuf:"varint,4,opt,name=changedOnly"`
	// KeepClientSideFields leaves to their manager the fields that a client-side apply, or Argo CD, set on an object that is taken over.
	// +optional
	KeepClientSideFields bool `json:"keepClientSideFields,omitempty" protobuf:"varint,5,opt,name=keepClientSideFields"`
	// PruneAfterHealthy prunes only once the applied objects are healthy.
	// +optional
	PruneAfterHealthy bool `json:"pruneAfterHealthy,omitempty" protobuf:"varint,6,opt,name=pruneAfterHealthy"`
	// ConfirmPrune prunes only once "kubectl convoy release approve" has approved the objects, or the Release's annotation
	// convoy.kumodo.io/deletion-approved holds a time after the sync began.
	// +optional
	ConfirmPrune bool `json:"confirmPrune,omitempty" protobuf:"varint,7,opt,name=confirmPrune"`
	// PrunePropagation is Foreground, Background or Orphan. The default is Foreground for workloads, and Background for the rest.
	// +optional
	PrunePropagation metav1.DeletionPropagation `json:"prunePropagation,omitempty" protobuf:"bytes,8,opt,name=prunePropagation,casttype=k8s.io/apimachinery/pkg/apis/meta/v1.DeletionPropagation"`
}

// IgnoreDifferences names fields of some objects that others may change.
type IgnoreDifferences struct {
	// Group is a glob for the object's API group. If empty, it is the core group.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Kind is a glob for the object's kind.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Name is the object's name. If empty, it matches all.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,3,opt,name=name"`
	// Namespace is the object's namespace. If empty, it matches all.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,4,opt,name=namespace"`
	// JSONPointers name fields as in RFC 6901, such as /spec/replicas.
	// +optional
	// +listType=atomic
	JSONPointers []string `json:"jsonPointers,omitempty" protobuf:"bytes,5,rep,name=jsonPointers"`
	// JQPathExpressions name fields as jq does, such as .webhooks[].clientConfig.caBundle.
	// +optional
	// +listType=atomic
	JQPathExpressions []string `json:"jqPathExpressions,omitempty" protobuf:"bytes,6,rep,name=jqPathExpressions"`
	// ManagedFieldsManagers name the fields that these field managers own.
	// +optional
	// +listType=atomic
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty" protobuf:"bytes,7,rep,name=managedFieldsManagers"`
}

// RollbackPolicy says which failures are rolled back.
// +enum
type RollbackPolicy string

const (
	// RollbackNever leaves a failed sync as it is.
	RollbackNever RollbackPolicy = "Never"
	// RollbackOnReleaseFailure acts when the health deadline passes, or a postSync hook that says Fail fails.
	RollbackOnReleaseFailure RollbackPolicy = "OnReleaseFailure"
	// RollbackOnWaveFailure also acts when a wave fails.
	RollbackOnWaveFailure RollbackPolicy = "OnWaveFailure"
)

// FailurePolicy says whether a sync that fails is rolled back.
type FailurePolicy struct {
	// Rollback returns once to the last healthy render, without the hooks in lifecycle, and stays there until there is a new render
	// or a request to sync. It needs healthAssessment.deadline. The default is Never.
	// +optional
	Rollback RollbackPolicy `json:"rollback,omitempty" protobuf:"bytes,1,opt,name=rollback,casttype=RollbackPolicy"`
}

// PrunePolicy says which objects may be deleted.
type PrunePolicy struct {
	// Orphaned deletes objects that an earlier sync applied and the render no longer holds.
	// +optional
	Orphaned bool `json:"orphaned,omitempty" protobuf:"varint,1,opt,name=orphaned"`
	// IncludeCRDs lets pruning, and deleting the Release, delete CustomResourceDefinitions.
	// +optional
	IncludeCRDs bool `json:"includeCRDs,omitempty" protobuf:"varint,2,opt,name=includeCRDs"`
	// IncludeNamespaces lets pruning, and deleting the Release, delete Namespaces.
	// +optional
	IncludeNamespaces bool `json:"includeNamespaces,omitempty" protobuf:"varint,3,opt,name=includeNamespaces"`
	// AllowEmpty lets a render with no objects prune all the others.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty" protobuf:"varint,4,opt,name=allowEmpty"`
}

// RetryBackoff spaces the retries of a failed sync. They are at least one second apart, whatever it says.
type RetryBackoff struct {
	// Initial is the wait before the first retry. The default is 5s.
	// +optional
	Initial *metav1.Duration `json:"initial,omitempty" protobuf:"bytes,1,opt,name=initial"`
	// Max is the longest wait. The default is 5m.
	// +optional
	Max *metav1.Duration `json:"max,omitempty" protobuf:"bytes,2,opt,name=max"`
	// Factor multiplies the wait after each failure. The default is 2.
	// +optional
	Factor *int32 `json:"factor,omitempty" protobuf:"varint,3,opt,name=factor"`
	// Limit is the most retries of one sync. If unset, they have no end.
	// +optional
	Limit *int32 `json:"limit,omitempty" protobuf:"varint,4,opt,name=limit"`
}

// HealthAssessment says how the health of the applied objects is judged.
type HealthAssessment struct {
	// GlobalRuleSetSelector picks GlobalHealthRuleSets by label. If unset, it picks none.
	// +optional
	GlobalRuleSetSelector *metav1.LabelSelector `json:"globalRuleSetSelector,omitempty" protobuf:"bytes,1,opt,name=globalRuleSetSelector"`
	// LocalRuleSetSelector picks HealthRuleSets of the Release's namespace, which win over global ones. If unset, it picks none.
	// +optional
	LocalRuleSetSelector *metav1.LabelSelector `json:"localRuleSetSelector,omitempty" protobuf:"bytes,2,opt,name=localRuleSetSelector"`
	// Deadline is how long objects may be progressing before they count as degraded. If unset, there is no limit.
	// +optional
	Deadline *metav1.Duration `json:"deadline,omitempty" protobuf:"bytes,3,opt,name=deadline"`
}

// RetentionPolicy says how many ReleaseRevisions, and how many workloads of finished hooks, are kept.
type RetentionPolicy struct {
	// KeepHistory is the number of revisions to keep, besides those of the last applied, successful and healthy sync. 0 keeps all; the default is 10.
	// +optional
	KeepHistory *int32 `json:"keepHistory,omitempty" protobuf:"varint,1,opt,name=keepHistory"`
	// KeepHookWorkloads is the number of finished Jobs or Pods to keep for each hook. Older ones are deleted, and their HookRuns
	// stay. 0 keeps none. If unset, only a hook's own cleanup policy deletes its workloads.
	// +optional
	KeepHookWorkloads *int32 `json:"keepHookWorkloads,omitempty" protobuf:"varint,2,opt,name=keepHookWorkloads"`
}

// DeletionPolicy says what deleting a Release does.
type DeletionPolicy struct {
	// KeepWorkloads leaves the applied objects on the cluster. The delete hooks in lifecycle still run, and those of the chart do not.
	// "kubectl delete --cascade=orphan" has the same effect.
	// +optional
	KeepWorkloads bool `json:"keepWorkloads,omitempty" protobuf:"varint,1,opt,name=keepWorkloads"`
	// Confirm deletes the objects only once "kubectl convoy release approve" has approved them, or the Release's annotation
	// convoy.kumodo.io/deletion-approved holds a time after its deletion began.
	// +optional
	Confirm bool `json:"confirm,omitempty" protobuf:"varint,2,opt,name=confirm"`
	// BlockOnClusterUnreachable keeps the Release for as long as its objects cannot be deleted, rather than giving up on them.
	// +optional
	BlockOnClusterUnreachable bool `json:"blockOnClusterUnreachable,omitempty" protobuf:"varint,3,opt,name=blockOnClusterUnreachable"`
}
