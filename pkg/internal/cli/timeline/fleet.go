package timeline

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// FleetState returns a line for each stage of a Fleet, for each member that needs attention, and for each problem of the whole Fleet.
func FleetState(fleet *core.Fleet) (events []Event) {
	for _, member := range fleet.Status.Members {
		switch member.State {
		case core.FleetMemberPending, core.FleetMemberProgressing, core.FleetMemberPassed:
		default:
			state := fmt.Sprintf("release/%s is %s", member.Release, member.State)
			events = append(events, Event{step: cmp.Or(member.Stage, stepWarning), text: text.WithDetail(state, cmp.Or(member.Message, member.Reason))})
		}
	}
	for _, stage := range fleet.Status.Stages {
		if stage.Message != "" {
			events = append(events, Event{step: stage.Name, text: stage.Message})
		}
	}
	if ready := meta.FindStatusCondition(fleet.Status.Conditions, core.ConditionReady); ready != nil {
		isAboutMembers := ready.Reason == core.ReasonWaitingForApproval && fleet.Status.MemberChanges != ""
		if isAboutMembers || ready.Reason == core.ReasonSuspended || ready.Reason == core.ReasonSourceNotReady || fleet.DeletionTimestamp != nil {
			events = append(events, Event{step: stepWaiting, text: ready.Message})
		}
	}
	return events
}
