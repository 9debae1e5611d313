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
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// runInfo combines what the HookRun and the entry in the Release's status say about one run. Either of the two can be missing.
type runInfo struct {
	core.HookRunSpec
	hasHookRun bool
	entry      *core.LifecycleHookStatus
}

// runHistory contains everything that the user can read about the hook runs of the Releases that have had a given name.
type runHistory struct {
	// release is nil if the Release has been deleted, or if the user does not have permission to read it.
	release  *core.Release
	hookRuns []core.HookRun
}

// readRunHistory reads the Release and its HookRuns. If only one of the two is available, it prints a warning and returns what it
// could read.
func (c *Client) readRunHistory(ctx context.Context, name string) (runHistory, error) {
	var found runHistory
	release, releaseErr := c.getRelease(ctx, name)
	if releaseErr == nil {
		found.release = release
	} else if !isObjectNotFound(releaseErr) && !apierrors.IsForbidden(releaseErr) {
		return runHistory{}, releaseErr
	}

	var err error
	switch found.hookRuns, err = c.listHookRuns(ctx, c.Namespace, name); {
	case err == nil:
	case releaseErr == nil && apierrors.IsForbidden(err):
		c.warn("you do not have permission to list HookRuns, so earlier runs, exit codes and stored logs are not shown")
	default:
		return runHistory{}, errors.Join(releaseErr, err)
	}

	switch {
	case releaseErr == nil:
		found.hookRuns = append(found.hookRuns, c.listPolicyHookRuns(ctx, release)...)
	case len(found.hookRuns) == 0:
		return runHistory{}, releaseErr
	case isObjectNotFound(releaseErr):
		c.warn("release/%s has been deleted; showing the runs that are recorded in its HookRuns", name)
	default:
		c.warn("you do not have permission to get release/%s, so running hooks are not shown", name)
	}
	return found, nil
}

// Runs returns the runs of a Release's hooks, oldest first. If the HookRuns cannot be listed, it returns the error together with
// the runs that are in the Release's status.
func (c *Client) Runs(ctx context.Context, release *core.Release) ([]core.HookRunSpec, error) {
	hookRuns, err := c.listHookRuns(ctx, c.Namespace, release.Name)
	var runs []core.HookRunSpec
	for _, run := range (runHistory{release, append(hookRuns, c.listPolicyHookRuns(ctx, release)...)}).runs("") {
		if run.entry != nil {
			run.Source, run.Decisions = run.entry.Source, run.entry.Decisions
		}
		runs = append(runs, run.HookRunSpec)
	}
	return runs, err
}

// listHookRuns returns the HookRuns in a namespace that belong to a Release of the Client's namespace.
func (c *Client) listHookRuns(ctx context.Context, namespace, name string) ([]core.HookRun, error) {
	selector := labels.Set{core.LabelReleaseName: naming.LabelValue(name)}.String()
	list, err := c.Convoy.HookRuns(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(hookRun core.HookRun) bool {
		return hookRun.Spec.ReleaseName != name || cmp.Or(hookRun.Labels[core.LabelReleaseNamespace], namespace) != c.Namespace
	}), nil
}

// listPolicyHookRuns returns the HookRuns that policies with runAs keep in their own namespaces, as far as the user may read them.
func (c *Client) listPolicyHookRuns(ctx context.Context, release *core.Release) (found []core.HookRun) {
	namespaces := sets.New[string]()
	for account := range protocol.Accounts(release) {
		namespaces.Insert(account.Namespace)
	}
	for _, namespace := range sets.List(namespaces.Delete(c.Namespace)) {
		hookRuns, err := c.listHookRuns(ctx, namespace, release.Name)
		if found = append(found, hookRuns...); err != nil && !apierrors.IsForbidden(err) {
			c.warn("cannot list the HookRuns of the policies in namespace %q: %v", namespace, err)
		}
	}
	return found
}

// releaseUIDs returns the UIDs of the Releases that have had the name, latest first.
func (h runHistory) releaseUIDs() []string {
	var uids []string
	if h.release != nil {
		uids = append(uids, string(h.release.UID))
	}
	newestFirst := func(a, b core.HookRun) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) }
	for _, hookRun := range slices.SortedStableFunc(slices.Values(h.hookRuns), newestFirst) {
		if uid := hookRun.Labels[core.LabelReleaseUID]; !slices.Contains(uids, uid) {
			uids = append(uids, uid)
		}
	}
	return uids
}

