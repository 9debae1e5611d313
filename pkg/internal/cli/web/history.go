package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const syncsPerPage = 25

type historyView struct {
	Path    string
	Rows    []historyRow
	Pages   pagination
	Compare comparison
}

type historyRow struct {
	core.SyncStatus
	Result, Health badge
	Duration       string
	// Notes say how the sync has failed, who has decided on it, and how it differs from a normal sync.
	Notes        []string
	Deleted      []string
	DeletedTitle string
	Actions      []action
}

// comparison selects two syncs.
type comparison struct {
	Path     string
	From, To int64
	// Numbers are the syncs that can be selected, newest first.
	Numbers []int64
}

// comparisonOf selects the last two syncs, unless the query names others.
func comparisonOf(r *request, release *core.Release, syncs []core.SyncStatus) comparison {
	result := comparison{Path: releasePath(release.Namespace, release.Name), From: r.number("from"), To: r.number("to")}
	for _, sync := range slices.Backward(syncs) {
		result.Numbers = append(result.Numbers, sync.Number)
	}
	if len(syncs) > 1 {
		result.From, result.To = cmp.Or(result.From, result.Numbers[1]), cmp.Or(result.To, result.Numbers[0])
	}
	return result
}

func historyTab(r *request, release *core.Release) (any, error) {
	syncs, err := r.history(release)
	if err != nil {
		return nil, err
	}
	result, runs := historyView{Path: releasePath(release.Namespace, release.Name), Compare: comparisonOf(r, release, syncs)}, r.runs(release)
	for i := range slices.Backward(syncs) {
		result.Rows = append(result.Rows, historyRowOf(syncs, i, runs))
	}
	result.Rows, result.Pages = paginate(r, result.Rows, syncsPerPage)
	for i, row := range result.Rows {
		result.Rows[i].Actions = r.authorize(rollbackTo(release, row.SyncStatus))
	}
	return result, nil
}

var healthBadges = map[string]badge{"True": {toneGood, "Healthy"}, "False": {toneIdle, "Not healthy"}, "Unknown": {toneIdle, "Unknown"}}

func historyRowOf(syncs []core.SyncStatus, i int, runs []core.HookRunSpec) historyRow {
	sync := syncs[i]
	row := historyRow{SyncStatus: sync, Result: badgeOf(view.Result(syncs, i)), Health: healthBadges[view.BecameHealthy(sync)]}
	if sync.StartedAt != nil && sync.FinishedAt != nil {
		row.Duration = elapsed(sync.StartedAt.Time, sync.FinishedAt.Time)
	}
	add := func(note string) { row.Notes = append(row.Notes, asSentence(note)) }
	if sync.Failure != nil {
		add(timeline.DescribeFailure(sync.Failure))
	}
	if sync.RequestedBy != "" {
		add("requested by " + sync.RequestedBy)
	}
	if sync.Pin != nil {
		add(text.WithDetail("pinned by "+sync.Pin.PinnedBy, sync.Pin.Reason))
	}
	for _, note := range view.SyncNotes(sync.SyncSummary) {
		add(note)
	}
	for _, run := range runs {
		if run.Run.Sync == sync.Number {
			for _, request := range requestsAbout(run) {
				add(describeHookRequest(run.Run.HookReference, request))
			}
		}
	}
	if sync.Deleted != nil {
		row.DeletedTitle = describeDeletions(sync.Deleted)
		for _, object := range sync.Deleted.Objects {
			row.Deleted = append(row.Deleted, deletion.Describe(object))
		}
		if more := int(sync.Deleted.Count) - len(sync.Deleted.Objects); more > 0 {
			row.Deleted = append(row.Deleted, fmt.Sprintf("and %d more", more))
		}
	}
	return row
}

// describeDeletions does not let the routine cleanup of hooks look like a prune.
func describeDeletions(deleted *core.ObjectDeletions) string {
	ofHooks := 0
	for _, object := range deleted.Objects {
		if object.Cause == core.CauseHookCleanedUp || object.Cause == core.CauseHookReplaced || object.Cause == core.CauseHookStopped {
			ofHooks++
		}
	}
	others := int(deleted.Count) - ofHooks
	switch {
	case others == 0:
		return "Cleaned up " + text.Count(ofHooks, "hook object")
	case ofHooks == 0:
		return "Deleted " + text.Count(others, "object")
	default:
		return fmt.Sprintf("Deleted %s, and cleaned up %s", text.Count(others, "object"), text.Count(ofHooks, "hook object"))
	}
}

// requestsAbout returns the retry or the skip of a run, and the decisions on it.
func requestsAbout(run core.HookRunSpec) []core.Request {
	if run.Request == nil {
		return run.Decisions
	}
	return append([]core.Request{*run.Request}, run.Decisions...)
}

var pastTense = map[core.Action]string{core.ActionApprove: "approved", core.ActionReject: "rejected", core.ActionRetry: "retried", core.ActionSkip: "skipped"}

func describeHookRequest(hook core.HookReference, request core.Request) string {
	return text.WithDetail(fmt.Sprintf("hook %q %s by %s", hook.Name, cmp.Or(pastTense[request.Action], "requested"), request.User), request.Reason)
}

type compareView struct {
	Compare comparison
	Problem *problem
	// Diff is nil while it is loading.
	Diff *diffView
}

func compareTab(r *request, release *core.Release) (any, error) {
	syncs, err := r.history(release)
	if err != nil {
		return nil, err
	}
	result := compareView{Compare: comparisonOf(r, release, syncs)}
	if r.isFirstVersion() {
		return result, nil
	}
	from, to := result.Compare.From, result.Compare.To
	changes, err := remember(r.Session, fmt.Sprint("compare ", release.UID, " ", from, " ", to), time.Minute, func() (*core.ReleaseDiff, error) {
		var contents []*revision.Content
		for _, number := range []int64{from, to} {
			if _, err := findSync(syncs, number); err != nil {
				return nil, err
			}
			content, err := r.client.ReadRevision(r.ctx, release, number)
			if err != nil {
				return nil, err
			}
			contents = append(contents, content)
		}
		return view.CompareSyncs(contents[0], contents[1])
	})
	if result.Problem = problemOf(err); err == nil {
		result.Diff = newDiffView(r, changes.Hooks, changes.Objects)
	}
	return result, nil
}
