package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Action is the operation that a request asks for.
// +enum
type Action string

const (
	// ActionSync starts a sync.
	ActionSync Action = "Sync"
	// ActionRetry runs a finished hook again.
	ActionRetry Action = "Retry"
	// ActionSkip skips a hook, and stops it if it is running.
	ActionSkip Action = "Skip"
	// ActionApprove approves a hook of the type Approval.
	ActionApprove Action = "Approve"
	// ActionReject rejects a hook of the type Approval, which fails the hook.
	ActionReject Action = "Reject"
	// ActionTest runs the test hooks of a chart.
	ActionTest Action = "Test"
)

// Request is a request to releases/sync, releases/hookaction or releases/approval, as the API server stored it.
type Request struct {
	// ID is the number that the API server assigned to the request. It increases with each request to the Release.
	ID int64 `json:"id" protobuf:"varint,1,opt,name=id"`
	// Action is the operation that was requested.
	Action Action `json:"action" protobuf:"bytes,2,opt,name=action,casttype=Action"`
	// User is the name of the authenticated user who made the request.
	User string `json:"user" protobuf:"bytes,3,opt,name=user"`
	// RequestedAt is the time when the API server stored the request.
	RequestedAt metav1.Time `json:"requestedAt" protobuf:"bytes,4,opt,name=requestedAt"`
	// Run identifies the run that the request is about. It is set for every action except Sync.
	// +optional
	Run *RunReference `json:"run,omitempty" protobuf:"bytes,5,opt,name=run"`
	// Reason is the explanation that the user gave for the request.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,6,opt,name=reason"`
	// Sync is the spec of the SyncRequest, without its manifests. It is set only for the action Sync, and only if the spec was
	// not empty.
	// +optional
	Sync *SyncRequestSpec `json:"sync,omitempty" protobuf:"bytes,7,opt,name=sync"`
	// ManifestsIn is the name of the ReleaseRevision that contains the manifests of a sync request until the request is handled.
	// They are not stored in the status because they may contain Secrets.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	ManifestsIn string `json:"manifestsIn,omitempty" protobuf:"bytes,8,opt,name=manifestsIn"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// SyncRequest is the body of a POST to releases/sync, which "kubectl convoy release sync" sends. convoy polls the source and
// starts a new sync, even if the render has not changed. Every hook runs, unless the spec says otherwise. A suspended Release
// accepts only dry runs.
type SyncRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec contains options that apply to this sync only. If it is empty, the sync uses the Release's own settings.
	// +optional
	Spec SyncRequestSpec `json:"spec,omitempty,omitzero" protobuf:"bytes,2,opt,name=spec"`
	// Status is the request as the API server stored it. It is set in the response. The request has been handled when the
	// Release's status.lastHandledSyncRequest reaches its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero" protobuf:"bytes,3,opt,name=status"`
}

// SyncRequestSpec contains options that apply to a single sync.
//
// The fields revision, revisions, source, sources and manifests override the content to deploy, and at most one of them may be
// set. To use them, you need permission to update the Release. Except in a dry run, they are rejected if the Release syncs
// automatically or is pinned.
type SyncRequestSpec struct {
	// DryRun checks the objects with a server-side dry run in the target cluster, without changing anything or running hooks. The
	// result appears in the Release's status.dryRun. The default is false.
	// +optional
	DryRun bool `json:"dryRun,omitempty" protobuf:"varint,1,opt,name=dryRun"`
	// Revision overrides the Git ref or the artifact version of the Release's spec.source.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,2,opt,name=revision"`
	// Revisions overrides the Git ref or the artifact version of every source of the Release. It must have one entry for
	// spec.source, followed by one for each entry of spec.additional. An empty entry leaves its source unchanged.
	// +optional
	// +listType=atomic
	Revisions []string `json:"revisions,omitempty" protobuf:"bytes,3,rep,name=revisions"`
	// Source is a source and content to deploy instead of the Release's spec.source, spec.content and spec.additional.
	// +optional
	Source *SourceContent `json:"source,omitempty" protobuf:"bytes,4,opt,name=source"`
	// Sources is a list of sources and content to deploy instead of the Release's own. The first entry replaces spec.source and
	// spec.content, and the others replace spec.additional.
	// +optional
	// +listType=atomic
	Sources []SourceContent `json:"sources,omitempty" protobuf:"bytes,5,rep,name=sources"`
	// Manifests is a list of YAML or JSON documents to deploy instead of the Release's content. The Release's mutations still
	// apply. Together they may be at most 768 KiB after compression.
	// +optional
	// +listType=atomic
	Manifests []string `json:"manifests,omitempty" protobuf:"bytes,6,rep,name=manifests"`

	// Refresh renders the content again, even if convoy has a stored render of the same inputs. A chart then generates new random
	// values, unless it keeps them with lookup. A pinned Release rejects this option. The default is false.
	// +optional
	Refresh bool `json:"refresh,omitempty" protobuf:"varint,8,opt,name=refresh"`
	// RenderRef is the digest of the render to deliver. If the sources produce another render, the request fails and starts no sync.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,9,opt,name=renderRef"`

	SyncOverrides `json:",inline" protobuf:"bytes,7,opt,name=syncOverrides"`
}

