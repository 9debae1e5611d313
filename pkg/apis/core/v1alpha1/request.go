package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Action is what a request asks for.
// +enum
type Action string

const (
	// ActionSync begins a sync.
	ActionSync Action = "Sync"
	// ActionRetry runs a finished hook again.
	ActionRetry Action = "Retry"
	// ActionSkip passes a hook by, and stops it if it is running.
	ActionSkip Action = "Skip"
)

// Request is a post to releases/sync or releases/hookaction, as the API server stored it.
type Request struct {
	// ID rises with each request to the Release.
	ID int64 `json:"id"`
	// Action is what was asked for.
	Action Action `json:"action"`
	// User is who asked, as the API server authenticated them.
	User string `json:"user"`
	// RequestedAt is when the API server stored the request.
	RequestedAt metav1.Time `json:"requestedAt"`
	// Run is the run that a Retry or a Skip means.
	// +optional
	Run *RunReference `json:"run,omitempty"`
	// Reason is why, in the user's words.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Sync is what a Sync asks for beyond a plain sync, without the manifests.
	// +optional
	Sync *SyncRequestSpec `json:"sync,omitempty"`
	// ManifestsIn names the ReleaseRevision that holds a Sync's manifests, which may be Secrets, until the request is handled.
	// +optional
	ManifestsIn string `json:"manifestsIn,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// SyncRequest is posted to releases/sync. It has convoy look at the source and begin a sync.
type SyncRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A UID, if set, must be the Release's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec, if set, makes this sync differ from the Release's others.
	// +optional
	Spec SyncRequestSpec `json:"spec,omitempty,omitzero"`
	// Status is the request as the server stored it. The Release's status.lastHandledSyncRequest echoes its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero"`
}

// SyncRequestSpec makes one sync differ from the Release's others.
//
// Revision, revisions, source, sources and manifests override the content. Set at most one. That takes the right
// to update the Release, and but for a dry run is refused while the Release syncs automatically or is pinned.
type SyncRequestSpec struct {
	// DryRun has the target check the objects, and changes nothing. The answer comes in the Release's status.dryRun.
	// +optional
	DryRun bool `json:"dryRun,omitempty"`
	// Revision replaces the ref or the version of spec.source.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Revisions replace those of spec.source and of each of spec.additional, in order. An empty one replaces nothing.
	// +optional
	// +listType=atomic
	Revisions []string `json:"revisions,omitempty"`
	// Source replaces spec.source, spec.content and spec.additional.
	// +optional
	Source *SourceContent `json:"source,omitempty"`
	// Sources replace spec.source and spec.content with the first, and spec.additional with the others.
	// +optional
	// +listType=atomic
	Sources []SourceContent `json:"sources,omitempty"`
	// Manifests are YAML or JSON texts to deliver in place of the content. The mutations still apply.
	// +optional
	// +listType=atomic
	Manifests []string `json:"manifests,omitempty"`

	SyncOverrides `json:",inline"`
}

// SyncOverrides change how one sync is carried out.
type SyncOverrides struct {
	// Prune replaces syncPolicy.prune.orphaned.
	// +optional
	Prune *bool `json:"prune,omitempty"`
	// Resources limit the sync to some objects. The others stay as they are, and no hook runs.
	// +optional
	// +listType=atomic
	Resources []ResourceSelector `json:"resources,omitempty"`
	// NoHooks runs no hook. If the Release has hooks, this and resources take the right to releases/hookaction.
	// +optional
	NoHooks bool `json:"noHooks,omitempty"`
	// Force turns on the option recreate.
	// +optional
	Force bool `json:"force,omitempty"`
	// SyncOptions replace syncPolicy.options.
	// +optional
	SyncOptions *SyncOptions `json:"syncOptions,omitempty"`
	// CreateNamespace replaces syncPolicy.createNamespace.
	// +optional
	CreateNamespace *NamespaceMetadata `json:"createNamespace,omitempty"`
	// Retry replaces syncPolicy.retryBackoff.
	// +optional
	Retry *RetryBackoff `json:"retry,omitempty"`
	// Info is kept with the sync, for people to read in its history.
	// +optional
	// +listType=atomic
	Info []NameValue `json:"info,omitempty"`
}

// ResourceSelector picks objects by name.
type ResourceSelector struct {
	// Group is the object's API group. If empty, it is the core group; * matches all.
	// +optional
	Group string `json:"group,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Namespace is the object's namespace. If empty, it matches all.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookAction is posted to releases/hookaction, to retry or skip a hook.
type HookAction struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A UID, if set, must be the Release's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec is what is asked for.
	Spec HookActionSpec `json:"spec"`
	// Status is the request as the server stored it. The Release's status.lastHandledHookAction echoes its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero"`
}

// HookActionSpec asks to retry or skip a hook.
type HookActionSpec struct {
	// Action is Retry or Skip. Sync is refused here.
	Action Action `json:"action"`
	// Run is the run that is meant. The request is refused if that is no longer the hook's latest.
	Run RunReference `json:"run"`
	// Reason is why, in the user's words. It is kept with the run's record.
	// +optional
	Reason string `json:"reason,omitempty"`
}
