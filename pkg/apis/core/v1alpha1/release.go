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
// +genclient:method=RequestApproval,verb=create,subresource=approval,input=ApprovalRequest,result=ApprovalRequest
// +genclient:method=RequestDiff,verb=create,subresource=diffrequest,input=DiffRequest,result=DiffRequest
// +genclient:method=RequestTree,verb=create,subresource=treerequest,input=TreeRequest,result=TreeRequest
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Release deploys the content of a source, such as a Helm chart in a Git repository, to a Cluster. convoy turns the source's
// files into a set of Kubernetes objects, called a render. A sync is one numbered attempt to apply a render to the target
// cluster. A Release can run hooks, which are Jobs or Pods, before and after each sync and its own deletion.
//
// A Release may be at most 1 MiB as JSON. Each hook counts for another 1.5 KiB.
type Release struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Lifecycle lists the hooks of the Release. To set or change it, you need the update or patch permission on
	// releases/lifecycle, even if you write the Release itself. A change does not increase metadata.generation.
	// +optional
	Lifecycle ReleaseLifecycle `json:"lifecycle,omitempty,omitzero" protobuf:"bytes,2,opt,name=lifecycle"`
	// Mutations is a list of changes to make to the rendered objects before they are applied. Mutations run in order, and each
	// one sees the result of the earlier ones. They apply to hooks in a chart, but not to the hooks in the lifecycle field. This
	// field can also be written through releases/mutations.
	// +optional
	// +listType=atomic
	Mutations []Mutation `json:"mutations,omitempty" protobuf:"bytes,3,rep,name=mutations"`
	// Pin makes the Release deploy a stored render from its history, instead of what its source and spec currently produce.
	// Changes to the content and the mutations have no effect until the pin is removed. "kubectl convoy release rollback" sets
	// this field. It can also be written through releases/pin.
	// +optional
	Pin *Pin `json:"pin,omitempty" protobuf:"bytes,4,opt,name=pin"`
	// Spec describes what to deploy, to which cluster, and when.
	Spec ReleaseSpec `json:"spec" protobuf:"bytes,5,opt,name=spec"`
	// Status is the most recently observed state of the Release. It is set by convoy and is read-only.
	// +optional
	Status ReleaseStatus `json:"status,omitempty" protobuf:"bytes,6,opt,name=status"`
}

// Pin selects a stored render for a Release to deploy.
type Pin struct {
	// RenderRef is the digest of the render to deploy: "sha256:" followed by 64 lower-case hexadecimal digits. The render must
	// still be in the Release's history, which "kubectl convoy release history NAME -o yaml" prints. Otherwise the Release
	// reports the reason PinNotFound.
	RenderRef string `json:"renderRef" protobuf:"bytes,1,opt,name=renderRef"`
	// Reason is an optional note that explains why the Release is pinned. It may be at most 1000 bytes long.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,2,opt,name=reason"`
	// PinnedAt is the time when the pin was set. It is set by the API server and is read-only.
	// +optional
	PinnedAt *metav1.Time `json:"pinnedAt,omitempty" protobuf:"bytes,3,opt,name=pinnedAt"`
	// PinnedBy is the name of the user who set the pin. It is set by the API server and is read-only.
	// +optional
	PinnedBy string `json:"pinnedBy,omitempty" protobuf:"bytes,4,opt,name=pinnedBy"`
}

