package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// hookLink returns the page of a run. Attempt 0 stands for the latest attempt.
func hookLink(release *core.Release, run core.RunReference) string {
	return link(releasePath(release.Namespace, release.Name)+"/hook", runParameters(run)...)
}

func runParameters(run core.RunReference) []string {
	parameters := []string{"phase", string(run.Phase), "name", run.Name, "sync", fmt.Sprint(run.Sync)}
	if run.Attempt > 0 {
		parameters = append(parameters, "attempt", fmt.Sprint(run.Attempt))
	}
	return parameters
}

func (r *request) runInQuery() core.RunReference {
	return core.RunReference{
		HookReference: core.HookReference{Phase: core.HookPhase(r.query.Get("phase")), Name: r.query.Get("name")},
		Sync:          r.number("sync"), Attempt: int32(r.number("attempt")),
	}
}

type hookView struct {
	Name, Phase string
	// Run is nil if the hook has not started.
	Run      *core.HookRunSpec
	Badge    badge
	Duration string
	Attempts []attempt
	Actions  []action
	// Log is nil for an approval.
	Log *logView
}

type attempt struct {
	tab
	Badge badge
}

func hookTab(r *request, release *core.Release) (any, error) {
	wanted := r.runInQuery()
	wanted.Sync = cmp.Or(wanted.Sync, protocol.CurrentSync(release).Number)
	runs := slices.DeleteFunc(slices.Clone(r.runs(release)), func(run core.HookRunSpec) bool { return run.Run.HookReference != wanted.HookReference })
	var shown *core.HookRunSpec
	for i, run := range runs {
		if run.Run.Sync == wanted.Sync && cmp.Or(wanted.Attempt, run.Run.Attempt) == run.Run.Attempt {
			shown = &runs[i]
		}
	}
	isPending := wanted.Attempt == 0 && wanted.Sync == protocol.CurrentSync(release).Number && slices.Contains(timeline.PendingHooks(release), wanted.HookReference)
	if shown == nil && !isPending {
		return nil, notFoundError(fmt.Sprintf("no such run of the hook %q was found in sync %d", wanted.Name, wanted.Sync))
	}
	result := hookView{Name: wanted.Name, Phase: protocol.FieldName(wanted.Phase), Run: shown, Badge: badgeOf("NotStarted")}
	for _, run := range slices.Backward(runs) {
		result.Attempts = append(result.Attempts, attempt{tab{
			Label: fmt.Sprintf("Sync %d, attempt %d", run.Run.Sync, run.Run.Attempt), Link: hookLink(release, run.Run), IsCurrent: shown != nil && run.Run == shown.Run,
		}, runBadge(release, run)})
	}
	if shown != nil {
		wanted, result.Badge = shown.Run, runBadge(release, *shown)
		if shown.StartedAt != nil && shown.State != core.HookRunning {
			result.Duration = elapsed(shown.StartedAt.Time, runEnd(*shown, time.Time{}))
		}
		if !isApproval(release, *shown) {
			result.Log = &logView{
				Source: link(releasePath(release.Namespace, release.Name)+"/hook/log", append(runParameters(wanted), "uid", string(release.UID))...),
				Command: r.command(protocol.HookCommand(release, "hook logs", wanted.Name,
					"--phase", result.Phase, "--sync", fmt.Sprint(wanted.Sync), "--attempt", fmt.Sprint(wanted.Attempt))),
			}
		}
	}
	result.Actions = r.authorize(hookActions(release, wanted))
	return result, nil
}

// hookLog follows even a finished run, because its Pod has the whole log, and its HookRun has only the end.
func hookLog(r *request) error {
	run := r.runInQuery()
	filter := cli.RunFilter{HookFilter: cli.HookFilter{Name: run.Name, Phase: run.Phase}, Sync: run.Sync, Attempt: run.Attempt, ReleaseUID: r.query.Get("uid")}
	return r.client.Logs(r.ctx, r.key.Name, filter, true)
}
