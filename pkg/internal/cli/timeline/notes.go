package timeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Notes returns a line for each entry in the Release's spec.info, and a line for its policies and for its pin.
func Notes(release *core.Release) []Event {
	var events []Event
	for _, info := range release.Spec.Info {
		events = append(events, Event{step: "info", text: text.WithDetail(info.Name, info.Value)})
	}
	if policies := release.Status.Policies; len(policies) > 0 {
		events = append(events, Event{step: "policies", text: strings.Join(policies, ", ")})
	}
	if pin := release.Pin; pin != nil {
		pinned := fmt.Sprintf("pinned to %s by %s", text.ShortRevision(pin.RenderRef), pin.PinnedBy)
		if pin.PinnedAt != nil {
			pinned += " since " + pin.PinnedAt.Local().Format("2006-01-02 15:04")
		}
		events = append(events, Event{step: "pin", text: text.WithDetail(pinned, pin.Reason)})
	}
	return events
}

// driftEvents returns a line for each object that was changed or deleted outside of convoy, and a line for a failed repair.
func driftEvents(drift core.DriftStatus) []Event {
	var events []Event
	listed := drift.Objects[:min(len(drift.Objects), maxListedObjects)]
	for _, object := range listed {
		difference := "is missing"
		if len(object.Fields) > 0 {
			difference = "differs at " + strings.Join(object.Fields, ", ")
		}
		events = append(events, Event{step: stepDrift, text: fmt.Sprintf("%s %s %s", object.Kind, object.Name, difference)})
	}
	if unlisted := int(drift.Count) - len(listed); unlisted > 0 {
		events = append(events, Event{step: stepDrift, text: fmt.Sprintf("and %d more", unlisted)})
	}
	if drift.Failure != "" {
		events = append(events, Event{step: stepDrift, text: "the last repair failed: " + drift.Failure})
	}
	return events
}

// ApprovalHint tells the user how to approve a prune or a deletion. It returns an empty string if the Release is not waiting for
// approval.
func ApprovalHint(release *core.Release) string {
	if !slices.ContainsFunc(release.Status.Conditions, func(condition metav1.Condition) bool { return condition.Reason == core.ReasonWaitingForApproval }) {
		return ""
	}
	return "to approve, run: " + protocol.Command(release, "approve")
}

// safeArgument matches a hook name that can be pasted into a shell without quotes, and that does not look like a flag.
var safeArgument = regexp.MustCompile(`^\w[\w./-]*$`)

// blockedRunHints returns the commands with which the user can inspect, retry or skip the first hook that blocks the Release.
// The commands contain the placeholder HOOK if the name of the hook is not known or is not safe to paste.
func blockedRunHints(release *core.Release) []Event {
	// A syncFailed hook blocks only other syncFailed hooks, not the Release.
	blocking := slices.DeleteFunc(protocol.Summarize(release).Blocking, func(run protocol.Run) bool { return run.Phase == core.PhaseSyncFailed })
	arguments := " HOOK"
	if len(blocking) > 0 && safeArgument.MatchString(blocking[0].Name) {
		arguments = fmt.Sprintf(" %s --phase %s", blocking[0].Name, protocol.FieldName(blocking[0].Phase))
	}
	retry := protocol.Command(release, "hook retry") + arguments
	rerun := "to retry, edit the hook or run: " + retry
	switch {
	case len(blocking) == 0:
	case blocking[0].IsApproval() && protocol.RerunOf(release, blocking[0]) == protocol.RerunBySync:
		return []Event{{step: stepNext, text: "to ask for approval again, run: " + protocol.Command(release, "sync")}}
	case blocking[0].IsApproval():
		return []Event{{step: stepNext, text: "to ask for approval again, run: " + retry}}
	case blocking[0].Source == core.HookFromPolicy:
		return []Event{
			{step: stepNext, text: "to see the logs, run: " + protocol.Command(release, "hook logs") + arguments},
			{step: stepNext, text: "to retry, run: " + retry},
			{step: stepNext, text: "only the owners of the ReleasePolicy can edit or skip the hook"},
		}
	case protocol.RerunOf(release, blocking[0]) == protocol.RerunByRetry:
		rerun = "to retry, run: " + retry
	case protocol.RerunOf(release, blocking[0]) == protocol.RerunBySync:
		rerun = "to run the hook again in a new sync, run: " + protocol.Command(release, "sync")
	}
	return []Event{
		{step: stepNext, text: "to see the logs, run: " + protocol.Command(release, "hook logs") + arguments},
		{step: stepNext, text: rerun},
		{step: stepNext, text: "to skip the hook, run: " + protocol.Command(release, "hook skip") + arguments},
	}
}
