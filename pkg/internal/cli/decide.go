package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// DecisionOptions describes a decision on a hook of the type Approval.
type DecisionOptions struct {
	Hook   HookFilter
	Reason string
	// RenderRef, if set, is the render that the user means to decide on.
	RenderRef string
	// Timeout limits each wait of the command. Zero means no limit.
	Timeout time.Duration
}

// maxListedChanges limits the objects in the summary of a diff.
const maxListedChanges = 30

// Reject rejects the approval that a Release is waiting for.
func (c *Client) Reject(ctx context.Context, name string, options DecisionOptions) error {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	run, err := chooseApproval(release, options)
	if err != nil {
		return err
	}
	return c.decide(ctx, release, run, core.ActionReject, options)
}

// approveHook shows what an approval would deliver, and then approves exactly that.
func (c *Client) approveHook(ctx context.Context, release *core.Release, options ApproveOptions) error {
	run, err := chooseApproval(release, options.DecisionOptions)
	if err != nil {
		return err
	}
	if protocol.IsDeletionPhase(run.Phase) {
		c.printLine("release/%s is being deleted", release.Name)
	} else {
		c.printLine("sync %d delivers %s (render %s)", run.Sync, text.DescribeRevision(protocol.CurrentSync(release).Revision), run.RenderRef)
		if request := DescribeRequest(protocol.CurrentSync(release)); request != "" {
			c.printLine("  %s", request)
		}
		c.printDiffSummary(ctx, release, run.RenderRef)
	}
	if options.DryRun {
		c.printLine("release/%s %s is not approved (dry run)", release.Name, protocol.Describe(run.Hook()))
		return nil
	}
	return c.decide(ctx, release, run, core.ActionApprove, options.DecisionOptions)
}

func (c *Client) printDiffSummary(ctx context.Context, release *core.Release, renderRef string) {
	diff, err := c.releases().GetDiff(ctx, release.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		c.warn("cannot show what the sync changes: %v", err)
	case diff.RenderRef != renderRef:
		c.warn("cannot show what the sync changes, because the Release has a newer render")
	case len(diff.Objects)+len(diff.Hooks) == 0:
		c.printLine("  no changes to the objects or the hooks of the render")
	default:
		var changes []string
		// The hooks come first, so that a long list of objects cannot hide a migration.
		for _, hook := range diff.Hooks {
			changes = append(changes, fmt.Sprintf("%s hook %s", strings.ToLower(string(hook.Change)), manifest.Ref(hook.ObjectReference)))
		}
		for _, object := range diff.Objects {
			changes = append(changes, fmt.Sprintf("%s %s", strings.ToLower(string(object.Change)), manifest.Ref(object.ObjectReference)))
		}
		for _, change := range changes[:min(len(changes), maxListedChanges)] {
			c.printLine("  %s", change)
		}
		if unlisted := len(changes) - maxListedChanges; unlisted > 0 {
			c.printLine("  and %s; to see all changes, run: %s", text.Count(unlisted, "more object"), protocol.Command(release, "diff"))
		}
	}
}

// DescribeRequest says who has requested a sync, and with which options. The options change what the sync does, but not its renderRef.
func DescribeRequest(sync core.SyncSummary) string {
	if sync.RequestedBy == "" {
		return ""
	}
	parts := append([]string{"requested by " + sync.RequestedBy}, view.SyncNotes(sync)...)
	overrides := ptr.Deref(sync.Overrides, core.SyncOverrides{})
	if overrides.Prune != nil {
		parts = append(parts, fmt.Sprint("prune=", *overrides.Prune))
	}
	if overrides.SyncOptions != nil || overrides.CreateNamespace != nil {
		parts = append(parts, "other options than in the spec (see status.lastAttempted.overrides)")
	}
	return strings.Join(parts, "; ")
}

// decide sends a decision, and waits until the executor has handled it.
func (c *Client) decide(ctx context.Context, release *core.Release, run protocol.Run, action core.Action, options DecisionOptions) error {
	stored, err := c.releases().RequestApproval(ctx, release.Name, &core.ApprovalRequest{
		ObjectMeta: metav1.ObjectMeta{UID: release.UID},
		Spec:       core.ApprovalRequestSpec{Action: action, Run: run.Reference(), RenderRef: run.RenderRef, Reason: options.Reason},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}
	err = c.waitForRelease(ctx, release, options.Timeout, func(latest *core.Release) (state waitState) {
		run, state = checkDecisionHandled(latest, stored.Status)
		return state
	})
	if err == nil {
		c.printLine("release/%s %s", release.Name, protocol.DescribeRuns(run))
	}
	return c.acceptExpectedDeletion(release, err)
}

// checkDecisionHandled waits until the executor has handled a decision, and returns the run if the decision has counted.
func checkDecisionHandled(release *core.Release, decision core.Request) (protocol.Run, waitState) {
	if !protocol.Handled(release, decision) {
		return protocol.Run{}, waitingFor("convoy-hook-executor to handle the decision (the decision is stored, so you do not need to repeat it)")
	}
	for run := range protocol.Runs(release) {
		if slices.ContainsFunc(run.Decisions, func(other core.Request) bool { return other.ID == decision.ID }) {
			return run, waitState{}
		}
	}
	return protocol.Run{}, failed("the decision may have come too late, because the hook has ended or a newer render has arrived; to check, run: %s",
		protocol.Command(release, "hook list"))
}

// openApprovals returns the runs that accept a decision and match the filter.
func openApprovals(release *core.Release, filter HookFilter) []protocol.Run {
	return slices.DeleteFunc(protocol.OpenApprovals(release), func(run protocol.Run) bool { return !filter.matches(run.Hook()) })
}

// chooseApproval returns the run that a decision is about.
func chooseApproval(release *core.Release, options DecisionOptions) (protocol.Run, error) {
	hooks := func(runs []protocol.Run) (refs []core.HookReference) {
		for _, run := range runs {
			refs = append(refs, run.Hook())
		}
		return refs
	}
	switch matching, all := openApprovals(release, options.Hook), protocol.OpenApprovals(release); {
	case len(all) == 0:
		return protocol.Run{}, fmt.Errorf("no hook of release/%s is waiting for a decision", release.Name)
	case len(matching) == 0:
		return protocol.Run{}, fmt.Errorf("the %s is not waiting for a decision; these hooks are:%s", options.Hook, listHooks(hooks(all)))
	case len(matching) > 1:
		return protocol.Run{}, ambiguousHookError(hooks(matching))
	default:
		return matching[0], checkRenderRef(release, options.RenderRef)
	}
}

// checkRenderRef returns an error if the user has named a render, and the current sync has another.
func checkRenderRef(release *core.Release, renderRef string) error {
	if sync := protocol.CurrentSync(release); renderRef != "" && renderRef != sync.RenderRef {
		return fmt.Errorf("sync %d has the render %s, and not %s; to review it, run: %s", sync.Number, sync.RenderRef, renderRef, protocol.Command(release, "diff"))
	}
	return nil
}
