package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// step is a row of a timeline: a hook with its attempts, or a wave.
type step struct {
	// Group is the phase of a hook, or "gate" or "apply".
	Group, Name, Link string
	Badge             badge
	Duration, Message string
	// Bars is empty if the step has not started.
	Bars []bar
}

// bar is a period on a timeline.
type bar struct {
	Tone     tone
	from, to time.Time
	// X and Width are percentages of the timeline.
	X, Width string
}

// syncSteps returns the steps of a sync in the order in which they happen. runs may contain the runs of other syncs too.
func syncSteps(release *core.Release, sync core.SyncStatus, runs []core.HookRunSpec, now time.Time) []step {
	before := hookSteps(release, sync.Number, runs, now, core.PhasePreSync)
	applyStart := timeline.TimeOf(sync.StartedAt)
	for _, run := range runs {
		// A hook that was retried after the waves has not delayed them.
		if end := timeline.TimeOf(run.CompletedAt); run.Run.Sync == sync.Number && run.Run.Phase == core.PhasePreSync &&
			end.After(applyStart) && (sync.AppliedAt == nil || !end.After(sync.AppliedAt.Time)) {
			applyStart = end
		}
	}
	return slices.Concat(dryRunStep(release, sync, now), before, applySteps(release, sync, applyStart, now),
		hookSteps(release, sync.Number, runs, now, core.PhasePostSync, core.PhaseSyncFailed))
}

// dryRunStep returns a step only while a sync is at its dry run, because the status does not record when the dry run has ended.
func dryRunStep(release *core.Release, sync core.SyncStatus, now time.Time) []step {
	if sync.Stage != core.StageDryRun || sync.StartedAt == nil {
		return nil
	}
	return []step{unfinishedStep(release, sync, "Dry run", sync.StartedAt.Time, now)}
}

func applySteps(release *core.Release, sync core.SyncStatus, start, now time.Time) (steps []step) {
	applied := func(name, message string, end time.Time) {
		start = slices.MinFunc([]time.Time{start, end}, time.Time.Compare)
		steps = append(steps, step{
			Group: "apply", Name: name, Badge: badgeOf("Applied"), Duration: elapsed(start, end), Message: message, Bars: []bar{{Tone: toneGood, from: start, to: end}},
		})
		start = end
	}
	for _, wave := range sync.Waves {
		applied(fmt.Sprint("Wave ", wave.Wave), text.Count(int(wave.Objects), "object"), wave.AppliedAt.Time)
	}
	// The history does not keep the waves of a sync.
	if len(sync.Waves) == 0 && sync.AppliedAt != nil && sync.StartedAt != nil {
		applied("All waves", "", sync.AppliedAt.Time)
	}
	switch sync.Stage {
	case core.StageApply:
		steps = append(steps, unfinishedStep(release, sync, "Next wave", start, now))
	case core.StagePrune:
		steps = append(steps, unfinishedStep(release, sync, "Prune", start, now))
	case core.StageDryRun, core.StageGates, core.StagePrepare, core.StagePreSync:
		steps = append(steps, step{Group: "apply", Name: "All waves", Badge: badgeOf("NotStarted")})
	}
	return steps
}

// unfinishedStep returns the step for the stage at which a sync is, or at which it has ended.
func unfinishedStep(release *core.Release, sync core.SyncStatus, name string, start, now time.Time) step {
	result, end := step{Group: "apply", Name: name, Badge: badgeOf("Running")}, now
	switch {
	case sync.Failure != nil:
		result.Badge, result.Message, end = badgeOf("Failed"), sync.Failure.Message, start
		if sync.Failure.FailedAt != nil {
			end = sync.Failure.FailedAt.Time
		}
	case sync.Number != protocol.CurrentSync(release).Number:
		result.Badge, end = badgeOf("Superseded"), start
	case release.Spec.Suspend:
		result.Badge = badgeOf("Suspended")
	case len(deletionApproval(release)) > 0:
		result.Badge = badgeOf("Waiting")
	}
	result.Duration, result.Bars = elapsed(start, end), []bar{{Tone: result.Badge.Tone, from: start, to: end}}
	return result
}

