package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Labels and annotations that mark a Release as a member of a Fleet. A user who may only edit the Release cannot change them.
const (
	// LabelFleet contains the name of the Fleet. To set or remove it, you need permission to update that Fleet.
	LabelFleet = "convoy.kumodo.io/fleet"
	// LabelFleetStage contains the name of the member's stage.
	LabelFleetStage = "convoy.kumodo.io/fleet-stage"
	// LabelFleetUID contains the UID of the Fleet. It is also set on the Fleet's FleetRevisions.
	LabelFleetUID = "convoy.kumodo.io/fleet-uid"
	// AnnotationFleetCandidate contains the number of the candidate that the member has been given.
	AnnotationFleetCandidate = "convoy.kumodo.io/fleet-candidate"
	// AnnotationFleetFields lists the hooks, labels and annotations that the member has from the Fleet's template.
	AnnotationFleetFields = "convoy.kumodo.io/fleet-fields"
)

// +genclient
// +genclient:method=GetHistory,verb=get,subresource=history,result=FleetHistory
// +genclient:method=RequestApproval,verb=create,subresource=approval,input=FleetRequest,result=FleetRequest
// +genclient:method=RequestPromotion,verb=create,subresource=promotion,input=FleetRequest,result=FleetRequest
// +genclient:method=RequestRollback,verb=create,subresource=rollback,input=FleetRequest,result=FleetRequest
// +genclient:method=RequestDiff,verb=create,subresource=diff,input=FleetDiffRequest,result=FleetDiffRequest
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Fleet creates one Release, called a member, for each selected Cluster, and updates the members in stages. What it delivers is
// a candidate: one version of the template, with each source resolved to a commit, a version or a digest.
//
// To write a Fleet, you need the permissions that writing its Releases would take. Its name may be at most 63 characters long,
// and it may be at most 512 KiB as JSON.
type Fleet struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec describes the members, and the order in which they are updated.
	Spec FleetSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the most recently observed state of the Fleet. It is set by convoy and is read-only.
	// +optional
	Status FleetStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// FleetSpec describes the members of a Fleet, and the order in which they are updated.
type FleetSpec struct {
	// ClusterSelector selects up to 1000 Clusters in the Fleet's namespace. Set it to {} to select all of them.
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector" protobuf:"bytes,1,opt,name=clusterSelector"`
	// Template describes the Release of each Cluster. Every change to it makes a new candidate.
	Template FleetTemplate `json:"template" protobuf:"bytes,2,opt,name=template"`
	// Rollout controls how a candidate reaches the members. By default, all members get it at once.
	// +optional
	Rollout FleetRollout `json:"rollout,omitempty,omitzero" protobuf:"bytes,3,opt,name=rollout"`
	// Prune deletes the Release of a Cluster that is no longer selected. Deleting more than one at a time needs an approval. The
	// default is false, so the Release is kept and listed as Orphaned.
	// +optional
	Prune bool `json:"prune,omitempty" protobuf:"varint,4,opt,name=prune"`
	// Suspend tells convoy not to make candidates, advance stages, or create, update or prune members. The members themselves
	// are not suspended, and the Fleet can still be deleted. The default is false.
	// +optional
	Suspend bool `json:"suspend,omitempty" protobuf:"varint,5,opt,name=suspend"`
}

// FleetTemplate describes a Release without its Cluster. Each string in metadata and spec is expanded as a Go template, which can
// read .cluster.name, each key of the Cluster's spec.metadata as .cluster.KEY, .fleet.name and .fleet.namespace. The references
// to sources, and the fields that have a fixed set of values, must not contain templates.
type FleetTemplate struct {
	// Metadata contains the labels and annotations of each member.
	// +optional
	Metadata FleetTemplateMetadata `json:"metadata,omitempty,omitzero" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is the spec of each member. clusterRef and suspend must not be set. A member always has syncPolicy.automatic set to
	// true, because the Fleet decides when it gets a new version.
	Spec ReleaseSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Mutations are the mutations of each member. The Fleet does not expand them.
	// +optional
	// +listType=atomic
	Mutations []Mutation `json:"mutations,omitempty" protobuf:"bytes,3,rep,name=mutations"`
	// Lifecycle lists the hooks of each member. The Fleet does not expand them. To set or change this field, you need the update
	// or patch permission on releases/lifecycle.
	// +optional
	Lifecycle ReleaseLifecycle `json:"lifecycle,omitempty,omitzero" protobuf:"bytes,4,opt,name=lifecycle"`
}

// MarshalJSON leaves out the empty spec.clusterRef, which a Release requires and a template must not have.
func (t FleetTemplate) MarshalJSON() ([]byte, error) {
	type spec struct {
		ReleaseSpec
		ClusterRef Reference `json:"clusterRef,omitzero"`
	}
	type plain FleetTemplate
	return json.Marshal(struct {
		plain
		Spec spec `json:"spec"`
	}{plain(t), spec{t.Spec, t.Spec.ClusterRef}})
}

// FleetTemplateMetadata contains the labels and annotations of a Fleet's members.
type FleetTemplateMetadata struct {
	// Labels are the labels to set on each member.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,1,rep,name=labels"`
	// Annotations are the annotations to set on each member. A key must not begin with convoy.kumodo.io/.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,2,rep,name=annotations"`
}

