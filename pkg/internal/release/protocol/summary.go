package protocol

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Summary sorts the runs of the current sync by how they stand.
type Summary struct {
	All, Running, Failed, Blocking []Run
}

// Summarize sums up the runs of the current sync or, once a delete hook has begun, those of the deletion.
func Summarize(release *core.Release) Summary {
	runs := CurrentRuns(release)
	if first := slices.IndexFunc(runs, func(run Run) bool { return OfDeletion(run.Phase) }); first >= 0 {
		runs = runs[first:]
	}
	summary := Summary{All: runs}
	for _, run := range runs {
		if !run.Finished() {
			summary.Running = append(summary.Running, run)
		}
		if run.Failed() {
			summary.Failed = append(summary.Failed, run)
		}
		if run.Blocks() {
			summary.Blocking = append(summary.Blocking, run)
		}
	}
	return summary
}

// Column returns the Lifecycle column.
func (s Summary) Column() string {
	lastPhase := func(runs []Run) string { return string(runs[len(runs)-1].Phase) }
	switch {
	case len(s.Running) > 0:
		return "Running:" + lastPhase(s.Running)
	case len(s.Failed) > 0:
		return "Failed:" + lastPhase(s.Failed)
	case len(s.All) > 0:
		return "Completed:" + lastPhase(s.All)
	default:
		return "N/A"
	}
}

// Describe names a hook in a message.
func Describe(hook core.HookReference) string {
	return fmt.Sprintf("%s hook %q", FieldName(hook.Phase), hook.Name)
}

var stateVerbs = map[core.HookState]string{
	core.HookRunning:   "is running",
	core.HookSucceeded: "succeeded",
	core.HookFailed:    "failed",
	core.HookTimedOut:  "timed out",
	core.HookSkipped:   "was skipped",
}

// DescribeRuns says how the runs stand, and why.
func DescribeRuns(runs ...Run) string {
	described := make([]string, len(runs))
	for i, run := range runs {
		described[i] = text.Explain(Describe(run.Hook())+" "+stateVerbs[run.State], run.Message)
		if run.RecordFailure != "" {
			described[i] += ", and " + run.RecordFailure
		}
	}
	return text.List(described)
}
