// Package timeline turns a Release's status into lines that say what has happened and what the Release is waiting for.
package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const maxProblems = 10

// The steps of an outlook's lines.
const (
	stepWaiting = "waiting"
	stepObject  = "object"
	stepDrift   = "drift"
	stepPending = "pending"
	stepWarning = "warning"
)

// Event is a line of a timeline. One with no time describes the present.
type Event struct {
	at time.Time
	// sync tells apart the events of two syncs that read alike.
	sync int64
	step string
	text string
}

// History returns what has happened in the current sync, and in the deletion, in order.
func History(release *core.Release) []Event {
	ofPhases := func(phases ...core.HookPhase) []Event {
		return RunEvents(slices.DeleteFunc(protocol.CurrentRuns(release), func(run protocol.Run) bool {
			return !slices.Contains(phases, run.Phase)
		}))
	}
	var events []Event
	if sync := release.Status.LastAttempted; sync != nil {
		step := fmt.Sprintf("sync %d", sync.Number)
		events = append(events, Event{TimeOf(sync.StartedAt), sync.Number, step, describeSync(sync.SyncSummary)})
		events = append(events, ofPhases(core.PhasePreSync)...)
		for _, wave := range sync.Waves {
			events = append(events, Event{wave.AppliedAt.Time, sync.Number, fmt.Sprintf("wave %d", wave.Wave), "applied " + terminal.Count(int(wave.Objects), "object")})
		}
		// A hook's failure has a line of its own.
		if failure := sync.Failure; failure != nil && failure.Count > 0 && failure.FailedAt != nil {
			events = append(events, Event{failure.FailedAt.Truncate(time.Second), sync.Number, step, DescribeFailure(failure)})
		}
		events = append(events, ofPhases(core.PhaseSyncFailed, core.PhasePostSync)...)
		if sync.Stage == core.StageDone {
			events = append(events, Event{TimeOf(sync.FinishedAt), sync.Number, step, "done" + took(sync.StartedAt, sync.FinishedAt)})
		}
	}
	if release.DeletionTimestamp != nil {
		events = append(events, Event{at: release.DeletionTimestamp.Time, step: "deletion", text: "requested"})
		events = append(events, ofPhases(core.PhasePreDelete, core.PhasePostDelete)...)
	}
	// Times are stored to the second. Within one, the order above is the order of events.
	slices.SortStableFunc(events, func(a, b Event) int { return a.at.Compare(b.at) })
	return events
}

func describeSync(sync core.SyncSummary) string {
	described := string(cmp.Or(sync.Kind, core.SyncInstall))
	if sync.Revision != "" {
		described += " of " + text.ShortRevision(sync.Revision)
	}
	if sync.RequestedBy != "" {
		described += ", requested by " + sync.RequestedBy
	}
	return strings.Join(append([]string{described}, view.Circumstances(sync)...), "; ")
}

// DescribeFailure says at which stage a sync failed, and why.
func DescribeFailure(failure *core.SyncFailure) string {
	times := ""
	if failure.Count > 1 {
		times = fmt.Sprintf(" %d times", failure.Count)
	}
	return fmt.Sprintf("failed%s at stage %s: %s", times, failure.Stage, failure.Message)
}

var stateWords = map[core.HookState]string{
	core.HookRunning:   "is running",
	core.HookSucceeded: "succeeded",
	core.HookFailed:    "failed",
	core.HookTimedOut:  "timed out",
	core.HookSkipped:   "was skipped",
}

// RunEvents returns the last thing that happened to each run.
func RunEvents(runs []protocol.Run) []Event {
	events := make([]Event, len(runs))
	for i, run := range runs {
		described := run.Name
		if run.Attempt > 1 {
			described += fmt.Sprintf(" (attempt %d)", run.Attempt)
		}
		if run.Stopping != "" {
			described += " is being stopped"
		} else {
			described += " " + stateWords[run.State]
		}
		if run.State != core.HookSkipped {
			described += took(run.StartedAt, run.CompletedAt)
		}
		events[i] = Event{lastChange(run), run.Sync, protocol.FieldName(run.Phase), text.Explain(described, run.Message)}
	}
	return events
}

// lastChange returns when a run came to stand as it does.
func lastChange(run protocol.Run) time.Time {
	at := TimeOf(cmp.Or(run.CompletedAt, run.StartedAt))
	switch isSkipped := run.State == core.HookSkipped || run.Stopping == core.StopSkip; {
	case isSkipped && run.Request != nil && run.Request.RequestedAt.After(at):
		return run.Request.RequestedAt.Time
	case run.Stopping == core.StopTimeout && run.Timeout != nil:
		return at.Add(run.Timeout.Duration)
	}
	return at
}

// Outlook returns what the Release is waiting for.
func Outlook(release *core.Release) []Event {
	var events []Event
	add := func(step, text string) { events = append(events, Event{step: step, text: text}) }

	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	switch {
	case ready == nil || release.Status.ObservedGeneration != release.Generation:
		add(stepWaiting, fmt.Sprintf("convoy has yet to look at generation %d", release.Generation))
	case ready.Status != metav1.ConditionTrue:
		add(stepWaiting, cmp.Or(ready.Message, ready.Reason))
	}
	if ready != nil && ready.Reason == core.ReasonHookFailed {
		add("next", "edit the hook, or run "+Command("hook logs|retry|skip", release)+" HOOK")
	}
	if how := ApprovalAwaited(release); how != "" {
		add("approval", how)
	}
	if !ExecutorIsCurrent(release) {
		add(stepWaiting, "convoy-hook-executor has yet to see the latest change")
	}
	problems := release.Status.Objects.Problems
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		add(stepObject, text.Explain(fmt.Sprintf("%s %s is %s", problem.Kind, problem.Name, problem.Health), problem.Message))
	}
	if len(problems) > maxProblems {
		add(stepObject, fmt.Sprintf("and %d more", len(problems)-maxProblems))
	}
	events = append(events, driftEvents(release.Status.Objects.Drift)...)
	for _, pending := range PendingHooks(release) {
		add(stepPending, protocol.Describe(pending))
	}
	if verdict := protocol.Verdict(release); verdict != nil && verdict.Message != "" {
		add(stepWarning, verdict.Message)
	}
	if render := release.Status.Render; render != nil {
		for _, warning := range render.Warnings {
			add(stepWarning, warning)
		}
	}
	return events
}

// DescribeWait names a run that has not ended, with what holds it up.
func DescribeWait(run protocol.Run) string {
	return text.Explain(protocol.Describe(run.Hook())+" to end", run.Message)
}

// ComparePhases orders phases as they come in a sync or a deletion.
func ComparePhases(a, b core.HookPhase) int {
	return cmp.Compare(slices.Index(protocol.Phases, a), slices.Index(protocol.Phases, b))
}

// TimeOf returns the zero time for nil.
func TimeOf(stamp *metav1.Time) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.Time
}

func took(from, to *metav1.Time) string {
	if from == nil || to == nil {
		return ""
	}
	return " after " + duration.HumanDuration(to.Sub(from.Time))
}

// PendingHooks returns the hooks that were still to start in the current sync when the executor last looked.
func PendingHooks(release *core.Release) []core.HookReference {
	if verdict := release.Status.HookVerdict; verdict != nil && verdict.Sync == protocol.CurrentSync(release).Number {
		return verdict.Pending
	}
	return nil
}

// ExecutorIsCurrent reports whether the executor has seen the latest hooks and requests. A Release without hooks needs no verdict.
func ExecutorIsCurrent(release *core.Release) bool {
	return protocol.Verdict(release) != nil || !protocol.HasHooks(release, protocol.Phases...)
}
