package fleet

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Subresources contains the subresource of fleets to which each action is posted.
var Subresources = map[core.FleetAction]string{
	core.FleetActionApprove: "approval", core.FleetActionReject: "approval", core.FleetActionPromote: "promotion", core.FleetActionRollback: "rollback",
}

// HandleRequests carries out the requests that have not been handled yet, by changing the Fleet's status.
func HandleRequests(fleet *core.Fleet) {
	status := &fleet.Status
	for i, request := range status.Requests {
		if request.ID > status.LastHandledRequest {
			status.LastHandledRequest = request.ID
			if request.Failure != "" {
				continue
			}
			if err := apply(fleet, request); err != nil {
				status.Requests[i].Failure = text.TruncateTo(err.Error(), MaxMessage)
			}
		}
	}
}

// DiscardOutdatedApprovals removes the approvals of waiting candidates if an edit has changed their stage's approval. The users
// were checked against the approvers that the stage had before. It does not modify old, which may share the Fleet's status.
func DiscardOutdatedApprovals(fleet, old *core.Fleet) {
	for _, stage := range Stages(old) {
		if equality.Semantic.DeepEqual(stage.Approval, ApprovalOf(fleet, stage.Name)) {
			continue
		}
		fleet.Status = *fleet.Status.DeepCopy()
		status := &fleet.Status
		for i := range status.Candidates {
			if record := Record(&status.Candidates[i], stage.Name); record != nil && record.Phase == core.FleetPhaseWaitingForApproval {
				record.ApprovedBy = nil
			}
		}
		for i, request := range status.Requests {
			if request.ID > status.LastHandledRequest && request.Action == core.FleetActionApprove && request.Stage == stage.Name {
				status.Requests[i].Failure = fmt.Sprintf("the approval of stage %q has been edited; approve the candidate again", stage.Name)
			}
		}
	}
}

// CheckRequest returns an error if the state of the Fleet does not allow a request, or if the request would have no effect.
func CheckRequest(fleet *core.Fleet, request core.FleetRequestStatus) error {
	fleet = fleet.DeepCopy()
	HandleRequests(fleet)
	return apply(fleet, request)
}

// CheckApprover returns an error if a user may not make an approval or a rejection. It accepts every other action.
func CheckApprover(fleet *core.Fleet, request core.FleetRequestStatus, groups []string) error {
	if Subresources[request.Action] != "approval" {
		return nil
	}
	stages := sets.New(request.Stage)
	for _, member := range fleet.Status.Members {
		if request.MemberChanges != "" && member.Approval == core.FleetApprovalRequired {
			stages.Insert(member.Stage)
		}
	}
	for _, stage := range sets.List(stages) {
		approval := ApprovalOf(fleet, stage)
		if approval != nil && len(approval.Users)+len(approval.Groups) > 0 &&
			!slices.Contains(approval.Users, request.User) && !sets.New(approval.Groups...).HasAny(groups...) {
			return fmt.Errorf("user %q may not decide for stage %q, which needs a decision from %s", request.User, stage, DescribeApprovers(approval))
		}
	}
	if candidate := Candidate(&fleet.Status, request.Candidate); candidate != nil && request.Action == core.FleetActionApprove && slices.Contains(candidate.Authors, request.User) {
		return fmt.Errorf("user %q has written the template of candidate %d, so another user must approve it", request.User, candidate.Number)
	}
	return nil
}

// DescribeApprovers names the users who may decide for a stage.
func DescribeApprovers(approval *core.ApprovalSpec) string {
	if len(approval.Users)+len(approval.Groups) == 0 {
		return "a user who may create fleets/approval"
	}
	return protocol.DescribeApprovers(*approval)
}

