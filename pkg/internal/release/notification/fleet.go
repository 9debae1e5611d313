package notification

import (
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var fleetEvents = []extensions.NotificationEvent{
	extensions.EventFleetApprovalRequested, extensions.EventFleetRejected, extensions.EventFleetStagePassed, extensions.EventFleetCompleted,
	extensions.EventFleetHalted, extensions.EventFleetRolledBack, extensions.EventFleetFailed, extensions.EventFleetRecovered,
}

// candidateEvents has the changes of a candidate that are announced. In the predicate, %s is the name of the stage.
var candidateEvents = map[fleet.ChangeType]struct {
	event     extensions.NotificationEvent
	outcome   Outcome
	predicate string
}{
	fleet.ApprovalRequested:   {extensions.EventFleetApprovalRequested, Pending, "is waiting for approval for stage %s"},
	fleet.CandidateRejected:   {extensions.EventFleetRejected, Failure, "was rejected for stage %s"},
	fleet.StagePassed:         {extensions.EventFleetStagePassed, Success, "has passed stage %s"},
	fleet.CandidateCompleted:  {extensions.EventFleetCompleted, Success, "has completed its rollout with stage %s"},
	fleet.CandidateHalted:     {extensions.EventFleetHalted, Failure, "is halted in stage %s"},
	fleet.CandidateRolledBack: {extensions.EventFleetRolledBack, Failure, "was rolled back in stage %s"},
}

// RecordFleet returns status.outbox for a write that gives a Fleet a new status. That is the Fleet's outbox without the items up
// to the number taken, and with a notification for each change. Only one controller writes this status, so the write with the first
// change can open the outbox, and an idle Fleet needs no write when a Notifier is created.
func RecordFleet(before *core.Fleet, status core.FleetStatus, taken int64, now time.Time) string {
	outbox, isOpen := decodeOutbox(before.Status.Outbox)
	if !isOpen {
		outbox.Announced, _ = problemMessages(before, nil)
		outbox.Last = max(now.UnixMicro(), taken)
		taken = outbox.Last
	}
	outbox.removeTaken(taken)

	after := *before
	after.Status = status
	var problems []Message
	outbox.Announced, problems = problemMessages(&after, outbox.Announced)
	for _, message := range slices.Concat(changeMessages(&after, &before.Status), problems) {
		outbox.push(Item{Message: message}, after.UID, now)
	}
	outbox.dropOverflow()
	return encode(outbox)
}

func aboutFleet(obj *core.Fleet, event extensions.NotificationEvent, outcome Outcome, summary string) Message {
	return Message{
		Event: string(event), Outcome: outcome, Summary: summary, Command: fleet.Command(obj, "status"),
		Fleet: Object{Namespace: obj.Namespace, Name: obj.Name, UID: string(obj.UID)},
	}
}

func changeMessages(obj *core.Fleet, old *core.FleetStatus) (messages []Message) {
	for _, change := range fleet.Changes(obj, old) {
		// The command approves one list of members, so each change of that list needs a new message.
		if change.Type == fleet.ApprovalRequested && change.Stage == "" {
			message := aboutFleet(obj, extensions.EventFleetApprovalRequested, Pending, "members are waiting for approval to be removed or moved")
			message.Cause, message.Command = change.Message, change.Command
			messages = append(messages, message)
			continue
		}
		as, isAnnounced := candidateEvents[change.Type]
		candidate := fleet.Candidate(&obj.Status, change.Candidate)
		record := fleet.Record(candidate, change.Stage)
		if !isAnnounced || record == nil {
			continue
		}
		message := aboutFleet(obj, as.event, as.outcome, fmt.Sprintf("candidate %d "+as.predicate, change.Candidate, change.Stage))
		message.Stage, message.Candidate, message.Cause = change.Stage, change.Candidate, record.Message
		for _, source := range candidate.Sources {
			message.Sources = append(message.Sources, Source{Kind: source.Kind, Name: source.Name, Revision: source.Revision})
		}
		if approval := fleet.ApprovalOf(obj, change.Stage); change.Type == fleet.ApprovalRequested && approval != nil {
			message.Cause = fmt.Sprintf("the stage needs %s from %s", text.Count(fleet.MissingApprovals(obj, candidate, change.Stage), "approval"), fleet.DescribeApprovers(approval))
			message.Command = change.Command
		}
		messages = append(messages, message)
	}
	return messages
}
