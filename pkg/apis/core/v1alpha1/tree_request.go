package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// TreeRequest is the body of a POST to releases/treerequest, which "kubectl convoy release tree" sends. convoy reads the target
// cluster with the Cluster's identity, and reports the Release's objects together with the ReplicaSets, Jobs and Pods below them.
// The request changes neither the Release nor the target cluster.
type TreeRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec selects a part of the tree. It must be empty if continue is set.
	// +optional
	Spec TreeRequestSpec `json:"spec,omitempty,omitzero" protobuf:"bytes,2,opt,name=spec"`
	// Continue is set in the response while the result is not ready. To get the result, post a TreeRequest that has only this
	// field, as the same user, until the response has a result.
	// +optional
	Continue string `json:"continue,omitempty" protobuf:"bytes,3,opt,name=continue"`
	// Result is set in the last response. convoy returns a result only once.
	// +optional
	Result *TreeResult `json:"result,omitempty" protobuf:"bytes,4,opt,name=result"`
}

// TreeRequestSpec selects a part of a Release's tree. An empty spec selects the whole tree.
type TreeRequestSpec struct {
	// Object limits the tree to one object, at any depth, and to what is below that object. Its kind is not case-sensitive.
	// +optional
	Object *ResourceSelector `json:"object,omitempty" protobuf:"bytes,1,opt,name=object"`
}

// TreeResult shows a Release's objects, and the objects that controllers have created for them.
type TreeResult struct {
	// Failure explains why there is no tree, for example because the selected object does not belong to the Release.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,1,opt,name=failure"`
	// Sync is the number of the sync whose objects are listed. It is 0 before the first sync.
	// +optional
	Sync int64 `json:"sync,omitempty" protobuf:"varint,2,opt,name=sync"`
	// Nodes are the objects of the tree. Each node is followed by the nodes below it. The Release's own objects are in the order
	// in which they are applied, and are followed by its orphans.
	// +optional
	// +listType=atomic
	Nodes []TreeNode `json:"nodes,omitempty" protobuf:"bytes,3,rep,name=nodes"`
	// Omitted is the number of objects, at any depth, that are not in nodes because the result would be too large. Healthy
	// objects are omitted first. To see an omitted object, select it or its parent with spec.object.
	// +optional
	Omitted int32 `json:"omitted,omitempty" protobuf:"varint,4,opt,name=omitted"`
	// Warnings explain why a part of the tree could not be read, for example because the Cluster's identity may not list Pods.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty" protobuf:"bytes,5,rep,name=warnings"`
}

// TreeNode is an object in a Release's tree. The health of one of the Release's own objects is the same as in releases/health.
type TreeNode struct {
	ObjectState `json:",inline" protobuf:"bytes,1,opt,name=objectState"`
	// Depth is 0 at the top of the tree. The parent of any other node is the closest earlier node that has a smaller depth.
	// +optional
	Depth int32 `json:"depth,omitempty" protobuf:"varint,2,opt,name=depth"`
	// UID is the UID of the live object. It is set only for Pods, and for objects that can have Pods below them.
	// +optional
	UID types.UID `json:"uid,omitempty" protobuf:"bytes,3,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// CreatedAt is the time when the live object was created. It is set together with uid.
	// +optional
	CreatedAt *metav1.Time `json:"createdAt,omitempty" protobuf:"bytes,4,opt,name=createdAt"`
	// Summary describes the state of a workload or a Pod in a few words, such as "2/3 ready".
	// +optional
	Summary string `json:"summary,omitempty" protobuf:"bytes,5,opt,name=summary"`
	// Orphaned is true if an earlier sync has applied the object, and the render no longer contains it.
	// +optional
	Orphaned bool `json:"orphaned,omitempty" protobuf:"varint,6,opt,name=orphaned"`
	// Containers are the names of a Pod's containers, without its init containers.
	// +optional
	// +listType=atomic
	Containers []string `json:"containers,omitempty" protobuf:"bytes,7,rep,name=containers"`
	// ChildrenUnknown is true if there may be objects below this object that could not be read. The warnings say why.
	// +optional
	ChildrenUnknown bool `json:"childrenUnknown,omitempty" protobuf:"varint,8,opt,name=childrenUnknown"`
	// OmittedChildren is the number of objects directly below this object that are omitted because of the size limit.
	// +optional
	OmittedChildren int32 `json:"omittedChildren,omitempty" protobuf:"varint,9,opt,name=omittedChildren"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// TreeTask passes a TreeRequest from the API server to the controller manager, and the result back. It exists for at most one
// minute. TreeTasks are internal bookkeeping of convoy. Give no user access to them.
type TreeTask struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec describes the request.
	Spec TreeTaskSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Result is set by the controller manager.
	// +optional
	Result *TreeResult `json:"result,omitempty" protobuf:"bytes,3,opt,name=result"`
}

// TreeTaskSpec is a TreeRequest as the API server stored it.
type TreeTaskSpec struct {
	// ReleaseName is the name of the Release.
	ReleaseName string `json:"releaseName" protobuf:"bytes,1,opt,name=releaseName"`
	// ReleaseUID is the UID of the Release.
	ReleaseUID types.UID `json:"releaseUID" protobuf:"bytes,2,opt,name=releaseUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// User is the name of the authenticated user who made the request. Only that user gets the result.
	User string `json:"user" protobuf:"bytes,3,opt,name=user"`
	// Request selects a part of the tree.
	// +optional
	Request TreeRequestSpec `json:"request,omitempty,omitzero" protobuf:"bytes,4,opt,name=request"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// TreeTaskList is a list of TreeTasks.
type TreeTaskList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of TreeTasks.
	Items []TreeTask `json:"items" protobuf:"bytes,2,rep,name=items"`
}
