package protocol

import (
	"fmt"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Summary groups the runs of the current sync by their state.
type Summary struct {
	All, Running, Failed, Blocking []Run
}

// Summarize groups the runs of the current sync or, once a delete hook has begun, those of the deletion. It leaves out the
// chart's tests, which say nothing about the sync.
func Summarize(release *core.Release) Summary {
	runs := slices.DeleteFunc(CurrentRuns(release), func(run Run) bool { return run.Phase == core.PhaseTest })
	if first := slices.IndexFunc(runs, func(run Run) bool { return IsDeletionPhase(run.Phase) }); first >= 0 {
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

// Column returns the text of the Lifecycle column of "kubectl get releases".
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

// DescribeRuns describes the state of each run, with its message.
func DescribeRuns(runs ...Run) string {
	described := make([]string, len(runs))
	for i, run := range runs {
		described[i] = text.WithDetail(Describe(run.Hook())+" "+stateVerbs[run.State], run.Message)
		if run.IsApproval() && !run.Finished() {
			described[i] = text.WithDetail(Describe(run.Hook())+" is waiting", run.Message)
		}
		if run.RecordFailure != "" {
			described[i] += ", and " + run.RecordFailure
		}
	}
	return text.List(described)
}

// Command returns a "kubectl convoy release" command for a Release, for a message that tells the user what to do next.
func Command(release *core.Release, verb string, args ...string) string {
	return strings.Join(slices.Concat([]string{"kubectl convoy release", verb, release.Name}, args, []string{"-n", release.Namespace}), " ")
}

// HookCommand is like Command, for a command that takes the name of a hook.
func HookCommand(release *core.Release, verb, hook string, flags ...string) string {
	return text.Command("kubectl convoy release "+verb, []string{release.Name, hook}, slices.Concat(flags, []string{"-n", release.Namespace})...)
}
