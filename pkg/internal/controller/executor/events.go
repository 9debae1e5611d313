package executor

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var decisionEvents = map[core.Action]string{core.ActionApprove: "Approved", core.ActionReject: "Rejected"}

// eventsBetween returns the Events that describe the changes made by one status write.
func eventsBetween(before, after *core.Release) []framework.Event {
	var events []framework.Event
	add := func(eventType, reason, message string) {
		events = append(events, framework.Event{Type: eventType, Reason: reason, Message: message})
	}
	for _, request := range protocol.PendingHookActions(before) {
		requested := fmt.Sprintf("%s asked to %s %s", request.User, strings.ToLower(string(request.Action)), protocol.Describe(request.Run.HookReference))
		if request.Action == core.ActionTest {
			requested = fmt.Sprintf("%s asked to test sync %d", request.User, request.Run.Sync)
		}
		if err := protocol.CheckHookRequest(before, request); err != nil {
			add(corev1.EventTypeWarning, "HookActionTooLate", requested+", but "+err.Error())
		} else if decided, isDecision := decisionEvents[request.Action]; isDecision {
			add(corev1.EventTypeNormal, "Hook"+decided, text.WithDetail(
				fmt.Sprintf("%s %s %s in sync %d", request.User, strings.ToLower(decided), protocol.Describe(request.Run.HookReference), request.Run.Sync), request.Reason))
		} else {
			add(corev1.EventTypeNormal, "Hook"+string(request.Action)+"Requested", text.WithDetail(requested, request.Reason))
		}
	}
	for _, run := range protocol.Unfinished(before) {
		if current, found := protocol.FindRun(after, run.Hook()); !found || current.Attempt != run.Attempt {
			when := "before it started"
			if run.IsApproval() {
				when = "before it was decided"
			} else if run.ResourceUID != "" && !run.Workload().IsJobOrPod() {
				when = "before its object became healthy"
			}
			add(corev1.EventTypeNormal, "HookWithdrawn", protocol.Describe(run.Hook())+" was withdrawn "+when)
		}
	}
	for _, run := range protocol.CurrentRuns(after) {
		var previous core.LifecycleHookStatus
		if earlier, found := protocol.FindRun(before, run.Hook()); found && earlier.Attempt == run.Attempt {
			previous = *earlier.LifecycleHookStatus
		}
		if run.RecordFailure != "" && run.RecordFailure != previous.RecordFailure {
			add(corev1.EventTypeWarning, "HookRecordDelayed", protocol.Describe(run.Hook())+" has finished, but "+run.RecordFailure)
		}
		switch {
		case run.Finished() && run.State != previous.State:
			eventType := corev1.EventTypeNormal
			if run.Failed() {
				eventType = corev1.EventTypeWarning
			}
			add(eventType, "Hook"+string(run.State), protocol.DescribeRuns(run))
		case run.ResourceUID != previous.ResourceUID:
			add(corev1.EventTypeNormal, "HookStarted", fmt.Sprintf("%s started as %s", protocol.Describe(run.Hook()), run.Workload()))
		}
	}
	previous, current := ptr.Deref(before.Status.HookVerdict, core.HookVerdict{}), ptr.Deref(after.Status.HookVerdict, core.HookVerdict{})
	if current.Message != "" && (current.Message != previous.Message || current.Sync != previous.Sync) {
		add(corev1.EventTypeWarning, hook.EventReasonOf(current), current.Message)
	}
	return append(events, deletionEvents(before.Status.HookDeletions, after.Status.HookDeletions)...)
}

func deletionEvents(before, after *core.HookDeletions) []framework.Event {
	previous, current := ptr.Deref(before, core.HookDeletions{}), ptr.Deref(after, core.HookDeletions{})
	if previous.Sync != current.Sync {
		previous.Deleted = nil
	}
	return framework.DeletionEvents(previous.Deleted, current.Deleted)
}
