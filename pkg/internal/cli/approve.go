package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ApproveOptions configures the approval of a prune or a deletion.
type ApproveOptions struct {
	// DryRun lists the objects without approving their deletion.
	DryRun bool
	// Timeout limits the wait for the list of objects. Zero means no limit.
	Timeout time.Duration
}

// Approve lists the objects that the prune of the current sync, or the deletion of the Release, will delete. It then approves the
// deletion of exactly those objects.
func (c *Client) Approve(ctx context.Context, name string, options ApproveOptions) error {
	initial, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	if !isInProgress(initial) && timeline.ApprovalHint(initial) == "" {
		return fmt.Errorf("there is nothing to approve: release/%s has no sync or deletion in progress", name)
	}
	release, printedWait := initial, false
	err = c.waitForRelease(ctx, initial, options.Timeout, func(latest *core.Release) waitState {
		release = latest
		state := checkApproval(initial, latest)
		if state.waitingFor != "" && !printedWait {
			printedWait = true
			fmt.Fprintf(c.ErrOut, "Waiting for %s\n", state.waitingFor)
		}
		return state
	})
	if err != nil {
		return c.acceptExpectedDeletion(initial, err)
	}
	objects := unapproved(release)
	switch {
	case len(objects) > 0:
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
	list := release.Status.AwaitingApproval
	if unlisted := int(list.Count) - len(list.Objects); unlisted > 0 {
		c.warn("the list is too long to include %s; after you approve the listed objects, run this command again", terminal.Count(unlisted, "more object"))
	}
	if dryRun {
		c.printLine("release/%s: %s is not approved (dry run)", release.Name, approvalSubject(release))
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, release.UID, core.AnnotationApprovedObjects, deletion.ApprovalOf(release).With(objects))
	if _, err := c.releases().Patch(ctx, release.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return err
	}
	c.printLine("release/%s: %s is approved", release.Name, approvalSubject(release))
	return nil
}

// checkApproval ends the wait when there are objects to approve, or when it is certain that there will be none. initial is the
// Release as it was when the command started.
func checkApproval(initial, release *core.Release) waitState {
	// Until the syncer has seen that the Release is being deleted, the list and the conditions still describe the last sync.
	isOutdated := release.DeletionTimestamp != nil && release.Status.Deletion == nil
	switch subject, list := approvalSubject(initial), release.Status.AwaitingApproval; {
	case approvalSubject(release) != subject:
		return failed("%s was superseded by %s; to review its objects, run: %s",
			subject, approvalSubject(release), protocol.Command(release, "approve")+" --dry-run")
	case isOutdated:
		return waitingFor("%s to list its objects", subject)
	case len(unapproved(release)) > 0 || needsApprovalWithoutList(release):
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
	return release.Status.AwaitingApproval == nil && timeline.ApprovalHint(release) != ""
}

// unapproved returns the listed objects that no approval covers yet.
func unapproved(release *core.Release) []core.ObjectDeletion {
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
	return fmt.Sprintf("the prune of sync %d", protocol.CurrentSync(release).Number)
}
