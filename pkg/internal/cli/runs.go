package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// knownRun is a run as its HookRun and its entry in the status tell it. Either may be missing.
type knownRun struct {
	core.HookRunSpec
	recorded bool
	entry    *core.LifecycleHookStatus
}

// ledger is all that the caller can learn of the runs under a Release's name.
type ledger struct {
	// release is nil if it is gone, or may not be read.
	release *core.Release
	records []core.HookRun
}

// readLedger makes do with either of its two sources.
func (c *Client) readLedger(ctx context.Context, name string) (ledger, error) {
	var found ledger
	release, releaseErr := c.read(ctx, name)
	if releaseErr == nil {
		found.release = release
	} else if !isGone(releaseErr) && !apierrors.IsForbidden(releaseErr) {
		return ledger{}, releaseErr
	}

	selector := labels.Set{core.LabelReleaseName: naming.LabelValue(name)}.String()
	list, err := c.Convoy.HookRuns(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	switch {
	case err == nil:
		found.records = slices.DeleteFunc(list.Items, func(record core.HookRun) bool { return record.Spec.ReleaseName != name })
	case releaseErr == nil && apierrors.IsForbidden(err):
		c.warn("you may not list HookRuns, so earlier runs, exit codes and stored logs are left out")
	default:
		return ledger{}, errors.Join(releaseErr, err)
	}

	switch {
	case releaseErr == nil:
	case len(found.records) == 0:
		return ledger{}, releaseErr
	case isGone(releaseErr):
		c.warn("release/%s has been deleted; its records remain", name)
	default:
		c.warn("you may not get release/%s, so running hooks are left out", name)
	}
	return found, nil
}

// releaseUIDs returns those of the Releases that have had the name, the latest first.
func (l ledger) releaseUIDs() []string {
	var uids []string
	if l.release != nil {
		uids = append(uids, string(l.release.UID))
	}
	newestFirst := func(a, b core.HookRun) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) }
	for _, record := range slices.SortedStableFunc(slices.Values(l.records), newestFirst) {
		if uid := record.Labels[core.LabelReleaseUID]; !slices.Contains(uids, uid) {
			uids = append(uids, uid)
		}
	}
	return uids
}

// runs returns the runs of one of those Releases, by default the latest, oldest first.
func (l ledger) runs(uid string) []knownRun {
	uid = cmp.Or(uid, l.releaseUIDs()[0])
	runs := map[core.RunReference]knownRun{}
	for _, record := range l.records {
		if record.Labels[core.LabelReleaseUID] == uid {
			runs[record.Spec.Run] = knownRun{HookRunSpec: record.Spec, recorded: true}
		}
	}
	if l.release != nil && string(l.release.UID) == uid {
		for entry := range protocol.Runs(l.release) {
			// The entry decides: a record is also written ahead, while its run is being stopped.
			run := runs[entry.Reference()]
			run.entry, run.Run, run.State, run.Message = entry.LifecycleHookStatus, entry.Reference(), entry.State, entry.Message
			run.StartedAt, run.CompletedAt = entry.StartedAt, entry.CompletedAt
			// A retry that has yet to begin is noted in the entry of the run before it.
			if request := entry.Request; request != nil && (request.Action == core.ActionSkip || request.Run.Attempt < entry.Attempt) {
				run.Request = request
			}
			runs[run.Run] = run
		}
	}
	return slices.SortedFunc(maps.Values(runs), func(a, b knownRun) int {
		return cmp.Or(cmp.Compare(a.Run.Sync, b.Run.Sync), timeline.TimeOf(a.StartedAt).Compare(timeline.TimeOf(b.StartedAt)),
			timeline.ComparePhases(a.Run.Phase, b.Run.Phase), cmp.Compare(a.Run.Name, b.Run.Name), cmp.Compare(a.Run.Attempt, b.Run.Attempt))
	})
}

// ListRuns prints the runs of a Release's hooks, oldest first.
func (c *Client) ListRuns(ctx context.Context, name string, filter RunFilter) error {
	ledger, err := c.readLedger(ctx, name)
	if err != nil {
		return err
	}
	if filter.ReleaseUID == "" {
		for _, uid := range ledger.releaseUIDs()[1:] {
			c.warn("an earlier Release of this name left runs too; see them with --release-uid %s", uid)
		}
	}
	rows := [][]string{{"PHASE", "HOOK", "SYNC", "ATTEMPT", "STATE", "EXIT", "STARTED", "DURATION", "REQUEST", "MESSAGE"}}
	for _, run := range ledger.runs(filter.ReleaseUID) {
		if filter.matches(run.Run) {
			rows = append(rows, run.row(time.Now()))
		}
	}
	if len(rows) == 1 {
		fmt.Fprintln(c.ErrOut, "No runs found.")
		return nil
	}
	return terminal.WriteTable(c.Out, rows)
}

func (r knownRun) row(now time.Time) []string {
	exit, started, lasted, request := terminal.Blank, terminal.Blank, terminal.Blank, terminal.Blank
	if r.ExitCode != nil {
		exit = fmt.Sprint(*r.ExitCode)
	}
	if r.StartedAt != nil {
		started = duration.HumanDuration(now.Sub(r.StartedAt.Time)) + " ago"
		lasted = duration.HumanDuration(cmp.Or(timeline.TimeOf(r.CompletedAt), now).Sub(r.StartedAt.Time))
	}
	if r.Request != nil {
		request = fmt.Sprintf("%s by %s", r.Request.Action, r.Request.User)
		// A skip's reason is in the message.
		if r.Request.Action == core.ActionRetry {
			request = text.Explain(request, r.Request.Reason)
		}
	}
	return []string{
		protocol.FieldName(r.Run.Phase), r.Run.Name, fmt.Sprint(r.Run.Sync), fmt.Sprint(r.Run.Attempt),
		string(r.State), exit, started, lasted, request, cmp.Or(r.Message, terminal.Blank),
	}
}
