package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ApprovalSpec says who may decide on a hook of the type Approval. Every approver needs permission to create releases/approval.
// If users and groups are both empty, that permission is enough.
type ApprovalSpec struct {
	// Groups are the groups whose members may approve or reject.
	// +optional
	// +listType=atomic
	Groups []string `json:"groups,omitempty" protobuf:"bytes,1,rep,name=groups"`
	// Users are the users who may approve or reject.
	// +optional
	// +listType=atomic
	Users []string `json:"users,omitempty" protobuf:"bytes,2,rep,name=users"`
	// Count is the number of different users who must approve, from 1 to 10. The user who requested the sync does not count. One
	// rejection fails the hook. The default is 1.
	// +optional
	Count *int32 `json:"count,omitempty" protobuf:"varint,3,opt,name=count"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ApprovalRequest is the body of a POST to releases/approval, which approves or rejects a hook of the type Approval. "kubectl
// convoy release approve" and "kubectl convoy release reject" send it.
type ApprovalRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec contains the decision.
	Spec ApprovalRequestSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the request as the API server stored it. It is set in the response. The request has been handled when the
	// Release's status.lastHandledHookAction reaches its ID.
	// +optional
	Status Request `json:"status,omitempty,omitzero" protobuf:"bytes,3,opt,name=status"`
}

// ApprovalRequestSpec is a decision on one run of a hook of the type Approval.
type ApprovalRequestSpec struct {
	// Action is the decision. It must be Approve or Reject.
	Action Action `json:"action" protobuf:"bytes,1,opt,name=action,casttype=Action"`
	// Run identifies the run that is waiting for the decision. The Release lists it in status.lifecycle.
	Run RunReference `json:"run" protobuf:"bytes,2,opt,name=run"`
	// RenderRef is the digest of the render that the decision is about. The request is rejected unless the run has this renderRef.
	// It is empty only for the deletion of a Release that was never synced.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,3,opt,name=renderRef"`
	// Reason is an optional note that explains the decision. It is stored in the HookRun, and may be at most 1024 bytes long.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,4,opt,name=reason"`
}
