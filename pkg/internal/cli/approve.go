package cli

import (
	"context"
	"errors"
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

// ApproveOptions say how to approve a prune or a deletion.
type ApproveOptions struct {
	// DryRun lists the objects, and approves nothing.
	DryRun bool
	// Timeout bounds the wait for the list of objects. 0 means no limit.
	Timeout time.Duration
}

// Approve lists the objects that the current sync's prune, or the Release's deletion, will delete, and approves exactly those.
func (c *Client) Approve(ctx context.Context, name string, options ApproveOptions) error {
	began, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	if !isInProgress(began) && timeline.ApprovalAwaited(began) == "" {
		return errors.New("there is nothing to approve: no sync or deletion is in progress")
	}
	release, announced := began, false
	err = c.follow(ctx, began, options.Timeout, func(latest *core.Release) standing {
		release = latest
		now := judgeApproval(began, latest)
		if now.waitingFor != "" && !announced {
			announced = true
			fmt.Fprintf(c.ErrOut, "Waiting for %s\n", now.waitingFor)
		}
		return now
	})
	if err != nil {
		return c.settleDeletion(began, err)
	}
	objects := unapproved(release)
	switch {
	case len(objects) > 0:
		return c.approveObjects(ctx, release, objects, options.DryRun)
	case isAwaitedWithoutList(release):
		return fmt.Errorf("the controller manager is older than this plugin, and does not list the objects; "+
			"to approve all of them, set the Release's annotation %s to the current time", core.AnnotationDeletionApproved)
	default:
		c.say("release/%s: %s needs no further approval", name, approvalSubject(release))
		return nil
	}
}

func (c *Client) approveObjects(ctx context.Context, release *core.Release, objects []core.ObjectDeletion, dryRun bool) error {
	for _, object := range objects {
		c.say("%s will be deleted", deletion.RefOf(object))
	}
	list := release.Status.AwaitingApproval
	if unlisted := int(list.Count) - len(list.Objects); unlisted > 0 {
		c.warn("the list leaves out %s; run this command again once the listed ones are approved", terminal.Count(unlisted, "more object"))
	}
	if dryRun {
		c.say("release/%s: %s is not approved (dry run)", release.Name, approvalSubject(release))
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, release.UID, core.AnnotationApprovedObjects, deletion.ApprovalOf(release).With(objects))
	if _, err := c.releases().Patch(ctx, release.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return err
	}
	c.say("release/%s: %s is approved", release.Name, approvalSubject(release))
	return nil
}

// judgeApproval ends the wait once there are objects to approve, or once it is certain that there will be none.
func judgeApproval(began, release *core.Release) standing {
	// Until the syncer has seen a deletion, the list and the conditions are still those of the last sync.
	isOutdated := release.DeletionTimestamp != nil && release.Status.Deletion == nil
	switch subject, list := approvalSubject(began), release.Status.AwaitingApproval; {
	case approvalSubject(release) != subject:
		return failed("%s has been overtaken by %s; run this command again to approve that", subject, approvalSubject(release))
	case isOutdated:
		return waitingFor("%s to list its objects", subject)
	case len(unapproved(release)) > 0 || isAwaitedWithoutList(release):
		return standing{}
	case list != nil && int(list.Count) > len(list.Objects):
		return waitingFor("the next objects of %s to be listed", subject)
	case list != nil || isPastApproval(release):
		return standing{}
	case stallOf(release) != "" && !stallIsAboutNextSync(release):
		return failed("%s has not begun: %s", subject, stallOf(release))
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

func isAwaitedWithoutList(release *core.Release) bool {
	return release.Status.AwaitingApproval == nil && timeline.ApprovalAwaited(release) != ""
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