// FleetFailureAction is what a Fleet does when too many members of a stage have failed.
// +enum
type FleetFailureAction string

const (
	// FleetFailureHalt gives the candidate to no further member.
	FleetFailureHalt FleetFailureAction = "Halt"
	// FleetFailureRollback also returns the stage to the last candidate that has passed it.
	FleetFailureRollback FleetFailureAction = "Rollback"
)

// FleetRollout controls how a candidate reaches the members of a Fleet.
type FleetRollout struct {
	// Stages are the groups of Clusters that get a candidate one after the other. A Cluster belongs to the first stage that
	// selects it. There may be at most 10. The default is one stage named "all", which selects every Cluster of the Fleet.
	// +optional
	// +listType=atomic
	Stages []FleetStage `json:"stages,omitempty" protobuf:"bytes,1,rep,name=stages"`
	// OnFailure selects what convoy does when more than maxFailures members of a stage have failed. The default is Halt.
	// +optional
	OnFailure FleetFailureAction `json:"onFailure,omitempty" protobuf:"bytes,2,opt,name=onFailure,casttype=FleetFailureAction"`
	// MemberTimeout is how long a member may be blocked, for example because it is unreachable, pinned or suspended, or may wait
	// for its objects to become healthy, before it counts as failed. It does not limit a running hook, or a wait for an approval,
	// a window or a dependency. It must be positive. The default is 10m.
	// +optional
	MemberTimeout *metav1.Duration `json:"memberTimeout,omitempty" protobuf:"bytes,3,opt,name=memberTimeout"`
}

// FleetStage is a group of Clusters that get a candidate together.
type FleetStage struct {
	// Name is the name of the stage. It must be a DNS label, and unique within the Fleet.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// ClusterSelector selects among the Fleet's Clusters that no earlier stage selects. Set it to {} to select all of those.
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector" protobuf:"bytes,2,opt,name=clusterSelector"`
	// Soak is how long the members must stay Ready on a candidate before the candidate has passed the stage. It must not be
	// negative. The default is 0.
	// +optional
	Soak *metav1.Duration `json:"soak,omitempty" protobuf:"bytes,3,opt,name=soak"`
	// Approval makes each candidate wait for people before it starts in this stage. Every approver needs permission to create
	// fleets/approval, and the authors of the candidate's template do not count. If a stage has an approval, you need the update
	// or patch permission on releases/lifecycle to change the names, order, selectors or approvals of the stages.
	// +optional
	Approval *ApprovalSpec `json:"approval,omitempty" protobuf:"bytes,4,opt,name=approval"`
	// MaxParallel is how many members may be updating at the same time, as a positive number or a percentage of the stage's
	// members. A percentage is rounded down, but not below 1. The default is 100%.
	// +optional
	MaxParallel *intstr.IntOrString `json:"maxParallel,omitempty" protobuf:"bytes,5,opt,name=maxParallel"`
	// MaxFailures is how many members may fail without halting the candidate, as a number or a percentage of the stage's members.
	// A percentage is rounded down. At least one member must always pass. The default is 0.
	// +optional
	MaxFailures *intstr.IntOrString `json:"maxFailures,omitempty" protobuf:"bytes,6,opt,name=maxFailures"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// FleetList is a list of Fleets.
type FleetList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of Fleets.
	Items []Fleet `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// FleetRevision stores one version of a Fleet's template, for as long as a candidate in the Fleet's status uses that version.
// convoy creates and deletes FleetRevisions. Give no user permission to write them, because their content is deployed.
type FleetRevision struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec contains the stored template. It cannot be changed.
	Spec FleetRevisionSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// FleetRevisionSpec contains one version of a Fleet's template.
type FleetRevisionSpec struct {
	// FleetName is the name of the Fleet that the revision belongs to.
	FleetName string `json:"fleetName" protobuf:"bytes,1,opt,name=fleetName"`
	// TemplateGeneration is the metadata.generation of the Fleet that introduced this version of the template.
	TemplateGeneration int64 `json:"templateGeneration" protobuf:"varint,2,opt,name=templateGeneration"`
	// Template is the template as the Fleet had it.
	Template FleetTemplate `json:"template" protobuf:"bytes,3,opt,name=template"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// FleetRevisionList is a list of FleetRevisions.
type FleetRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of FleetRevisions.
	Items []FleetRevision `json:"items" protobuf:"bytes,2,rep,name=items"`
}
