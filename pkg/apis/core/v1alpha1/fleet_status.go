package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ConditionSourcesResolved is True for a Fleet if the last poll has found a revision for each source of its template.
const ConditionSourcesResolved = "SourcesResolved"

// Reasons that only a Fleet's conditions and members have.
const (
	ReasonSoaking           = "Soaking"
	ReasonHalted            = "Halted"
	ReasonRejected          = "Rejected"
	ReasonEmptyStage        = "EmptyStage"
	ReasonUnassignedCluster = "UnassignedCluster"
	ReasonTooManyClusters   = "TooManyClusters"
	ReasonChartChanged      = "ChartChanged"
	ReasonPinned            = "Pinned"
	ReasonConflict          = "Conflict"
	ReasonInvalidMember     = "InvalidMember"
)

// FleetStatus is the most recently observed state of a Fleet.
type FleetStatus struct {
	// ObservedGeneration is the metadata.generation that the status describes. It is 0 until the Fleet is first reconciled.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,1,opt,name=observedGeneration"`
	// Conditions describe the state of the Fleet. Ready is True when the newest candidate has passed every stage, and every member
	// is Ready on it. SourcesResolved is True when the sources can be polled. Stalled is present only while the newest candidate
	// cannot go on until a person fixes something.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type" protobuf:"bytes,2,rep,name=conditions"`
	// Stages contains the state of each stage, in the order of the rollout.
	// +optional
	// +listType=atomic
	Stages []FleetStageStatus `json:"stages,omitempty" protobuf:"bytes,3,rep,name=stages"`
	// Members has an entry for each selected Cluster, sorted by name, followed by the orphaned members. During a rollout, it may
	// be some seconds behind the Releases.
	// +optional
	// +listType=atomic
	Members []FleetMember `json:"members,omitempty" protobuf:"bytes,4,rep,name=members"`
	// Candidates are the candidates that a stage runs, waits for or could return to, and the last 10 that have reached a stage.
	// The oldest is first.
	// +optional
	// +listType=atomic
	Candidates []FleetCandidate `json:"candidates,omitempty" protobuf:"bytes,5,rep,name=candidates"`
	// MemberChanges is set while the removal of members, or their move to an earlier stage, waits for an approval. It is a digest
	// of the members whose approval is Required, and an approval must repeat it.
	// +optional
	MemberChanges string `json:"memberChanges,omitempty" protobuf:"bytes,6,opt,name=memberChanges"`
	// Requests are the last 100 approvals, rejections, promotions and rollbacks that users have requested, oldest first.
	// +optional
	// +listType=atomic
	Requests []FleetRequestStatus `json:"requests,omitempty" protobuf:"bytes,7,rep,name=requests"`
	// LastHandledRequest is the ID of the most recent request that convoy has handled.
	// +optional
	LastHandledRequest int64 `json:"lastHandledRequest,omitempty" protobuf:"varint,8,opt,name=lastHandledRequest"`
	// LastHandledReconcileAt is the value that the annotation convoy.kumodo.io/reconcile-requested-at had when the sources were last
	// polled. To request a poll, set that annotation to a new value.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty" protobuf:"bytes,9,opt,name=lastHandledReconcileAt"`
	// TemplateEdits are the latest edit of the template, and the earlier edits that have not passed every stage. The API server
	// records them. This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	TemplateEdits []FleetTemplateEdit `json:"templateEdits,omitempty" protobuf:"bytes,10,rep,name=templateEdits"`
	// LastPrunedAt is the time when convoy last removed a member without an approval.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	LastPrunedAt *metav1.Time `json:"lastPrunedAt,omitempty" protobuf:"bytes,11,opt,name=lastPrunedAt"`
	// Outbox contains the latest notifications about the Fleet, so that each is stored together with the change that caused it.
	// Each write of the status sets it if a Notifier or a GlobalNotifier selects the Fleet, and removes it otherwise.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Outbox string `json:"outbox,omitempty" protobuf:"bytes,12,opt,name=outbox"`
}

