package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FleetAction is the operation that a FleetRequest asks for.
// +enum
type FleetAction string

const (
	// FleetActionApprove approves a candidate for a stage, or the changes of members. It is posted to fleets/approval.
	FleetActionApprove FleetAction = "Approve"
	// FleetActionReject keeps a candidate out of a stage. It is posted to fleets/approval.
	FleetActionReject FleetAction = "Reject"
	// FleetActionPromote skips a soak, an empty stage, or the members that have failed or are blocked. For a candidate that was
	// rejected or rolled back, it offers the candidate to the stage again. A candidate that waits for an older one replaces
	// that one. It never skips an approval. It is posted to fleets/promotion.
	FleetActionPromote FleetAction = "Promote"
	// FleetActionRollback returns a stage to an earlier candidate. It is posted to fleets/rollback.
	FleetActionRollback FleetAction = "Rollback"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// FleetRequest is the body of a POST to fleets/approval, fleets/promotion or fleets/rollback.
type FleetRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Fleet.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec describes the request.
	Spec FleetRequestSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the request as the API server stored it. It is set in the response. The request has been handled when the Fleet's
	// status.lastHandledRequest reaches its ID.
	// +optional
	Status FleetRequestStatus `json:"status,omitempty,omitzero" protobuf:"bytes,3,opt,name=status"`
}

// FleetRequestSpec is a decision about one candidate in one stage, or about the changes of members.
type FleetRequestSpec struct {
	// Action is the operation. It must be one that the subresource accepts.
	Action FleetAction `json:"action" protobuf:"bytes,1,opt,name=action,casttype=FleetAction"`
	// Stage is the name of the stage. It is required unless memberChanges is set.
	// +optional
	Stage string `json:"stage,omitempty" protobuf:"bytes,2,opt,name=stage"`
	// Candidate is the number of the candidate to approve, reject, promote or roll back. The request is rejected if the stage has
	// moved on to another candidate. It is required unless memberChanges is set.
	// +optional
	Candidate int64 `json:"candidate,omitempty" protobuf:"varint,3,opt,name=candidate"`
	// To is the number of the candidate that a rollback returns to, which must have passed the stage. The default is the newest such
	// candidate before the current one.
	// +optional
	To int64 `json:"to,omitempty" protobuf:"varint,4,opt,name=to"`
	// MemberChanges approves the removals and moves of members. It must be the value of the Fleet's status.memberChanges, and may be
	// set only for the action Approve.
	// +optional
	MemberChanges string `json:"memberChanges,omitempty" protobuf:"bytes,5,opt,name=memberChanges"`
	// Reason explains the request. It is required for the action Promote, and may be at most 1024 bytes long.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,6,opt,name=reason"`
}

// FleetRequestStatus is a FleetRequest as the API server stored it.
type FleetRequestStatus struct {
	FleetRequestSpec `json:",inline" protobuf:"bytes,1,opt,name=fleetRequestSpec"`
	// ID is the number that the API server assigned to the request. It increases with each request to the Fleet.
	ID int64 `json:"id" protobuf:"varint,2,opt,name=id"`
	// User is the name of the authenticated user who made the request.
	User string `json:"user" protobuf:"bytes,3,opt,name=user"`
	// RequestedAt is the time when the API server stored the request.
	RequestedAt metav1.Time `json:"requestedAt" protobuf:"bytes,4,opt,name=requestedAt"`
	// Failure explains why the request had no effect. That can happen if the Fleet is edited before the request is handled.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,5,opt,name=failure"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// FleetHistory is the response of the read-only subresource fleets/history.
type FleetHistory struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. It contains the name, namespace and UID of the Fleet.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Candidates are the candidates that are still stored, oldest first, with what has happened to them in each stage.
	// +optional
	// +listType=atomic
	Candidates []FleetCandidate `json:"candidates,omitempty" protobuf:"bytes,2,rep,name=candidates"`
	// Requests are the recent approvals, rejections, promotions and rollbacks that convoy has handled, oldest first.
	// +optional
	// +listType=atomic
	Requests []FleetRequestStatus `json:"requests,omitempty" protobuf:"bytes,3,rep,name=requests"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// FleetDiffRequest is the body of a POST to fleets/diff. convoy renders a candidate for one Cluster, and reports what it would change
// there. The request changes nothing. Like releases/diff, the result shows all rendered objects, and masks the values in Secrets.
type FleetDiffRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Fleet.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec selects the member and the candidate. It must be empty if continue is set.
	// +optional
	Spec FleetDiffRequestSpec `json:"spec,omitempty,omitzero" protobuf:"bytes,2,opt,name=spec"`
	// Continue is set in the response while the result is not ready. To get the result, post a FleetDiffRequest that has only this
	// field, as the same user, until the response has a result.
	// +optional
	Continue string `json:"continue,omitempty" protobuf:"bytes,3,opt,name=continue"`
	// Result is set in the last response. Its objects begin with the member's Release, if the candidate changes that. For a member
	// that does not exist yet, the objects are shown as rendered, and are not compared with live objects.
	// +optional
	Result *DiffResult `json:"result,omitempty" protobuf:"bytes,4,opt,name=result"`
}

// FleetDiffRequestSpec selects a member of a Fleet, and the candidate to compare it with.
type FleetDiffRequestSpec struct {
	// Cluster is the name of a Cluster that belongs to one of the Fleet's stages.
	Cluster string `json:"cluster" protobuf:"bytes,1,opt,name=cluster"`
	// Candidate is the number of a candidate in the Fleet's status.
	Candidate int64 `json:"candidate" protobuf:"varint,2,opt,name=candidate"`
}

// FleetDiffTask is a FleetDiffRequest as the API server stored it.
type FleetDiffTask struct {
	FleetDiffRequestSpec `json:",inline" protobuf:"bytes,1,opt,name=fleetDiffRequestSpec"`
	// Name is the name of the Fleet.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
}
