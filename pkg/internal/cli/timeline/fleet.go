package timeline

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// FleetState returns a line for each stage of a Fleet, for each member that needs attention, and for each problem of the whole Fleet.
// It adds a line for each of the waits that is not empty.
func FleetState(obj *core.Fleet, waits ...string) (events []Event) {
	for _, member := range obj.Status.Members {
		switch member.State {
		case core.FleetMemberPending, core.FleetMemberProgressing, core.FleetMemberPassed:
		default:
			state := fmt.Sprintf("release/%s is %s", member.Release, member.State)
			events = append(events, Event{step: cmp.Or(member.Stage, stepWarning), text: text.WithDetail(state, cmp.Or(member.Message, member.Reason))})
		}
	}
	for _, stage := range obj.Status.Stages {
		// A deleted Fleet no longer updates the messages of its stages.
		if stage.Message != "" && obj.DeletionTimestamp == nil {
			events = append(events, Event{step: stage.Name, text: stage.Message})
		}
	}
	var problem string
	if ready := meta.FindStatusCondition(obj.Status.Conditions, core.ConditionReady); ready != nil {
		if slices.Contains([]string{core.ReasonSuspended, core.ReasonSourceNotReady, core.ReasonTooManyClusters}, ready.Reason) || obj.DeletionTimestamp != nil {
			problem = ready.Message
		}
	}
	for _, wait := range append([]string{FleetMemberChanges(obj), problem}, waits...) {
		if wait != "" {
			events = append(events, Event{step: stepWaiting, text: wait})
		}
	}
	return events
}

// FleetMemberChanges describes the removals and moves that wait for an approval, or returns "". The Ready condition describes them
// only if nothing is more urgent.
func FleetMemberChanges(obj *core.Fleet) string {
	if obj.Status.MemberChanges == "" || obj.DeletionTimestamp != nil {
		return ""
	}
	return fleet.DescribeMemberChanges(&obj.Status) + "; run: " + fleet.ApproveMembersCommand(obj, obj.Status.MemberChanges)
}