// FleetTemplateEdit records who has changed the template of a Fleet.
type FleetTemplateEdit struct {
	// Generation is the metadata.generation that the edit produced.
	Generation int64 `json:"generation" protobuf:"varint,1,opt,name=generation"`
	// User is the name of the authenticated user who made the edit.
	User string `json:"user" protobuf:"bytes,2,opt,name=user"`
}

// FleetPhase says how far a candidate has come in one stage.
// +enum
type FleetPhase string

const (
	// FleetPhasePending means that no candidate has started in the stage yet.
	FleetPhasePending FleetPhase = "Pending"
	// FleetPhaseWaitingForApproval means that the candidate starts when people have approved it.
	FleetPhaseWaitingForApproval FleetPhase = "WaitingForApproval"
	// FleetPhaseRejected means that an approver has rejected the candidate.
	FleetPhaseRejected FleetPhase = "Rejected"
	// FleetPhaseProgressing means that some members have neither passed nor failed yet.
	FleetPhaseProgressing FleetPhase = "Progressing"
	// FleetPhaseEmpty means that the stage has no member on which the candidate could pass.
	FleetPhaseEmpty FleetPhase = "Empty"
	// FleetPhaseSoaking means that the members have passed, and must now stay Ready.
	FleetPhaseSoaking FleetPhase = "Soaking"
	// FleetPhasePassed means that the candidate may go on to the next stage.
	FleetPhasePassed FleetPhase = "Passed"
	// FleetPhaseHalted means that no further member gets the candidate, usually because too many have failed.
	FleetPhaseHalted FleetPhase = "Halted"
	// FleetPhaseRolledBack means that the stage has been returned to an earlier candidate.
	FleetPhaseRolledBack FleetPhase = "RolledBack"
	// FleetPhaseSuperseded means that another candidate has replaced this one before it was approved or tested.
	FleetPhaseSuperseded FleetPhase = "Superseded"
)

// FleetStageStatus is the state of one stage of a Fleet.
type FleetStageStatus struct {
	// Name is the name of the stage.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Phase is Pending, Progressing, Empty, Soaking, Passed, Halted or RolledBack. It does not describe nextCandidate.
	Phase FleetPhase `json:"phase" protobuf:"bytes,2,opt,name=phase,casttype=FleetPhase"`
	// Message says what the stage is waiting for, and what to do.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Candidate is the number of the candidate that the stage's members have or are being given. After a rollback, it is the
	// candidate that the stage has returned to.
	// +optional
	Candidate int64 `json:"candidate,omitempty" protobuf:"varint,4,opt,name=candidate"`
	// NextCandidate is the number of a newer candidate that has passed the earlier stages, and has not started in this one.
	// +optional
	NextCandidate int64 `json:"nextCandidate,omitempty" protobuf:"varint,5,opt,name=nextCandidate"`
	// RolledBackThrough is set after a rollback. The candidates up to this number do not start in the stage unless someone
	// promotes them.
	// +optional
	RolledBackThrough int64 `json:"rolledBackThrough,omitempty" protobuf:"varint,6,opt,name=rolledBackThrough"`
	// SoakingSince is the time when the soak began. It begins again whenever a member stops being Ready.
	// +optional
	SoakingSince *metav1.Time `json:"soakingSince,omitempty" protobuf:"bytes,7,opt,name=soakingSince"`
	// SoakEndsAt is the time when the candidate passes, if the members stay Ready.
	// +optional
	SoakEndsAt *metav1.Time `json:"soakEndsAt,omitempty" protobuf:"bytes,8,opt,name=soakEndsAt"`
	// Members is the number of Clusters in the stage.
	// +optional
	Members int32 `json:"members" protobuf:"varint,9,opt,name=members"`
	// Passed is the number of members that are Ready on the candidate.
	// +optional
	Passed int32 `json:"passed" protobuf:"varint,10,opt,name=passed"`
	// Failed is the number of members that have failed.
	// +optional
	Failed int32 `json:"failed" protobuf:"varint,11,opt,name=failed"`
	// FailedClusters are the Clusters on which the candidate has failed, and has not passed since. Such a Cluster still counts
	// as failed if it leaves the stage.
	// +optional
	// +listType=atomic
	FailedClusters []string `json:"failedClusters,omitempty" protobuf:"bytes,12,rep,name=failedClusters"`
	// SkippedClusters are the Clusters that the candidate does not have to pass on, because someone has promoted it.
	// +optional
	// +listType=atomic
	SkippedClusters []string `json:"skippedClusters,omitempty" protobuf:"bytes,13,rep,name=skippedClusters"`
}

