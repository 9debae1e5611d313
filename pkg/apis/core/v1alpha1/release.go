package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +genclient:method=GetLifecycle,verb=get,subresource=lifecycle,result=Release
// +genclient:method=UpdateLifecycle,verb=update,subresource=lifecycle,input=Release,result=Release
// +genclient:method=RequestSync,verb=create,subresource=sync,input=SyncRequest,result=SyncRequest
// +genclient:method=RequestHookAction,verb=create,subresource=hookaction,input=HookAction,result=HookAction
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Release delivers content from a source to a Cluster, and runs hooks around each sync and its own deletion.
type Release struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Lifecycle holds the hooks. Changing it takes a right on releases/lifecycle, and leaves the generation alone.
	// +optional
	Lifecycle ReleaseLifecycle `json:"lifecycle,omitempty,omitzero"`
	// Mutations change the rendered objects, in order. They do not reach the hooks in lifecycle.
	// +optional
	// +listType=atomic
	Mutations []Mutation `json:"mutations,omitempty"`
	// Spec says what to deliver, where, and when.
	Spec ReleaseSpec `json:"spec"`
	// Status is what the controllers last saw and did.
	// +optional
	Status ReleaseStatus `json:"status,omitempty"`
}

// ReleaseSpec says what to deliver, where, and when.
type ReleaseSpec struct {
	// ClusterRef names the Cluster to deliver to. It cannot be changed.
	ClusterRef Reference `json:"clusterRef"`
	// Source is where the files come from.
	Source Source `json:"source"`
	// Content says how the files become objects.
	Content Content `json:"content"`
	// TargetNamespace is the namespace of objects and hooks that name none. The default is the Release's namespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// Suspend stops syncs and new hook runs. Runs that have started finish, and deletion goes ahead.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// SyncPolicy says when to sync, what to prune and how to retry.
	// +optional
	SyncPolicy SyncPolicy `json:"syncPolicy,omitempty,omitzero"`
	// HealthAssessment says how the health of the applied objects is judged.
	// +optional
	HealthAssessment HealthAssessment `json:"healthAssessment,omitempty,omitzero"`
	// RetentionPolicy says how many ReleaseRevisions are kept.
	// +optional
	RetentionPolicy RetentionPolicy `json:"retentionPolicy,omitempty,omitzero"`
	// DeletionPolicy says what deleting the Release does.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty,omitzero"`
}

