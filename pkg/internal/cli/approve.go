package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ApproveOptions configures the approval of a hook, a prune or a deletion.
type ApproveOptions struct {
	DecisionOptions
	// DryRun only prints what would be approved.
	DryRun bool
}

// Approve waits until the current sync, or the deletion of the Release, asks for an approval. It prints what is to be approved,
// and then approves exactly that: a hook of the type Approval, the deletion of objects, or not waiting for dependent Releases.
func (c *Client) Approve(ctx context.Context, name string, options ApproveOptions) error {
	initial, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	if !isInProgress(initial) && timeline.ApprovalHint(initial) == "" {
		return fmt.Errorf("there is nothing to approve: release/%s has no sync or deletion in progress", name)
	}
	if err := checkRenderRef(initial, options.RenderRef); err != nil {
		return err
	}
	release, printedWait := initial, false
	err = c.waitForRelease(ctx, initial, options.Timeout, func(latest *core.Release) waitState {
		release = latest
		state := checkApproval(initial, latest, options.Hook)
		if state.waitingFor != "" && !printedWait {
			printedWait = true
			fmt.Fprintf(c.ErrOut, "Waiting for %s\n", state.waitingFor)
		}
		return state
	})
	if err != nil {
		return c.acceptExpectedDeletion(initial, err)
	}
	objects := Unapproved(release)
	switch {
	case options.Hook != HookFilter{} || len(protocol.OpenApprovals(release)) > 0:
		return c.approveHook(ctx, release, options)
	case len(objects)+len(UnapprovedDependents(release)) > 0:
		return c.approveObjects(ctx, release, objects, options.DryRun)
	case needsApprovalWithoutList(release):
		return fmt.Errorf("cannot list the objects, because convoy-controller-manager is older than this plugin; "+
			"to approve the deletion of all objects without seeing them, run: kubectl annotate release %s -n %s --overwrite %s=%s",
			name, c.Namespace, core.AnnotationDeletionApproved, time.Now().UTC().Format(time.RFC3339))
	default:
		c.printLine("release/%s: %s needs no further approval", name, approvalSubject(release))
		return nil
	}
}

func (c *Client) approveObjects(ctx context.Context, release *core.Release, objects []core.ObjectDeletion, dryRun bool) error {
	for _, object := range objects {
		c.printLine("%s will be deleted", deletion.RefOf(object))
	}
	dependents := UnapprovedDependents(release)
	for _, dependent := range dependents {
		c.printLine("Release %s/%s depends on this Release, and cannot sync without it", dependent.Namespace, dependent.Name)
	}
	list := ptr.Deref(release.Status.AwaitingApproval, core.ObjectDeletions{})
	if unlisted := int(list.Count) - len(list.Objects); unlisted > 0 {
		c.warn("the list is too long to include %s; after you approve the listed objects, run this command again", text.Count(unlisted, "more object"))
	}
	if dryRun {
		c.printLine("release/%s: %s is not approved (dry run)", release.Name, approvalSubject(release))
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, release.UID, core.AnnotationApprovedObjects, deletion.ApprovalOf(release).With(objects, dependents...))
	if _, err := c.releases().Patch(ctx, release.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return err
	}
	c.printLine("release/%s: %s is approved", release.Name, approvalSubject(release))
	return nil
}