// hookSteps returns a step for each hook of the phases that has run in a sync, followed by the hooks that have not started yet.
// The runs must be sorted oldest first.
func hookSteps(release *core.Release, sync int64, runs []core.HookRunSpec, now time.Time, phases ...core.HookPhase) (steps []step) {
	indexes := map[core.HookReference]int{}
	stepOf := func(hook core.HookReference) *step {
		if _, found := indexes[hook]; !found {
			group := protocol.FieldName(hook.Phase)
			if spec := protocol.SpecOf(release, hook); spec != nil && spec.Gate {
				group = "gate"
			}
			indexes[hook], steps = len(steps), append(steps, step{
				Group: group, Name: hook.Name, Badge: badgeOf("NotStarted"), Link: hookLink(release, core.RunReference{HookReference: hook, Sync: sync}),
			})
		}
		return &steps[indexes[hook]]
	}
	for _, run := range runs {
		if run.Run.Sync != sync || !slices.Contains(phases, run.Run.Phase) {
			continue
		}
		shown := stepOf(run.Run.HookReference)
		shown.Badge, shown.Message = runBadge(release, run), run.Message
		if run.Run.Attempt > 1 {
			shown.Message = text.WithDetail(fmt.Sprint("attempt ", run.Run.Attempt), run.Message)
		}
		if run.StartedAt != nil {
			end := runEnd(run, now)
			shown.Duration, shown.Bars = elapsed(run.StartedAt.Time, end), append(shown.Bars, bar{Tone: shown.Badge.Tone, from: run.StartedAt.Time, to: end})
		}
	}
	if sync == protocol.CurrentSync(release).Number {
		for _, hook := range timeline.PendingHooks(release) {
			if slices.Contains(phases, hook.Phase) {
				stepOf(hook)
			}
		}
	}
	// Timestamps have a resolution of one second, so a gate can seem to start together with the hook after it.
	gates := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.Group != "gate" })
	return append(gates, slices.DeleteFunc(steps, func(s step) bool { return s.Group == "gate" })...)
}

func runEnd(run core.HookRunSpec, now time.Time) time.Time {
	if run.State == core.HookRunning {
		return now
	}
	return timeline.TimeOf(cmp.Or(run.CompletedAt, run.StartedAt))
}

func runBadge(release *core.Release, run core.HookRunSpec) badge {
	if run.State == core.HookRunning && isApproval(release, run) {
		return badgeOf("Waiting")
	}
	return badgeOf(string(run.State))
}

func isApproval(release *core.Release, run core.HookRunSpec) bool {
	current, found := protocol.FindRun(release, run.Run.HookReference)
	return len(run.Decisions) > 0 || found && current.IsApproval()
}

// chart is a timeline whose bars have their positions.
type chart struct {
	Title string
	Steps []step
	// Ticks label the start, the middle and the end of the axis.
	Ticks []string
}

// minBarWidth keeps a short step visible beside an approval that has waited for hours.
const minBarWidth = 0.8

// layOut places the bars on an axis from start, or from the first bar if start is zero, to the end of the last bar.
func layOut(title string, steps []step, start time.Time) chart {
	var end time.Time
	for _, step := range steps {
		for _, bar := range step.Bars {
			if start.IsZero() || bar.from.Before(start) {
				start = bar.from
			}
			if bar.to.After(end) {
				end = bar.to
			}
		}
	}
	// An even number of seconds gives the tick in the middle a whole number.
	length := max(end.Sub(start), time.Second).Round(time.Second)
	length += length % (2 * time.Second)
	percent := func(d time.Duration) float64 { return 100 * d.Seconds() / length.Seconds() }
	for _, step := range steps {
		for i, bar := range step.Bars {
			width := min(max(percent(bar.to.Sub(bar.from)), minBarWidth), 100)
			step.Bars[i].X, step.Bars[i].Width = fmt.Sprintf("%.1f%%", min(percent(bar.from.Sub(start)), 100-width)), fmt.Sprintf("%.1f%%", width)
		}
	}
	return chart{title, steps, []string{"0s", elapsed(start, start.Add(length/2)), elapsed(start, start.Add(length))}}
}