// Reference names an object in the Release's namespace.
type Reference struct {
	// Name is the object's name.
	Name string `json:"name"`
	// Namespace, if set, must be the Release's own.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// SourceType is a kind of source.
// +enum
type SourceType string

// SourceGitRepository reads files from a GitRepository.
const SourceGitRepository SourceType = "gitRepository"

// Source is where a Release's files come from.
type Source struct {
	// Type names the one block that is set.
	Type SourceType `json:"type"`
	// GitRepository picks a commit of a GitRepository.
	// +optional
	GitRepository *GitSource `json:"gitRepository,omitempty"`
}

// GitSource picks a commit of a GitRepository.
type GitSource struct {
	Reference `json:",inline"`
	// Ref picks the commit. The default is the repository's HEAD.
	// +optional
	Ref GitRef `json:"ref,omitempty,omitzero"`
}

// GitRef picks a commit. At most one field may be set.
type GitRef struct {
	// Branch follows a branch.
	// +optional
	Branch string `json:"branch,omitempty"`
	// Tag follows a tag.
	// +optional
	Tag string `json:"tag,omitempty"`
	// Commit is the full hash of a commit.
	// +optional
	Commit string `json:"commit,omitempty"`
	// SemVer follows the highest tag within a range of versions, such as ">=1.2 <2".
	// +optional
	SemVer string `json:"semver,omitempty"`
}

// ContentType is a way to turn files into objects.
// +enum
type ContentType string

const (
	// ContentHelm renders a Helm chart.
	ContentHelm ContentType = "helm"
	// ContentManifests reads YAML and JSON files as they are.
	ContentManifests ContentType = "manifests"
)

// Content says how a source's files become objects.
type Content struct {
	// Type names the one block that is set.
	Type ContentType `json:"type"`
	// Helm renders a chart.
	// +optional
	Helm *HelmContent `json:"helm,omitempty"`
	// Manifests reads plain manifests.
	// +optional
	Manifests *ManifestsContent `json:"manifests,omitempty"`
}

// DependencyMode says where a chart's dependencies come from.
// +enum
type DependencyMode string

// DependenciesVendored takes them from the chart's charts/ directory.
const DependenciesVendored DependencyMode = "vendored"

// HelmContent renders a Helm chart.
type HelmContent struct {
	// Path is the chart's directory in the source. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty"`
	// ReleaseName is what the chart sees as .Release.Name. The default is the chart's name.
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`
	// ReleaseNamespace is what the chart sees as .Release.Namespace. It wins over spec.targetNamespace.
	// +optional
	ReleaseNamespace string `json:"releaseNamespace,omitempty"`
	// DependencyMode says where subcharts come from. The default is vendored.
	// +optional
	DependencyMode DependencyMode `json:"dependencyMode,omitempty"`
	// SkipCRDs leaves out the chart's crds/ directory.
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty"`
	// Values are merged over the chart's own, in order, by Helm's rules.
	// +optional
	// +listType=atomic
	Values []HelmValues `json:"values,omitempty"`
}

// ValuesType is a place that Helm values come from.
// +enum
type ValuesType string

// ValuesInline are written in the Release.
const ValuesInline ValuesType = "inline"

// HelmValues is one layer of a chart's values.
type HelmValues struct {
	// Type names the one block that is set.
	Type ValuesType `json:"type"`
	// Inline is an object, as in a values file.
	// +optional
	Inline *runtime.RawExtension `json:"inline,omitempty"`
}

// ManifestsContent reads plain manifests.
type ManifestsContent struct {
	// Paths are files, or directories of .yaml, .yml and .json files. The default is the source's root.
	// +optional
	// +listType=atomic
	Paths []string `json:"paths,omitempty"`
	// Recurse also reads the directories below those in paths.
	// +optional
	Recurse bool `json:"recurse,omitempty"`
	// TargetNamespace is the namespace of objects and hooks that name none. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
}

// SyncPolicy says when to sync, what to prune and how to retry.
type SyncPolicy struct {
	// Automatic syncs each new render. If false, each sync waits for a request to releases/sync.
	// +optional
	Automatic bool `json:"automatic,omitempty"`
	// Interval is the longest time between two looks at the source. The default is the source's own interval.
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
	// Prune says which objects may be deleted.
	// +optional
	Prune PrunePolicy `json:"prune,omitempty,omitzero"`
	// RetryBackoff spaces the retries of a failed sync.
	// +optional
	RetryBackoff RetryBackoff `json:"retryBackoff,omitempty,omitzero"`
}

// PrunePolicy says which objects may be deleted.
type PrunePolicy struct {
	// Orphaned deletes objects that an earlier sync applied and the render no longer holds.
	// +optional
	Orphaned bool `json:"orphaned,omitempty"`
	// IncludeCRDs lets pruning, and deleting the Release, delete CustomResourceDefinitions.
	// +optional
	IncludeCRDs bool `json:"includeCRDs,omitempty"`
	// IncludeNamespaces lets pruning, and deleting the Release, delete Namespaces.
	// +optional
	IncludeNamespaces bool `json:"includeNamespaces,omitempty"`
	// AllowEmpty lets a render with no objects prune all the others.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`
}

// RetryBackoff spaces the retries of a failed sync.
type RetryBackoff struct {
	// Initial is the wait before the first retry. The default is 5s.
	// +optional
	Initial *metav1.Duration `json:"initial,omitempty"`
	// Max is the longest wait. The default is 5m.
	// +optional
	Max *metav1.Duration `json:"max,omitempty"`
	// Factor multiplies the wait after each failure. The default is 2.
	// +optional
	Factor *int32 `json:"factor,omitempty"`
	// Limit is the most retries of one sync. If unset, they have no end.
	// +optional
	Limit *int32 `json:"limit,omitempty"`
}

// HealthAssessment says how the health of the applied objects is judged.
type HealthAssessment struct {
	// GlobalRuleSetSelector picks GlobalHealthRuleSets by label. If unset, it picks none.
	// +optional
	GlobalRuleSetSelector *metav1.LabelSelector `json:"globalRuleSetSelector,omitempty"`
	// LocalRuleSetSelector picks HealthRuleSets of the Release's namespace, which win over global ones. If unset, it picks none.
	// +optional
	LocalRuleSetSelector *metav1.LabelSelector `json:"localRuleSetSelector,omitempty"`
	// Deadline is how long objects may be progressing before they count as degraded. If unset, there is no limit.
	// +optional
	Deadline *metav1.Duration `json:"deadline,omitempty"`
}

// RetentionPolicy says how many ReleaseRevisions are kept.
type RetentionPolicy struct {
	// KeepHistory is the number of revisions to keep, besides those of the last applied and the last successful sync. 0 keeps all; the default is 10.
	// +optional
	KeepHistory *int32 `json:"keepHistory,omitempty"`
}

// DeletionPolicy says what deleting a Release does.
type DeletionPolicy struct {
	// KeepWorkloads leaves the applied objects on the cluster. The delete hooks still run.
	// +optional
	KeepWorkloads bool `json:"keepWorkloads,omitempty"`
	// BlockOnClusterUnreachable keeps the Release for as long as its objects cannot be deleted, rather than giving up on them.
	// +optional
	BlockOnClusterUnreachable bool `json:"blockOnClusterUnreachable,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseList is a list of Releases.
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the Releases.
	Items []Release `json:"items"`
}