// FleetMemberState is the state of one member of a Fleet.
// +enum
type FleetMemberState string

const (
	// FleetMemberPending means that the member has not been given its stage's candidate yet.
	FleetMemberPending FleetMemberState = "Pending"
	// FleetMemberProgressing means that the member has its stage's candidate, and is not Ready on it.
	FleetMemberProgressing FleetMemberState = "Progressing"
	// FleetMemberPassed means that the member is Ready on its stage's candidate.
	FleetMemberPassed FleetMemberState = "Passed"
	// FleetMemberBlocked means that the member cannot make progress, for example because it is unreachable, pinned or suspended.
	FleetMemberBlocked FleetMemberState = "Blocked"
	// FleetMemberFailed means that the member is Stalled or stays Degraded, or that the memberTimeout has passed.
	FleetMemberFailed FleetMemberState = "Failed"
	// FleetMemberAhead means that the member has come from another stage with a newer candidate, which it keeps.
	FleetMemberAhead FleetMemberState = "Ahead"
	// FleetMemberUnassigned means that the Fleet selects the Cluster, but no stage does.
	FleetMemberUnassigned FleetMemberState = "Unassigned"
	// FleetMemberOrphaned means that the Fleet no longer selects the Cluster, and no longer updates the Release.
	FleetMemberOrphaned FleetMemberState = "Orphaned"
	// FleetMemberRemoving means that the Release is being deleted, because it is pruned or the Fleet is being deleted.
	FleetMemberRemoving FleetMemberState = "Removing"
)

// FleetMemberApproval says whether the removal or the move of a member has been approved.
// +enum
type FleetMemberApproval string

const (
	// FleetApprovalRequired means that the change waits for an approval.
	FleetApprovalRequired FleetMemberApproval = "Required"
	// FleetApprovalGranted means that the change has been approved.
	FleetApprovalGranted FleetMemberApproval = "Granted"
)

