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
	ID int64 `json:"id" protobuf:"varint,1,opt,name=id"`
	// Action is what was asked for.
	Action Action `json:"action" protobuf:"bytes,2,opt,name=action,casttype=Action"`
	// User is who asked, as the API server authenticated them.
	User string `json:"user" protobuf:"bytes,3,opt,name=user"`
	// RequestedAt is when the API server stored the request.
	RequestedAt metav1.Time `json:"requestedAt" protobuf:"bytes,4,opt,name=requestedAt"`
	// Run is the run that a Retry or a Skip means.
	// +optional
	Run *RunReference `json:"run,omitempty" protobuf:"bytes,5,opt,name=run"`
	// Reason is why, in the user's words.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,6,opt,name=reason"`
	// Sync is what a Sync asks for beyond a plain sync, without the manifests.
	// +optional
	Sync *SyncRequestSpec `json:"sync,omitempty" protobuf:"bytes,7,opt,name=sync"`
	// ManifestsIn names the ReleaseRevision that holds a Sync's manifests, which may be Secrets, until the request is handled.
	// +optional
	ManifestsIn string `json:"manifestsIn,omitempty" protobuf:"bytes,8,opt,name=manifestsIn"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// SyncRequest is posted to releases/sync. It has convoy look at the source and begin a sync.
type SyncRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A UID, if set, must be the Release's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec, if set, makes this sync differ from the Release's others.
	// +optional
	Spec SyncRequestSpec `json:"spec,omitempty,omitzero" protobuf:"bytes,2,opt,name=spec"`
	// Status is the request as the server stored it. The Release's status.lastHandledSyncRequest echoes its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero" protobuf:"bytes,3,opt,name=status"`
}

// SyncRequestSpec makes one sync differ from the Release's others.
//
// Revision, revisions, source, sources and manifests override the content. Set at most one. That takes the right
// to update the Release, and but for a dry run is refused while the Release syncs automatically or is pinned.
type SyncRequestSpec struct {
	// DryRun has the target check the objects, and changes nothing. The answer comes in the Release's status.dryRun.
	// +optional
	DryRun bool `json:"dryRun,omitempty" protobuf:"varint,1,opt,name=dryRun"`
	// Revision replaces the ref or the version of spec.source.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,2,opt,name=revision"`
	// Revisions replace those of spec.source and of each of spec.additional, in order. An empty one replaces nothing.
	// +optional
	// +listType=atomic
	Revisions []string `json:"revisions,omitempty" protobuf:"bytes,3,rep,name=revisions"`
	// Source replaces spec.source, spec.content and spec.additional.
	// +optional
	Source *SourceContent `json:"source,omitempty" protobuf:"bytes,4,opt,name=source"`
	// Sources replace spec.source and spec.content with the first, and spec.additional with the others.
	// +optional
	// +listType=atomic
	Sources []SourceContent `json:"sources,omitempty" protobuf:"bytes,5,rep,name=sources"`
	// Manifests are YAML or JSON texts to deliver in place of the content. The mutations still apply.
	// +optional
	// +listType=atomic
	Manifests []string `json:"manifests,omitempty" protobuf:"bytes,6,rep,name=manifests"`

	SyncOverrides `json:",inline" protobuf:"bytes,7,opt,name=syncOverrides"`
}

// SyncOverrides change how one sync is carried out.
type SyncOverrides struct {
	// Prune replaces syncPolicy.prune.orphaned.
	// +optional
	Prune *bool `json:"prune,omitempty" protobuf:"varint,1,opt,name=prune"`
	// Resources limit the sync to some objects. The others stay as they are, and no hook runs.
	// +optional
	// +listType=atomic
	Resources []ResourceSelector `json:"resources,omitempty" protobuf:"bytes,2,rep,name=resources"`
	// NoHooks runs no hook. If the Release has hooks, this and resources take the right to releases/hookaction.
	// +optional
	NoHooks bool `json:"noHooks,omitempty" protobuf:"varint,3,opt,name=noHooks"`
	// Force turns on the option recreate.
	// +optional
	Force bool `json:"force,omitempty" protobuf:"varint,4,opt,name=force"`
	// SyncOptions replace syncPolicy.options.
	// +optional
	SyncOptions *SyncOptions `json:"syncOptions,omitempty" protobuf:"bytes,5,opt,name=syncOptions"`
	// CreateNamespace replaces syncPolicy.createNamespace.
	// +optional
	CreateNamespace *NamespaceMetadata `json:"createNamespace,omitempty" protobuf:"bytes,6,opt,name=createNamespace"`
	// Retry replaces syncPolicy.retryBackoff.
	// +optional
	Retry *RetryBackoff `json:"retry,omitempty" protobuf:"bytes,7,opt,name=retry"`
	// Info is kept with the sync, for people to read in its history.
	// +optional
	// +listType=atomic
	Info []NameValue `json:"info,omitempty" protobuf:"bytes,8,rep,name=info"`
}

// ResourceSelector picks objects by name.
type ResourceSelector struct {
	// Group is the object's API group. If empty, it is the core group; * matches all.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Kind is the object's kind.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Namespace is the object's namespace. If empty, it matches all.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// Name is the object's name.
	Name string `json:"name" protobuf:"bytes,4,opt,name=name"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookAction is posted to releases/hookaction, to retry or skip a hook.
type HookAction struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A UID, if set, must be the Release's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is what is asked for.
	Spec HookActionSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the request as the server stored it. The Release's status.lastHandledHookAction echoes its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero" protobuf:"bytes,3,opt,name=status"`
}

// HookActionSpec asks to retry or skip a hook.
type HookActionSpec struct {
	// Action is Retry or Skip. Sync is refused here.
	Action Action `json:"action" protobuf:"bytes,1,opt,name=action,casttype=Action"`
	// Run is the run that is meant. The request is refused if that is no longer the hook's latest.
	Run RunReference `json:"run" protobuf:"bytes,2,opt,name=run"`
	// Reason is why, in the user's words. It is kept with the run's record.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,3,opt,name=reason"`
}