// SyncOverrides are options that change how a single sync is carried out.
type SyncOverrides struct {
	// Prune overrides the Release's spec.syncPolicy.prune.orphaned for this sync.
	// +optional
	Prune *bool `json:"prune,omitempty" protobuf:"varint,1,opt,name=prune"`
	// Resources limits the sync to the selected objects. Other objects are not changed, and no hooks run. It may have at most 100
	// entries. If the Release has sync hooks, you need permission to create releases/hookaction.
	// +optional
	// +listType=atomic
	Resources []ResourceSelector `json:"resources,omitempty" protobuf:"bytes,2,rep,name=resources"`
	// NoHooks skips the hooks in this sync, including those in a chart, but not those of a ReleasePolicy. If the Release has sync
	// hooks, you need permission to create releases/hookaction. The default is false.
	// +optional
	NoHooks bool `json:"noHooks,omitempty" protobuf:"varint,3,opt,name=noHooks"`
	// Force turns on the sync option recreate for this sync, so that convoy deletes and recreates objects whose immutable fields
	// change. The default is false.
	// +optional
	Force bool `json:"force,omitempty" protobuf:"varint,4,opt,name=force"`
	// SyncOptions replaces the Release's spec.syncPolicy.options for this sync. If that turns confirmPrune off, you need
	// permission to update the Release.
	// +optional
	SyncOptions *SyncOptions `json:"syncOptions,omitempty" protobuf:"bytes,5,opt,name=syncOptions"`
	// CreateNamespace replaces the Release's spec.syncPolicy.createNamespace for this sync. If it differs from that field, you
	// need permission to update the Release.
	// +optional
	CreateNamespace *NamespaceMetadata `json:"createNamespace,omitempty" protobuf:"bytes,6,opt,name=createNamespace"`
	// Retry replaces the Release's spec.syncPolicy.retryBackoff for this sync.
	// +optional
	Retry *RetryBackoff `json:"retry,omitempty" protobuf:"bytes,7,opt,name=retry"`
	// Info is a list of notes about this sync, which "kubectl convoy release history" shows. It may have at most 32 entries. The
	// name and value of an entry may together be at most 2048 bytes long.
	// +optional
	// +listType=atomic
	Info []NameValue `json:"info,omitempty" protobuf:"bytes,8,rep,name=info"`
	// OverrideWindow lets this sync ignore windows. For the windows of a ReleasePolicy, you need the verb override on that policy.
	// For the Release's own windows, you need permission to update the Release.
	// +optional
	OverrideWindow *WindowOverride `json:"overrideWindow,omitempty" protobuf:"bytes,9,opt,name=overrideWindow"`
}

// ResourceSelector selects objects of a Release by kind and name.
type ResourceSelector struct {
	// Group is the API group of the object. The empty string matches only the core group, and "*" matches every group.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Kind is the kind of the object.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Namespace is the namespace of the object. If it is empty, every namespace matches.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// Name is the name of the object.
	Name string `json:"name" protobuf:"bytes,4,opt,name=name"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookAction is the body of a POST to releases/hookaction, which retries or skips a hook, or runs a chart's tests.
// "kubectl convoy release hook retry", "hook skip" and "test" send it.
type HookAction struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec identifies the run and the action to take.
	Spec HookActionSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the request as the API server stored it. It is set in the response. The request has been handled when the
	// Release's status.lastHandledHookAction reaches its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero" protobuf:"bytes,3,opt,name=status"`
}

// HookActionSpec is a request to retry or skip a hook, or to run a chart's tests.
type HookActionSpec struct {
	// Action is the action to take. It must be Retry, Skip or Test. To skip a hook of a ReleasePolicy, you need the verb override
	// on that policy, and must give a reason.
	Action Action `json:"action" protobuf:"bytes,1,opt,name=action,casttype=Action"`
	// Run identifies the run to retry or skip. The request is rejected unless this is the hook's latest run in the current sync.
	// For the action Test, it has the phase Test, the number of the current sync, and no name.
	Run RunReference `json:"run" protobuf:"bytes,2,opt,name=run"`
	// Reason is an optional note that explains the request. It is stored in the HookRun, and may be at most 1024 bytes long.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,3,opt,name=reason"`
}