// ReleaseSpec describes what a Release deploys, to which cluster, and when.
type ReleaseSpec struct {
	// ClusterRef refers to the Cluster to deploy to, which must be in the Release's namespace. It cannot be changed.
	ClusterRef Reference `json:"clusterRef" protobuf:"bytes,1,opt,name=clusterRef"`
	// Source selects the repository or registry that contains the files to deploy, and the version to use.
	Source Source `json:"source" protobuf:"bytes,2,opt,name=source"`
	// Content describes how the source's files are rendered into Kubernetes objects.
	Content Content `json:"content" protobuf:"bytes,3,opt,name=content"`
	// Additional is a list of further sources and their content, whose objects are added to the same render. If two entries
	// produce the same object, the later one replaces the earlier one completely, with a warning. spec.content comes first.
	// +optional
	// +listType=atomic
	Additional []SourceContent `json:"additional,omitempty" protobuf:"bytes,4,rep,name=additional"`
	// TargetNamespace is the namespace for rendered objects and hooks that do not specify one. The default is the Release's
	// namespace. A namespace in spec.content (helm.releaseNamespace or targetNamespace) takes precedence. The namespace must
	// exist, be part of the render, or be created by syncPolicy.createNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,5,opt,name=targetNamespace"`
	// Suspend tells convoy not to start syncs, drift repairs, rollbacks or hook runs. Hooks that are already running finish, new
	// renders are still reported, and the Release can still be deleted. The default is false.
	// +optional
	Suspend bool `json:"suspend,omitempty" protobuf:"varint,6,opt,name=suspend"`
	// SyncPolicy controls when syncs start, how objects are applied and pruned, and how a failed sync is retried.
	// +optional
	SyncPolicy SyncPolicy `json:"syncPolicy,omitempty,omitzero" protobuf:"bytes,7,opt,name=syncPolicy"`
	// IgnoreDifferences lists fields that other controllers or users may change, such as the replicas of an autoscaled
	// Deployment. convoy sets such a field when it creates the object. After that, a change to the field does not count as drift,
	// and syncs keep the live value.
	// +optional
	// +listType=atomic
	IgnoreDifferences []IgnoreDifferences `json:"ignoreDifferences,omitempty" protobuf:"bytes,8,rep,name=ignoreDifferences"`
	// Info is a list of notes for people to read, which "kubectl convoy release status" shows. It may have at most 32 entries.
	// The name and value of an entry may together be at most 2048 bytes long.
	// +optional
	// +listType=atomic
	Info []NameValue `json:"info,omitempty" protobuf:"bytes,9,rep,name=info"`
	// FailurePolicy controls whether convoy rolls back a failed sync automatically.
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty,omitzero" protobuf:"bytes,10,opt,name=failurePolicy"`
	// HealthAssessment controls how convoy decides whether the applied objects are healthy.
	// +optional
	HealthAssessment HealthAssessment `json:"healthAssessment,omitempty,omitzero" protobuf:"bytes,11,opt,name=healthAssessment"`
	// RetentionPolicy controls how many ReleaseRevisions, and how many Jobs and Pods of finished hooks, are kept.
	// +optional
	RetentionPolicy RetentionPolicy `json:"retentionPolicy,omitempty,omitzero" protobuf:"bytes,12,opt,name=retentionPolicy"`
	// DeletionPolicy controls what happens to the applied objects when the Release is deleted.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty,omitzero" protobuf:"bytes,13,opt,name=deletionPolicy"`
	// DependsOn lists the Releases that must be Ready, with no sync pending, before each sync of this Release begins. So must
	// their own dependencies. If such a Release reads the same repository and ref, it must also be at the same commit. Repairs,
	// automatic rollbacks and the syncs of a pinned Release do not wait. The deletion of a listed Release waits until this Release
	// has been deleted. There may be at most 100 entries.
	// +optional
	// +listType=atomic
	DependsOn []Dependency `json:"dependsOn,omitempty" protobuf:"bytes,14,rep,name=dependsOn"`
	// Decryption decrypts the files that were encrypted with SOPS, in all sources of the Release, before they are rendered. The
	// decrypted values are stored in the Release's ReleaseRevisions. If it is not set, an encrypted file fails the render.
	// +optional
	Decryption *Decryption `json:"decryption,omitempty" protobuf:"bytes,15,opt,name=decryption"`
}

// Dependency refers to a Release that another Release waits for.
type Dependency struct {
	// Name is the name of the Release.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Namespace is the namespace of the Release. To name another namespace than your own, you need permission to get that Release.
	// The default is the namespace of the Release that waits.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,2,opt,name=namespace"`
}

// SourceContent is a source together with the settings for rendering its files.
type SourceContent struct {
	// Source selects the repository or registry that contains the files to deploy, and the version to use.
	Source Source `json:"source" protobuf:"bytes,1,opt,name=source"`
	// Content describes how the source's files are rendered into Kubernetes objects.
	Content Content `json:"content" protobuf:"bytes,2,opt,name=content"`
}

// NameValue is a name and a string value.
type NameValue struct {
	// Name is the name of the entry. It must not be empty.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Value is the value of the entry. The default is the empty string.
	// +optional
	Value string `json:"value" protobuf:"bytes,2,opt,name=value"`
}

// Reference refers to an object in the Release's namespace.
type Reference struct {
	// Name is the name of the referenced object.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Namespace is the namespace of the referenced object. If it is set, it must be the Release's namespace.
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
	// Items is the list of Releases.
	Items []Release `json:"items" protobuf:"bytes,2,rep,name=items"`
}
