package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Approve confirms the prune of the sync in progress, or the Release's deletion.
func (c *Client) Approve(ctx context.Context, name string) error {
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	what, at, err := approval(release, time.Now())
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, release.UID, core.AnnotationDeletionApproved, at.UTC().Format(time.RFC3339))
	if _, err := c.releases().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return err
	}
	c.say("release/%s: %s is approved", name, what)
	return nil
}

// approval returns what there is to approve, and a time that is not before its start, even if this machine's clock is slow.
func approval(release *core.Release, now time.Time) (what string, at time.Time, err error) {
	switch sync := release.Status.LastAttempted; {
	case release.DeletionTimestamp != nil:
		what, at = "the deletion", release.DeletionTimestamp.Time
	case sync != nil && sync.Stage != core.StageDone:
		what, at = fmt.Sprintf("the prune of sync %d", sync.Number), timeOf(sync.StartedAt)
	default:
		return "", at, errors.New("there is nothing to approve: no sync or deletion is in progress")
	}
	if now.After(at) {
		at = now
	}
	return what, at, nil
}