// checkApproval ends the wait when there is something to approve, or when it is certain that there will be nothing. initial is the
// Release as it was when the command started.
func checkApproval(initial, release *core.Release, hook HookFilter) waitState {
	// Until the syncer has seen that the Release is being deleted, the list and the conditions still describe the last sync.
	isOutdated := release.DeletionTimestamp != nil && release.Status.Deletion == nil
	switch subject, list := approvalSubject(initial), release.Status.AwaitingApproval; {
	case (release.DeletionTimestamp == nil) != (initial.DeletionTimestamp == nil) ||
		release.DeletionTimestamp == nil && protocol.CurrentSync(release).Number != protocol.CurrentSync(initial).Number:
		return failed("%s was superseded by %s; to review its objects, run: %s",
			subject, approvalSubject(release), protocol.Command(release, "approve")+" --dry-run")
	case isOutdated:
		return waitingFor("%s to list its objects", subject)
	case len(openApprovals(release, hook)) > 0:
		return waitState{}
	case mayAskForApproval(release, hook) && stallMessage(release) == "" && len(Unapproved(release))+len(UnapprovedDependents(release)) == 0:
		return waitingFor("the %s to ask for a decision", hook)
	case hook != HookFilter{} || len(Unapproved(release))+len(UnapprovedDependents(release)) > 0 || needsApprovalWithoutList(release):
		return waitState{}
	case list != nil && int(list.Count) > len(list.Objects):
		return waitingFor("the next objects of %s to be listed", subject)
	case list != nil || isPastApproval(release):
		return waitState{}
	case stallMessage(release) != "" && !stallIsAboutNextSync(release):
		return failed("%s has not started, because the Release is Stalled: %s", subject, stallMessage(release))
	default:
		return waitingFor("%s to list its objects", subject)
	}
}

// mayAskForApproval reports whether a matching hook of the type Approval has not started yet in the current sync or deletion.
func mayAskForApproval(release *core.Release, filter HookFilter) bool {
	phase, isPast := core.PhasePreSync, protocol.Reached(release, core.StageApply)
	if deletion := release.Status.Deletion; deletion != nil {
		phase, isPast = core.PhasePreDelete, deletion.Stage != "" && deletion.Stage != core.DeletionPreDelete
	}
	return !isPast && slices.ContainsFunc(protocol.SpecsOf(release, phase), func(spec core.LifecycleHookSpec) bool {
		hook := core.HookReference{Phase: phase, Name: spec.Name}
		run, hasRun := protocol.FindRun(release, hook)
		return spec.Type == core.HookApproval && filter.matches(hook) && (!hasRun || run.RetryRequested())
	})
}

// UnapprovedDependents returns the listed dependent Releases that no approval covers yet.
func UnapprovedDependents(release *core.Release) []core.Dependent {
	approval := deletion.ApprovalOf(release)
	return slices.DeleteFunc(slices.Clone(release.Status.Dependents), func(dependent core.Dependent) bool { return approval.Covers(dependent.UID) })
}

func isInProgress(release *core.Release) bool {
	return release.DeletionTimestamp != nil || release.Status.LastAttempted != nil && !protocol.Reached(release, core.StageDone)
}

func isPastApproval(release *core.Release) bool {
	if release.DeletionTimestamp != nil {
		return release.Status.Deletion != nil && release.Status.Deletion.Stage != ""
	}
	return protocol.Reached(release, core.StagePostSync)
}

// needsApprovalWithoutList reports whether the Release waits for approval but its status does not list the objects. This happens
// with an older version of the controller manager.
func needsApprovalWithoutList(release *core.Release) bool {
	// The conditions can still describe a hook that was decided a moment ago.
	hasApprovalHook := slices.ContainsFunc(protocol.CurrentRuns(release), protocol.Run.IsApproval) || len(release.Status.RetiredRuns) > 0 && protocol.HasGates(release)
	return release.Status.AwaitingApproval == nil && timeline.ApprovalHint(release) != "" && !hasApprovalHook
}

// Unapproved returns the listed objects that no approval covers yet.
func Unapproved(release *core.Release) []core.ObjectDeletion {
	list := release.Status.AwaitingApproval
	if list == nil {
		return nil
	}
	approval := deletion.ApprovalOf(release)
	return slices.DeleteFunc(slices.Clone(list.Objects), func(object core.ObjectDeletion) bool { return approval.Covers(object.UID) })
}

func approvalSubject(release *core.Release) string {
	if release.DeletionTimestamp != nil {
		return "the deletion"
	}
	if protocol.HasGates(release) {
		return fmt.Sprint("sync ", protocol.CurrentSync(release).Number)
	}
	return fmt.Sprintf("the prune of sync %d", protocol.CurrentSync(release).Number)
}