// apply changes the status only if it returns nil.
func apply(fleet *core.Fleet, request core.FleetRequestStatus) error {
	status := &fleet.Status
	stage, candidate := StageStatus(status, request.Stage), Candidate(status, request.Candidate)
	switch {
	case fleet.DeletionTimestamp != nil:
		return errors.New("the Fleet is being deleted")
	case request.MemberChanges != "" && IsRestored(fleet):
		return errors.New("the Fleet was restored from a snapshot; check the labels of its Clusters, and set spec.suspend to false first")
	case request.MemberChanges != "":
		return approveMemberChanges(status, request.MemberChanges)
	case stage == nil:
		return fmt.Errorf("the Fleet has no stage %q", request.Stage)
	case candidate == nil:
		return fmt.Errorf("the Fleet has no candidate %d; it may have been replaced by a newer one", request.Candidate)
	case request.Action == core.FleetActionPromote && candidate.Number == stage.Candidate:
		return skip(status, stage, candidate, request)
	case request.Action == core.FleetActionPromote:
		return offer(status, stage, candidate)
	case request.Action == core.FleetActionRollback:
		return rollBackOnRequest(status, stage, request)
	default:
		return decide(fleet, candidate, request)
	}
}

func approveMemberChanges(status *core.FleetStatus, digest string) error {
	if digest != status.MemberChanges {
		return errors.New("the members that wait for an approval are not the ones that the request is about; review them again")
	}
	for i, member := range status.Members {
		if member.Approval == core.FleetApprovalRequired {
			status.Members[i].Approval = core.FleetApprovalGranted
		}
	}
	status.MemberChanges = ""
	return nil
}

func decide(fleet *core.Fleet, candidate *core.FleetCandidate, request core.FleetRequestStatus) error {
	record := Record(candidate, request.Stage)
	switch waiting := AwaitingApproval(fleet, request.Stage); {
	case waiting == nil:
		return fmt.Errorf("stage %q is not waiting for an approval", request.Stage)
	case waiting != candidate:
		return fmt.Errorf("the decision is about candidate %d, but stage %q is waiting for an approval of %s", candidate.Number, request.Stage, Describe(waiting))
	case request.Action == core.FleetActionReject:
		Finish(record, core.FleetPhaseRejected, describeRequest("rejected", request), request.RequestedAt)
	case slices.Contains(record.ApprovedBy, request.User):
		return fmt.Errorf("user %q has already approved candidate %d for stage %q; another user must approve too", request.User, candidate.Number, request.Stage)
	default:
		record.ApprovedBy = append(record.ApprovedBy, request.User)
	}
	return nil
}

// skip promotes the candidate that a stage is testing.
func skip(status *core.FleetStatus, stage *core.FleetStageStatus, candidate *core.FleetCandidate, request core.FleetRequestStatus) error {
	note := describeRequest("promoted", request)
	switch PhaseIn(candidate, stage.Name) {
	case core.FleetPhasePassed:
		return fmt.Errorf("candidate %d has already passed stage %q", candidate.Number, stage.Name)
	case core.FleetPhaseSoaking, core.FleetPhaseEmpty:
		Pass(status, stage, note, request.RequestedAt)
		return nil
	}
	skipped, remaining := sets.New(stage.SkippedClusters...), 0
	toSkip := sets.New(stage.FailedClusters...)
	for _, member := range status.Members {
		if member.Stage != stage.Name || !IsInStage(member) {
			continue
		}
		if member.State == core.FleetMemberFailed || member.State == core.FleetMemberBlocked {
			toSkip.Insert(member.Cluster)
		} else if !toSkip.Has(member.Cluster) && !skipped.Has(member.Cluster) && member.State != core.FleetMemberAhead {
			remaining++
		}
	}
	switch {
	case skipped.IsSuperset(toSkip):
		return fmt.Errorf("there is nothing to skip in stage %q: it is not soaking, and no member has failed or is blocked", stage.Name)
	case remaining == 0:
		Pass(status, stage, note, request.RequestedAt)
	default:
		stage.SkippedClusters, stage.FailedClusters = sets.List(skipped.Union(toSkip)), nil
	}
	return nil
}

