package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +genclient:method=GetLifecycle,verb=get,subresource=lifecycle,result=Release
// +genclient:method=UpdateLifecycle,verb=update,subresource=lifecycle,input=Release,result=Release
// +genclient:method=UpdateMutations,verb=update,subresource=mutations,input=Release,result=Release
// +genclient:method=UpdatePin,verb=update,subresource=pin,input=Release,result=Release
// +genclient:method=GetPreview,verb=get,subresource=preview,result=ReleasePreview
// +genclient:method=GetDiff,verb=get,subresource=diff,result=ReleaseDiff
// +genclient:method=GetHealth,verb=get,subresource=health,result=ReleaseHealth
// +genclient:method=GetHistory,verb=get,subresource=history,result=ReleaseHistory
// +genclient:method=RequestSync,verb=create,subresource=sync,input=SyncRequest,result=SyncRequest
// +genclient:method=RequestHookAction,verb=create,subresource=hookaction,input=HookAction,result=HookAction
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Release delivers content from a source to a Cluster, and runs hooks around each sync and its own deletion.
type Release struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Lifecycle holds the hooks. Changing it takes a right on releases/lifecycle, and leaves the generation alone.
	// +optional
	Lifecycle ReleaseLifecycle `json:"lifecycle,omitempty,omitzero" protobuf:"bytes,2,opt,name=lifecycle"`
	// Mutations change the rendered objects, in order. They do not reach the hooks in lifecycle.
	// +optional
	// +listType=atomic
	Mutations []Mutation `json:"mutations,omitempty" protobuf:"bytes,3,rep,name=mutations"`
	// Pin holds the Release at a stored render, whatever its source and its spec would now produce.
	// +optional
	Pin *Pin `json:"pin,omitempty" protobuf:"bytes,4,opt,name=pin"`
	// Spec says what to deliver, where, and when.
	Spec ReleaseSpec `json:"spec" protobuf:"bytes,5,opt,name=spec"`
	// Status is what the controllers last saw and did.
	// +optional
	Status ReleaseStatus `json:"status,omitempty" protobuf:"bytes,6,opt,name=status"`
}

// Pin holds a Release at a stored render.
type Pin struct {
	// RenderRef is the render, which must be among the Release's kept revisions.
	RenderRef string `json:"renderRef" protobuf:"bytes,1,opt,name=renderRef"`
	// Reason is why, in the user's words.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,2,opt,name=reason"`
	// PinnedAt is when the pin was set. The API server sets it.
	// +optional
	PinnedAt *metav1.Time `json:"pinnedAt,omitempty" protobuf:"bytes,3,opt,name=pinnedAt"`
	// PinnedBy is the user who set the pin. The API server sets it.
	// +optional
	PinnedBy string `json:"pinnedBy,omitempty" protobuf:"bytes,4,opt,name=pinnedBy"`
}

// ReleaseSpec says what to deliver, where, and when.
type ReleaseSpec struct {
	// ClusterRef names the Cluster to deliver to. It cannot be changed.
	ClusterRef Reference `json:"clusterRef" protobuf:"bytes,1,opt,name=clusterRef"`
	// Source is where the files come from.
	Source Source `json:"source" protobuf:"bytes,2,opt,name=source"`
	// Content says how the files become objects.
	Content Content `json:"content" protobuf:"bytes,3,opt,name=content"`
	// Additional is more content for the same render. An object replaces one of the same name from earlier content.
	// +optional
	// +listType=atomic
	Additional []SourceContent `json:"additional,omitempty" protobuf:"bytes,4,rep,name=additional"`
	// TargetNamespace is the namespace of objects and hooks that name none. The default is the Release's namespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,5,opt,name=targetNamespace"`
	// Suspend stops syncs, repairs, rollbacks and new hook runs. Runs that have started finish, and deletion goes ahead.
	// +optional
	Suspend bool `json:"suspend,omitempty" protobuf:"varint,6,opt,name=suspend"`
	// SyncPolicy says when to sync, what to prune and how to retry.
	// +optional
	SyncPolicy SyncPolicy `json:"syncPolicy,omitempty,omitzero" protobuf:"bytes,7,opt,name=syncPolicy"`
	// IgnoreDifferences names fields that others may change. They are no drift, and a sync leaves their live values alone.
	// +optional
	// +listType=atomic
	IgnoreDifferences []IgnoreDifferences `json:"ignoreDifferences,omitempty" protobuf:"bytes,8,rep,name=ignoreDifferences"`
	// Info is for people to read. "kubectl convoy release status" shows it.
	// +optional
	// +listType=atomic
	Info []NameValue `json:"info,omitempty" protobuf:"bytes,9,rep,name=info"`
	// FailurePolicy says whether a sync that fails is rolled back.
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty,omitzero" protobuf:"bytes,10,opt,name=failurePolicy"`
	// HealthAssessment says how the health of the applied objects is judged.
	// +optional
	HealthAssessment HealthAssessment `json:"healthAssessment,omitempty,omitzero" protobuf:"bytes,11,opt,name=healthAssessment"`
	// RetentionPolicy says how many ReleaseRevisions, and how many workloads of finished hooks, are kept.
	// +optional
	RetentionPolicy RetentionPolicy `json:"retentionPolicy,omitempty,omitzero" protobuf:"bytes,12,opt,name=retentionPolicy"`
	// DeletionPolicy says what deleting the Release does.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty,omitzero" protobuf:"bytes,13,opt,name=deletionPolicy"`
}

// SourceContent is a source, and how its files become objects.
type SourceContent struct {
	// Source is where the files come from.
	Source Source `json:"source" protobuf:"bytes,1,opt,name=source"`
	// Content says how the files become objects.
	Content Content `json:"content" protobuf:"bytes,2,opt,name=content"`
}

// NameValue is a named piece of text.
type NameValue struct {
	// Name is its name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Value is the text.
	// +optional
	Value string `json:"value" protobuf:"bytes,2,opt,name=value"`
}

// Reference names an object in the Release's namespace.
type Reference struct {
	// Name is the object's name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Namespace, if set, must be the Release's own.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,2,opt,name=namespace"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ReleaseList is a list of Releases.
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items are the Releases.
	Items []Release `json:"items" protobuf:"bytes,2,rep,name=items"`
}
