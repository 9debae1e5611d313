package web

import (
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
)

// runs returns the runs of all syncs, oldest first. It adds a warning to the page if it can read only those in the status.
func (r *request) runs(release *core.Release) []core.HookRunSpec {
	runs, err := rememberFor(r.Session, release, "runs", refreshInterval, func() ([]core.HookRunSpec, error) {
		runs, err := r.client.Runs(r.ctx, release)
		for i := range runs {
			runs[i].Logs = nil
		}
		return runs, err
	})
	switch {
	case !protocol.HasHooks(release, protocol.Phases...):
	case apierrors.IsForbidden(err):
		fmt.Fprintf(&r.warnings, "To see earlier runs of the hooks, and who has approved or skipped them, you need permission to list hookruns in namespace %q\n", release.Namespace)
	case err != nil:
		fmt.Fprintf(&r.warnings, "Cannot list the earlier runs of the hooks: %v\n", err)
	}
	return runs
}

// findSync returns the index of a sync in the history.
func findSync(syncs []core.SyncStatus, number int64) (int, error) {
	i := slices.IndexFunc(syncs, func(sync core.SyncStatus) bool { return sync.Number == number })
	if i < 0 {
		return 0, notFoundError(fmt.Sprintf("sync %d is not in the Release's history", number))
	}
	return i, nil
}

type timelineView struct {
	// Sync is nil before the first sync.
	Sync      *core.SyncStatus
	IsCurrent bool
	Path      string
	Notes     []string
	Charts    []chart
}

func timelineTab(r *request, release *core.Release) (any, error) {
	result := timelineView{Sync: release.Status.LastAttempted, IsCurrent: true, Path: releasePath(release.Namespace, release.Name)}
	if number := r.number("sync"); number != 0 && number != protocol.CurrentSync(release).Number {
		syncs, err := r.history(release)
		if err != nil {
			return nil, err
		}
		i, err := findSync(syncs, number)
		if err != nil {
			return nil, err
		}
		result.Sync, result.IsCurrent = &syncs[i], false
	}
	if result.Sync == nil {
		return result, nil
	}
	sync, runs, now := *result.Sync, r.runs(release), time.Now().Truncate(time.Second)
	result.Notes = view.SyncNotes(sync.SyncSummary)
	if render := release.Status.Render; render != nil && result.IsCurrent {
		result.Notes = append(result.Notes, render.Warnings...)
	}
	// A deletion or a test can follow months after the sync, so each has its own axis.
	result.Charts = slices.DeleteFunc([]chart{
		layOut("Deletion", hookSteps(release, sync.Number, runs, now, core.PhasePreDelete, core.PhasePostDelete), time.Time{}),
		layOut("", syncSteps(release, sync, runs, now), timeline.TimeOf(sync.StartedAt)),
		layOut("Tests", hookSteps(release, sync.Number, runs, now, core.PhaseTest), time.Time{}),
	}, func(c chart) bool { return len(c.Steps) == 0 })
	return result, nil
}
