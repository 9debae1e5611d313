package executor

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// eventsBetween returns the Events that tell of a write to the status.
func eventsBetween(before, after *core.Release) []framework.Event {
	var events []framework.Event
	add := func(eventType, reason, message string) {
		events = append(events, framework.Event{Type: eventType, Reason: reason, Message: message})
	}
	for _, request := range protocol.PendingHookActions(before) {
		asked := fmt.Sprintf("%s asked to %s %s", request.User, strings.ToLower(string(request.Action)), protocol.Describe(request.Run.HookReference))
		if err := protocol.CheckHookAction(before, request.Action, *request.Run); err != nil {
			add(corev1.EventTypeWarning, "HookActionTooLate", asked+", but "+err.Error())
		} else {
			add(corev1.EventTypeNormal, "Hook"+string(request.Action)+"Requested", text.Explain(asked, request.Reason))
		}
	}
	for _, run := range protocol.Unfinished(before) {
		if now, found := protocol.FindRun(after, run.Hook()); !found || now.Attempt != run.Attempt {
			add(corev1.EventTypeNormal, "HookWithdrawn", protocol.Describe(run.Hook())+" was withdrawn before it started")
		}
	}
	for _, run := range protocol.CurrentRuns(after) {
		var was core.LifecycleHookStatus
		if earlier, found := protocol.FindRun(before, run.Hook()); found && earlier.Attempt == run.Attempt {
			was = *earlier.LifecycleHookStatus
		}
		if run.RecordFailure != "" && run.RecordFailure != was.RecordFailure {
			add(corev1.EventTypeWarning, "HookRecordDelayed", protocol.Describe(run.Hook())+" has finished, but "+run.RecordFailure)
		}
		switch {
		case run.Finished() && run.State != was.State:
			eventType := corev1.EventTypeNormal
			if run.Failed() {
				eventType = corev1.EventTypeWarning
			}
			add(eventType, "Hook"+string(run.State), protocol.DescribeRuns(run))
		case run.ResourceUID != was.ResourceUID:
			add(corev1.EventTypeNormal, "HookStarted", fmt.Sprintf("%s started as %s", protocol.Describe(run.Hook()), run.Workload()))
		}
	}
	was, is := ptr.Deref(before.Status.HookVerdict, core.HookVerdict{}), ptr.Deref(after.Status.HookVerdict, core.HookVerdict{})
	if is.Message != "" && (is.Message != was.Message || is.Sync != was.Sync) {
		add(corev1.EventTypeWarning, "HookConditionBroken", is.Message)
	}
	return append(events, deletionEvents(before.Status.HookDeletions, after.Status.HookDeletions)...)
}

func deletionEvents(before, after *core.HookDeletions) []framework.Event {
	was, is := ptr.Deref(before, core.HookDeletions{}), ptr.Deref(after, core.HookDeletions{})
	if was.Sync != is.Sync {
		was.Deleted = nil
	}
	return framework.DeletionEvents(was.Deleted, is.Deleted)
}
