package timeline

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Notes returns what people have said about a Release: its info, and its pin.
func Notes(release *core.Release) []Event {
	var events []Event
	for _, info := range release.Spec.Info {
		events = append(events, Event{step: "info", text: text.Explain(info.Name, info.Value)})
	}
	if pin := release.Pin; pin != nil {
		held := fmt.Sprintf("held at %s by %s", text.ShortRevision(pin.RenderRef), pin.PinnedBy)
		if pin.PinnedAt != nil {
			held += " since " + pin.PinnedAt.Local().Format("2006-01-02 15:04")
		}
		events = append(events, Event{step: "pin", text: text.Explain(held, pin.Reason)})
	}
	return events
}

// driftEvents returns what others have changed.
func driftEvents(drift core.DriftStatus) []Event {
	var events []Event
	listed := drift.Objects[:min(len(drift.Objects), maxProblems)]
	for _, object := range listed {
		what := "is missing"
		if len(object.Fields) > 0 {
			what = "differs at " + strings.Join(object.Fields, ", ")
		}
		events = append(events, Event{step: stepDrift, text: fmt.Sprintf("%s %s %s", object.Kind, object.Name, what)})
	}
	if unlisted := int(drift.Count) - len(listed); unlisted > 0 {
		events = append(events, Event{step: stepDrift, text: fmt.Sprintf("and %d more", unlisted)})
	}
	if drift.Failure != "" {
		events = append(events, Event{step: stepDrift, text: "the last repair failed: " + drift.Failure})
	}
	return events
}

// ApprovalAwaited says how to let a prune or a deletion go on, or is empty if none waits.
func ApprovalAwaited(release *core.Release) string {
	if !slices.ContainsFunc(release.Status.Conditions, func(condition metav1.Condition) bool { return condition.Reason == core.ReasonWaitingForApproval }) {
		return ""
	}
	return "to let it go on, run " + Command("approve", release)
}

// Command returns a command for the user to run next.
func Command(verb string, release *core.Release) string {
	return fmt.Sprintf("kubectl convoy release %s %s -n %s", verb, release.Name, release.Namespace)
}
