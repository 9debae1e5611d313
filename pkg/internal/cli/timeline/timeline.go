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
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxListedObjects limits how many unhealthy objects, and how many drifted objects, a timeline lists.
const maxListedObjects = 10

// These are values of Event.step for the lines that CurrentState returns.
const (
	stepWaiting = "waiting"
	stepObject  = "object"
	stepDrift   = "drift"
	stepPending = "pending"
	stepWarning = "warning"
	stepNext    = "next"
)

// Event is one line of a timeline. It is not a Kubernetes Event. An Event without a time describes the current state.
type Event struct {
	at time.Time
	// sync distinguishes events of different syncs that have the same text.
	sync int64
	// step is the second column of the line, such as "preSync", "wave 1" or "waiting".
	step string
	text string
}

// History returns what has happened in the current sync, and in the deletion, in order.
func History(release *core.Release) []Event {
	ofPhases := func(phases ...core.HookPhase) []Event {
		var gates, others []protocol.Run
		for _, run := range protocol.CurrentRuns(release) {
			switch spec := protocol.SpecOf(release, run.Hook()); {
			case !slices.Contains(phases, run.Phase):
			case spec != nil && spec.Gate:
				gates = append(gates, run)
			default:
				others = append(others, run)
			}
		}
		return RunEvents(append(gates, others...))
	}
	var events []Event
	if sync := release.Status.LastAttempted; sync != nil {
		step := fmt.Sprintf("sync %d", sync.Number)
		events = append(events, Event{TimeOf(sync.StartedAt), sync.Number, step, describeSync(sync.SyncSummary)})
		events = append(events, ofPhases(core.PhasePreSync)...)
		for _, wave := range sync.Waves {
			events = append(events, Event{wave.AppliedAt.Time, sync.Number, fmt.Sprintf("wave %d", wave.Wave), "applied " + text.Count(int(wave.Objects), "object")})
		}
		// The failure of a hook is not repeated here, because the run of the hook has its own line.
		if failure := sync.Failure; failure != nil && failure.Count > 0 && failure.FailedAt != nil {
			events = append(events, Event{failure.FailedAt.Truncate(time.Second), sync.Number, step, DescribeFailure(failure)})
		}
		events = append(events, ofPhases(core.PhaseSyncFailed, core.PhasePostSync)...)
		if sync.Stage == core.StageDone {
			events = append(events, Event{TimeOf(sync.FinishedAt), sync.Number, step, "done" + durationSuffix(sync.StartedAt, sync.FinishedAt)})
		}
		events = append(events, ofPhases(core.PhaseTest)...)
	}
	if release.DeletionTimestamp != nil {
		events = append(events, Event{at: release.DeletionTimestamp.Time, step: "deletion", text: "requested"})
		events = append(events, ofPhases(core.PhasePreDelete, core.PhasePostDelete)...)
	}
	// Timestamps have a resolution of one second. The stable sort keeps events of the same second in the order in which they were
	// added above, which is the order in which they happen.
	slices.SortStableFunc(events, func(a, b Event) int { return a.at.Compare(b.at) })
	return events
}

func describeSync(sync core.SyncSummary) string {
	description, preposition := string(cmp.Or(sync.Kind, core.SyncInstall)), " of "
	if sync.Kind == core.SyncUpgrade || sync.Kind == core.SyncRollback {
		preposition = " to "
	}
	if sync.Revision != "" {
		description += preposition + text.ShortRevision(sync.Revision)
	}
	if sync.RequestedBy != "" {
		description += ", requested by " + sync.RequestedBy
	}
	return strings.Join(append([]string{description}, view.SyncNotes(sync)...), "; ")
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

// RunEvents returns one Event for each run, which describes the latest state of the run.
func RunEvents(runs []protocol.Run) []Event {
	events := make([]Event, len(runs))
	for i, run := range runs {
		description := run.Name
		if run.Attempt > 1 {
			description += fmt.Sprintf(" (attempt %d)", run.Attempt)
		}
		switch {
		case run.Stopping != "":
			description += " is being stopped"
		case run.IsApproval() && !run.Finished():
			description += " is waiting"
		default:
			description += " " + stateWords[run.State]
		}
		if run.State != core.HookSkipped {
			description += durationSuffix(run.StartedAt, run.CompletedAt)
		}
		events[i] = Event{lastChange(run), run.Sync, protocol.FieldName(run.Phase), text.WithDetail(description, run.Message)}
	}
	return events
}

// lastChange returns the time at which a run entered its current state.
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

// CurrentState returns lines about the present state of the Release: what it is waiting for, what the user can do next, unhealthy
// and drifted objects, pending hooks, and warnings.
func CurrentState(release *core.Release) []Event {
	var events []Event
	add := func(step, text string) { events = append(events, Event{step: step, text: text}) }

	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	switch {
	case ready == nil || release.Status.ObservedGeneration != release.Generation:
		add(stepWaiting, fmt.Sprintf("convoy-controller-manager has not observed generation %d yet", release.Generation))
	case ready.Status != metav1.ConditionTrue:
		add(stepWaiting, cmp.Or(ready.Message, ready.Reason))
	}
	if ready != nil && ready.Reason == core.ReasonHookFailed {
		events = append(events, blockedRunHints(release)...)
	}
	if hint := ApprovalHint(release); hint != "" && len(protocol.OpenApprovals(release)) == 0 {
		add("approval", hint)
	}
	if !ExecutorIsCurrent(release) {
		add(stepWaiting, "convoy-hook-executor has not seen the latest change yet")
	}
	problems := release.Status.Objects.Problems
	for _, problem := range problems[:min(len(problems), maxListedObjects)] {
		add(stepObject, text.WithDetail(fmt.Sprintf("%s %s is %s", problem.Kind, problem.Name, problem.Health), problem.Message))
	}
	if len(problems) > maxListedObjects {
		add(stepObject, fmt.Sprintf("and %d more", len(problems)-maxListedObjects))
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

// DescribeWait describes the wait for an unfinished run, as a phrase that follows "waiting for". It includes the message of the
// run, which explains any delay.
func DescribeWait(run protocol.Run) string {
	return text.WithDetail(protocol.Describe(run.Hook())+" to finish", run.Message)
}

// ComparePhases compares two phases by their order in a sync or a deletion.
func ComparePhases(a, b core.HookPhase) int {
	return cmp.Compare(slices.Index(protocol.RunPhases, a), slices.Index(protocol.RunPhases, b))
}

// TimeOf returns the time of a timestamp, or the zero time if the timestamp is nil.
func TimeOf(timestamp *metav1.Time) time.Time {
	if timestamp == nil {
		return time.Time{}
	}
	return timestamp.Time
}

func durationSuffix(from, to *metav1.Time) string {
	if from == nil || to == nil {
		return ""
	}
	return " after " + duration.HumanDuration(to.Sub(from.Time))
}

// PendingHooks returns the hooks of the current sync that had not started yet when the executor last reconciled the Release.
func PendingHooks(release *core.Release) []core.HookReference {
	if verdict := release.Status.HookVerdict; verdict != nil && verdict.Sync == protocol.CurrentSync(release).Number {
		return verdict.Pending
	}
	return nil
}

// ExecutorIsCurrent reports whether status.hookVerdict shows that the executor has seen the latest hooks and requests. It also
// returns true for a Release without hooks, which does not need the executor.
func ExecutorIsCurrent(release *core.Release) bool {
	return protocol.Verdict(release) != nil || !protocol.HasHooks(release, protocol.Phases...)
}