// runs returns the runs of the Release with the given UID, oldest first. If uid is empty, it uses the latest Release.
func (h runHistory) runs(uid string) []runInfo {
	uid = cmp.Or(uid, h.releaseUIDs()[0])
	runs := map[core.RunReference]runInfo{}
	for _, hookRun := range h.hookRuns {
		if hookRun.Labels[core.LabelReleaseUID] == uid {
			runs[hookRun.Spec.Run] = runInfo{HookRunSpec: hookRun.Spec, hasHookRun: true}
		}
	}
	if h.release != nil && string(h.release.UID) == uid {
		for entry := range protocol.Runs(h.release) {
			// The status entry takes precedence, because the executor can write a HookRun early, while the run is still being
			// stopped.
			run := runs[entry.Reference()]
			run.entry, run.Run, run.State, run.Message = entry.LifecycleHookStatus, entry.Reference(), entry.State, entry.Message
			run.StartedAt, run.CompletedAt = entry.StartedAt, entry.CompletedAt
			// A retry request is stored in the entry of the previous run until the new run starts. Do not show the request for
			// the previous run.
			if request := entry.Request; request != nil && (request.Action == core.ActionSkip || request.Run.Attempt < entry.Attempt) {
				run.Request = request
			}
			runs[run.Run] = run
		}
	}
	return slices.SortedFunc(maps.Values(runs), func(a, b runInfo) int {
		return cmp.Or(cmp.Compare(a.Run.Sync, b.Run.Sync), timeline.TimeOf(a.StartedAt).Compare(timeline.TimeOf(b.StartedAt)),
			timeline.ComparePhases(a.Run.Phase, b.Run.Phase), cmp.Compare(a.Run.Name, b.Run.Name), cmp.Compare(a.Run.Attempt, b.Run.Attempt))
	})
}

// ListRuns prints the runs of a Release's hooks, oldest first.
func (c *Client) ListRuns(ctx context.Context, name string, filter RunFilter) error {
	history, err := c.readRunHistory(ctx, name)
	if err != nil {
		return err
	}
	if filter.ReleaseUID == "" {
		for _, uid := range history.releaseUIDs()[1:] {
			c.warn("an earlier Release with the same name also has hook runs; to list them, add --release-uid=%s", uid)
		}
	}
	rows := [][]string{{"PHASE", "HOOK", "SYNC", "ATTEMPT", "STATE", "EXIT", "STARTED", "DURATION", "REQUEST", "MESSAGE"}}
	for _, run := range history.runs(filter.ReleaseUID) {
		if filter.matches(run.Run) {
			rows = append(rows, run.row(time.Now()))
		}
	}
	if len(rows) == 1 {
		fmt.Fprintln(c.ErrOut, "No hook runs found.")
		return nil
	}
	return terminal.WriteTable(c.Out, rows)
}

func (r runInfo) row(now time.Time) []string {
	exit, started, elapsed, request := terminal.EmptyCell, terminal.EmptyCell, terminal.EmptyCell, terminal.EmptyCell
	if r.ExitCode != nil {
		exit = fmt.Sprint(*r.ExitCode)
	}
	if r.StartedAt != nil {
		started = duration.HumanDuration(now.Sub(r.StartedAt.Time)) + " ago"
		elapsed = duration.HumanDuration(cmp.Or(timeline.TimeOf(r.CompletedAt), now).Sub(r.StartedAt.Time))
	}
	if r.Request != nil {
		request = fmt.Sprintf("%s by %s", r.Request.Action, r.Request.User)
		// The message of a skipped run already contains the reason for the skip.
		if r.Request.Action == core.ActionRetry {
			request = text.WithDetail(request, r.Request.Reason)
		}
	}
	return []string{
		protocol.FieldName(r.Run.Phase), r.Run.Name, fmt.Sprint(r.Run.Sync), fmt.Sprint(r.Run.Attempt),
		string(r.State), exit, started, elapsed, request, cmp.Or(r.Message, terminal.EmptyCell),
	}
}
