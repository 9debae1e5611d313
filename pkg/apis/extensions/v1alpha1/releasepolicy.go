package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// VerbOverride is the RBAC verb on a ReleasePolicy that lets a user skip its hooks, ignore its windows, and remove the finalizer
// of a Release for which it has delete hooks.
const VerbOverride = "override"

// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleasePolicy imposes hooks and windows on the Releases that it selects, in any namespace. The owners of those Releases cannot
// remove or skip them. A sync uses the hooks that a policy had when the sync began, so a new policy starts no hook by itself.
type ReleasePolicy struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec selects Releases, and lists their hooks and windows.
	Spec ReleasePolicySpec `json:"spec"`
	// Status counts the Releases that the policy selects and blocks. It is set by convoy and is read-only.
	// +optional
	Status ReleasePolicyStatus `json:"status,omitempty"`
}

// ReleasePolicySpec selects Releases, and lists their hooks and windows.
type ReleasePolicySpec struct {
	// NamespaceSelector selects the namespaces of the Releases by their labels. It is required, and {} selects all namespaces.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	// ReleaseSelector selects Releases by their labels. Whoever may edit a Release controls these labels, so do not use this
	// selector for a hook that must be mandatory. By default, all Releases in the selected namespaces are selected.
	// +optional
	ReleaseSelector *metav1.LabelSelector `json:"releaseSelector,omitempty"`
	// Lifecycle lists the hooks that run for each selected Release, under the name policy/POLICY/HOOK. The preSync and preDelete
	// hooks are always gates, and run before the gates of the Release. The hooks may be 64 KiB in total, and each hook counts for
	// another 1.5 KiB.
	// +optional
	Lifecycle core.ReleaseLifecycle `json:"lifecycle,omitempty,omitzero"`
	// RunAs runs the Jobs and Pods of the hooks in the cluster where convoy runs, under a ServiceAccount of your choice. To set it,
	// or to change the hooks while it is set, you need permission to impersonate that ServiceAccount. By default, the hooks run
	// like a Release's own hooks, where the Release's owners can usually change them.
	// +optional
	RunAs *core.RunAs `json:"runAs,omitempty"`
	// Windows are the periods in which the selected Releases may or may not begin a sync or their deletion. There may be at most 50.
	// +optional
	// +listType=atomic
	Windows []core.SyncWindow `json:"windows,omitempty"`
}

// ReleasePolicyStatus counts the Releases that a ReleasePolicy selects and blocks.
type ReleasePolicyStatus struct {
	// ObservedGeneration is the metadata.generation that convoy has last seen.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// SelectedReleases is the number of Releases that the policy selects.
	// +optional
	SelectedReleases int32 `json:"selectedReleases"`
	// BlockedReleases is the number of Releases that are held back by a failed hook, an open approval or a window of this policy.
	// +optional
	BlockedReleases int32 `json:"blockedReleases"`
	// Shards has the counts of each shard of the controller manager, in order. It is empty if there is only one shard.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	Shards []PolicyCounts `json:"shards,omitempty"`
}

// PolicyCounts counts the Releases of one shard.
type PolicyCounts struct {
	// Selected is the shard's part of selectedReleases.
	// +optional
	Selected int32 `json:"selected,omitempty"`
	// Blocked is the shard's part of blockedReleases.
	// +optional
	Blocked int32 `json:"blocked,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleasePolicyList is a list of ReleasePolicies.
type ReleasePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of ReleasePolicies.
	Items []ReleasePolicy `json:"items"`
}