// FleetMember is the state of the Release of one Cluster.
type FleetMember struct {
	// Cluster is the name of the Cluster.
	Cluster string `json:"cluster" protobuf:"bytes,1,opt,name=cluster"`
	// Release is the name of the Release. The Release is created when the member gets its first candidate.
	Release string `json:"release" protobuf:"bytes,2,opt,name=release"`
	// Stage is the name of the member's stage. For an orphaned member, it is the stage that the member was in.
	// +optional
	Stage string `json:"stage,omitempty" protobuf:"bytes,3,opt,name=stage"`
	// Candidate is the number of the candidate that the Release has been given.
	// +optional
	Candidate int64 `json:"candidate,omitempty" protobuf:"varint,4,opt,name=candidate"`
	// State is the state of the member.
	State FleetMemberState `json:"state" protobuf:"bytes,5,opt,name=state,casttype=FleetMemberState"`
	// Reason is a machine-readable reason why the member is blocked or has failed, such as Suspended, Pinned or HookFailed.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,6,opt,name=reason"`
	// Message explains the state. To keep the status small, only 50 members have a message.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,7,opt,name=message"`
	// Since is the time from which the memberTimeout counts, or the time when the member became an orphan.
	// +optional
	Since *metav1.Time `json:"since,omitempty" protobuf:"bytes,8,opt,name=since"`
	// MoveTo is the earlier stage that now selects the Cluster. The member stays in its stage until the move is approved.
	// +optional
	MoveTo string `json:"moveTo,omitempty" protobuf:"bytes,9,opt,name=moveTo"`
	// Approval is set if the member's move, or else its removal, needs an approval.
	// +optional
	Approval FleetMemberApproval `json:"approval,omitempty" protobuf:"bytes,10,opt,name=approval,casttype=FleetMemberApproval"`
	// UID is the UID of the Release. It is set only for a member that is orphaned or is moving.
	// +optional
	UID types.UID `json:"uid,omitempty" protobuf:"bytes,11,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
}

// FleetCandidate is one version of a Fleet's template, with a fixed revision of each source.
type FleetCandidate struct {
	// Number is the number of the candidate, starting at 1.
	Number int64 `json:"number" protobuf:"varint,1,opt,name=number"`
	// CreatedAt is the time when convoy found the new commit, version or template.
	CreatedAt metav1.Time `json:"createdAt" protobuf:"bytes,2,opt,name=createdAt"`
	// TemplateGeneration is the metadata.generation of the Fleet that introduced the candidate's template.
	TemplateGeneration int64 `json:"templateGeneration" protobuf:"varint,3,opt,name=templateGeneration"`
	// FleetRevision is the name of the FleetRevision that contains the candidate's template.
	FleetRevision string `json:"fleetRevision" protobuf:"bytes,4,opt,name=fleetRevision"`
	// Authors are the user who last edited the template, and the users whose earlier edits had not passed every stage. They cannot
	// approve the candidate.
	// +optional
	// +listType=atomic
	Authors []string `json:"authors,omitempty" protobuf:"bytes,5,rep,name=authors"`
	// Sources are the revisions of all sources that the template reads, beginning with spec.source.
	// +listType=atomic
	Sources []FleetSource `json:"sources" protobuf:"bytes,6,rep,name=sources"`
	// Stages has an entry for each stage that the candidate has reached.
	// +optional
	// +listType=atomic
	Stages []FleetCandidateStage `json:"stages,omitempty" protobuf:"bytes,7,rep,name=stages"`
}

// FleetSource is the revision that a candidate has of one source.
type FleetSource struct {
	// Kind is the kind of the source: GitRepository, HelmRegistry or OCIRegistry.
	Kind string `json:"kind" protobuf:"bytes,1,opt,name=kind"`
	// Name is the name of the source, which is in the namespace of the Fleet.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// Artifact is the name of the chart or the artifact in a registry.
	// +optional
	Artifact string `json:"artifact,omitempty" protobuf:"bytes,3,opt,name=artifact"`
	// Ref is what the template asks for: a Git ref such as "branch main", or a version or a range. It is empty for the default.
	// +optional
	Ref string `json:"ref,omitempty" protobuf:"bytes,4,opt,name=ref"`
	// Revision is the Git commit or the artifact version.
	Revision string `json:"revision" protobuf:"bytes,5,opt,name=revision"`
	// Digest is the digest of the chart or the artifact, if the registry states one.
	// +optional
	Digest string `json:"digest,omitempty" protobuf:"bytes,6,opt,name=digest"`
}

// FleetCandidateStage records what has happened to a candidate in one stage.
type FleetCandidateStage struct {
	// Name is the name of the stage.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Phase says how far the candidate has come in the stage.
	Phase FleetPhase `json:"phase" protobuf:"bytes,2,opt,name=phase,casttype=FleetPhase"`
	// Message says why the candidate was halted, rejected or rolled back, or who has promoted it.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// ApprovedBy are the users who have approved the candidate for this stage.
	// +optional
	// +listType=atomic
	ApprovedBy []string `json:"approvedBy,omitempty" protobuf:"bytes,4,rep,name=approvedBy"`
	// StartedAt is the time when the candidate started in the stage.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,5,opt,name=startedAt"`
	// FinishedAt is the time when the candidate passed, or was rejected, replaced or rolled back.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty" protobuf:"bytes,6,opt,name=finishedAt"`
	// UntestedHooks names up to 10 of the template's preSync and postSync hooks, as PHASE/NAME, that no member of the stage has run
	// as the candidate defines them. The usual cause is an edit of a hook that had already succeeded, which does not run it again.
	// +optional
	// +listType=atomic
	UntestedHooks []string `json:"untestedHooks,omitempty" protobuf:"bytes,7,rep,name=untestedHooks"`
}