// offer promotes a candidate that a rejection, a rollback or an unfinished candidate keeps out of a stage. The candidate still needs
// the stage's approval.
func offer(status *core.FleetStatus, stage *core.FleetStageStatus, candidate *core.FleetCandidate) error {
	switch offered := Offered(status, stage.Name); {
	case candidate.Number < stage.Candidate:
		return fmt.Errorf("stage %q already has the newer candidate %d", stage.Name, stage.Candidate)
	case !HasPassedBefore(status, candidate, stage.Name):
		return fmt.Errorf("candidate %d has not passed the stages before %q; promote it there first", candidate.Number, stage.Name)
	case offered != candidate:
		return fmt.Errorf("%s has replaced candidate %d for stage %q", Describe(offered), candidate.Number, stage.Name)
	case PhaseIn(candidate, stage.Name) == core.FleetPhaseWaitingForApproval:
		return fmt.Errorf("candidate %d has already been offered to stage %q, and a promotion does not skip an approval", candidate.Number, stage.Name)
	case candidate.Number > stage.RolledBackThrough && PhaseIn(candidate, stage.Name) != core.FleetPhaseRejected && !IsTesting(stage):
		return fmt.Errorf("no rejection, rollback or unfinished candidate keeps candidate %d out of stage %q", candidate.Number, stage.Name)
	}
	candidate.Stages = slices.DeleteFunc(candidate.Stages, func(record core.FleetCandidateStage) bool { return record.Name == stage.Name })
	if IsTesting(stage) {
		candidate.Stages = append(candidate.Stages, core.FleetCandidateStage{Name: stage.Name, Phase: core.FleetPhaseWaitingForApproval})
	}
	stage.RolledBackThrough = min(stage.RolledBackThrough, candidate.Number-1)
	return nil
}

func rollBackOnRequest(status *core.FleetStatus, stage *core.FleetStageStatus, request core.FleetRequestStatus) error {
	to := Previous(status, stage)
	if request.To != 0 {
		to = Candidate(status, request.To)
	}
	switch {
	case request.Candidate != stage.Candidate:
		return fmt.Errorf("the rollback is about candidate %d, but stage %q has candidate %d", request.Candidate, stage.Name, stage.Candidate)
	case to == nil && request.To == 0:
		return fmt.Errorf("no earlier candidate in the history has passed stage %q; revert the change in the source or the template instead", stage.Name)
	case to == nil || to.Number >= stage.Candidate || PhaseIn(to, stage.Name) != core.FleetPhasePassed:
		return fmt.Errorf("candidate %d is not an earlier candidate in the history that has passed stage %q", request.To, stage.Name)
	}
	RollBack(status, stage, to.Number, describeRequest("rolled back", request), request.RequestedAt)
	// The candidates that exist now probably have the same problem, and would undo the rollback at once.
	stage.RolledBackThrough = Latest(status).Number
	return nil
}

func describeRequest(verb string, request core.FleetRequestStatus) string {
	return text.WithDetail(fmt.Sprintf("%s by user %q", verb, request.User), request.Reason)
}

// Finish gives a record its final phase.
func Finish(record *core.FleetCandidateStage, phase core.FleetPhase, message string, now metav1.Time) {
	record.Phase, record.Message, record.FinishedAt = phase, text.TruncateTo(message, MaxMessage), &now
}

// Pass records that the candidate of a stage has passed it.
func Pass(status *core.FleetStatus, stage *core.FleetStageStatus, message string, now metav1.Time) {
	Finish(Record(Candidate(status, stage.Candidate), stage.Name), core.FleetPhasePassed, message, now)
	*stage = core.FleetStageStatus{Name: stage.Name, Phase: core.FleetPhasePassed, Candidate: stage.Candidate}
}

// RollBack returns a stage to an earlier candidate. The candidates in between no longer count as having passed the stage.
func RollBack(status *core.FleetStatus, stage *core.FleetStageStatus, to int64, message string, now metav1.Time) {
	for i := range status.Candidates {
		candidate := &status.Candidates[i]
		if candidate.Number == stage.Candidate || candidate.Number > to && PhaseIn(candidate, stage.Name) == core.FleetPhasePassed {
			Finish(Record(candidate, stage.Name), core.FleetPhaseRolledBack, message, now)
		}
	}
	*stage = core.FleetStageStatus{Name: stage.Name, Phase: core.FleetPhaseRolledBack, Candidate: to, RolledBackThrough: stage.Candidate}
}
