package fleet

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ChangeType names a change of a Fleet's state. It is the reason of the Event.
type ChangeType string

// These are the changes that people are told about.
const (
	ApprovalRequested   ChangeType = "ApprovalRequested"
	CandidateApproved   ChangeType = "CandidateApproved"
	CandidateRejected   ChangeType = "CandidateRejected"
	CandidatePromoted   ChangeType = "CandidatePromoted"
	StageStarted        ChangeType = "StageStarted"
	StagePassed         ChangeType = "StagePassed"
	CandidateHalted     ChangeType = "CandidateHalted"
	CandidateRolledBack ChangeType = "CandidateRolledBack"
	CandidateCompleted  ChangeType = "CandidateCompleted"
	MembersOrphaned     ChangeType = "MembersOrphaned"
	MembersRemoved      ChangeType = "MembersRemoved"
)

// Change is one change of a Fleet's state.
type Change struct {
	Type ChangeType
	// Stage and Candidate are empty for a change that is about members.
	Stage     string
	Candidate int64
	Message   string
	// Command is what a person should run next, if anything.
	Command string
}

// IsWarning reports whether the change is bad news.
func (c Change) IsWarning() bool {
	return slices.Contains([]ChangeType{CandidateRejected, CandidateHalted, CandidateRolledBack, MembersOrphaned}, c.Type)
}

// Changes returns what has happened between an old status and the Fleet's current one. It is a pure function.
func Changes(fleet *core.Fleet, old *core.FleetStatus) []Change {
	changes := requestChanges(&fleet.Status, old)
	for i := range fleet.Status.Candidates {
		candidate := &fleet.Status.Candidates[i]
		for _, record := range candidate.Stages {
			changes = append(changes, recordChanges(fleet, candidate, record, Record(Candidate(old, candidate.Number), record.Name))...)
		}
	}
	return append(changes, memberChanges(fleet, old)...)
}

// requestChanges leaves out rejections and rollbacks, because the candidate's record shows those.
func requestChanges(status, old *core.FleetStatus) (changes []Change) {
	for _, request := range status.Requests {
		if request.ID <= old.LastHandledRequest || request.ID > status.LastHandledRequest || request.Failure != "" || request.Stage == "" {
			continue
		}
		add := func(changeType ChangeType, verb string) {
			changes = append(changes, Change{Type: changeType, Stage: request.Stage, Candidate: request.Candidate,
				Message: fmt.Sprintf("stage %s: candidate %d was %s", request.Stage, request.Candidate, describeRequest(verb, request))})
		}
		switch request.Action {
		case core.FleetActionApprove:
			add(CandidateApproved, "approved")
		case core.FleetActionPromote:
			add(CandidatePromoted, "promoted")
		}
	}
	return changes
}

// recordChanges compares two versions of a record. old is nil if the record is new.
func recordChanges(fleet *core.Fleet, candidate *core.FleetCandidate, record core.FleetCandidateStage, old *core.FleetCandidateStage) (changes []Change) {
	add := func(changeType ChangeType, what, command string) {
		changes = append(changes, Change{changeType, record.Name, candidate.Number, fmt.Sprintf("stage %s: %s %s", record.Name, Describe(candidate), what), command})
	}
	if record.StartedAt != nil && (old == nil || !record.StartedAt.Equal(old.StartedAt)) {
		add(StageStarted, "has started", "")
	}
	if old != nil && old.Phase == record.Phase {
		return changes
	}
	switch record.Phase {
	case core.FleetPhaseWaitingForApproval:
		add(ApprovalRequested, "is waiting for an approval", Command(fleet, "approve", "--stage", record.Name, "--candidate", fmt.Sprint(candidate.Number)))
	case core.FleetPhaseRejected:
		add(CandidateRejected, "was "+record.Message, "")
	case core.FleetPhaseHalted:
		add(CandidateHalted, "is halted: "+record.Message, Command(fleet, "status"))
	case core.FleetPhaseRolledBack:
		add(CandidateRolledBack, "was "+record.Message, Command(fleet, "status"))
	case core.FleetPhasePassed:
		add(StagePassed, "has passed", "")
		if StageIndex(fleet, record.Name) == len(Stages(fleet))-1 {
			changes = append(changes, Change{Type: CandidateCompleted, Stage: record.Name, Candidate: candidate.Number, Message: Describe(candidate) + " has passed every stage"})
		}
	}
	return changes
}

func memberChanges(fleet *core.Fleet, old *core.FleetStatus) (changes []Change) {
	before, entered := map[string]core.FleetMemberState{}, map[core.FleetMemberState][]string{}
	for _, member := range old.Members {
		before[member.Release] = member.State
	}
	for _, member := range fleet.Status.Members {
		if before[member.Release] != member.State {
			entered[member.State] = append(entered[member.State], member.Release)
		}
	}
	if names := entered[core.FleetMemberOrphaned]; len(names) > 0 {
		changes = append(changes, Change{Type: MembersOrphaned, Message: "the Clusters of these Releases are no longer selected: " + text.List(names)})
	}
	if names := entered[core.FleetMemberRemoving]; len(names) > 0 {
		changes = append(changes, Change{Type: MembersRemoved, Message: "deleting these Releases: " + text.List(names)})
	}
	if digest := fleet.Status.MemberChanges; digest != "" && digest != old.MemberChanges {
		changes = append(changes, Change{Type: ApprovalRequested, Message: DescribeMemberChanges(&fleet.Status), Command: ApproveMembersCommand(fleet, digest)})
	}
	return changes
}

// DescribeMemberChanges names the removals and moves that wait for an approval.
func DescribeMemberChanges(status *core.FleetStatus) string {
	var all []string
	for _, member := range status.Members {
		switch {
		case member.Approval != core.FleetApprovalRequired:
		case member.MoveTo != "":
			all = append(all, fmt.Sprintf("move %s from stage %s to %s", member.Release, member.Stage, member.MoveTo))
		default:
			all = append(all, "delete "+member.Release)
		}
	}
	return "waiting for an approval to " + text.List(all)
}

// ApproveMembersCommand returns the command that approves the changes of members with a digest, and no others. A person can run
// it long after the message was written, when other members are waiting.
func ApproveMembersCommand(fleet *core.Fleet, digest string) string {
	return Command(fleet, "approve", "--members", "--changes", digest)
}
