package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// RollbackOptions configures Rollback. To is the number of the sync to roll back to. If To is zero, Rollback uses the latest
// healthy sync whose render differs from the current render.
type RollbackOptions struct {
	To     int64
	Reason string
	Wait   Wait
}

// Rollback pins a Release to the render of an earlier sync. If the Release does not sync automatically, Rollback also requests a
// sync.
func (c *Client) Rollback(ctx context.Context, name string, options RollbackOptions) error {
	c.subresource = "pin"
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	if err := protocol.CheckSyncRequest(release); err != nil {
		return fmt.Errorf("cannot roll back release/%s: %w", name, err)
	}
	history, err := c.releases().GetHistory(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	target, err := RollbackTarget(history.Syncs, options.To)
	if err != nil {
		return fmt.Errorf("%w; to list the syncs that --to accepts, run: %s", err, protocol.Command(release, "history"))
	}
	switch {
	case target.Stage != "" && target.Stage != core.StageDone:
		c.warn("rolling back to sync %d, which did not succeed", target.Number)
	case !mayHaveBeenHealthy(target) && !protocol.IsPartial(target.Overrides):
		c.warn("rolling back to sync %d, which never became healthy", target.Number)
	}
	current := protocol.CurrentSync(release)
	needsRequest := !release.Spec.SyncPolicy.Automatic && target.RenderRef != current.RenderRef
	if needsRequest {
		// Send the sync request as a dry run first. If the user does not have permission to request a sync, the command then
		// fails before it pins the Release.
		if _, err := c.requestSync(ctx, name, release.UID, core.SyncRequestSpec{}, metav1.DryRunAll); err != nil {
			return err
		}
	}

	pin := &core.Pin{RenderRef: target.RenderRef, Reason: cmp.Or(options.Reason, fmt.Sprintf("rollback to sync %d", target.Number))}
	if release, err = c.writePin(ctx, release, pin); err != nil {
		return err
	}
	c.printLine("release/%s pinned to the render of sync %d (%s)", name, target.Number, text.DescribeRevision(target.Revision))
	c.printLine("The Release ignores changes to its source while it is pinned. To remove the pin, run: %s", protocol.Command(release, "unpin"))
	requested := &requestedSync{previousSync: current.Number, generation: release.Generation, renderRef: target.RenderRef}
	if needsRequest {
		if requested.request, err = c.requestSync(ctx, name, release.UID, core.SyncRequestSpec{}); err != nil {
			return err
		}
		c.printLine("release/%s sync requested", name)
	}
	if !options.Wait.Enabled {
		return nil
	}
	return c.awaitSync(ctx, release, requested, options.Wait)
}

// RollbackTarget returns the sync to roll back to. The last element of syncs is the current sync. If number is zero,
// RollbackTarget returns the latest sync that finished, became healthy, was not rolled back, covered all objects, and has a
// different render than the current sync.
func RollbackTarget(syncs []core.SyncStatus, number int64) (core.SyncStatus, error) {
	for i, sync := range slices.Backward(syncs) {
		isCandidate := sync.Stage == core.StageDone && !view.WasRolledBack(syncs, i) && !protocol.IsPartial(sync.Overrides) &&
			mayHaveBeenHealthy(sync) && sync.RenderRef != syncs[len(syncs)-1].RenderRef
		if sync.Number == number || number == 0 && isCandidate {
			return sync, nil
		}
	}
	if number != 0 {
		return core.SyncStatus{}, fmt.Errorf("sync %d is not in the Release's history", number)
	}
	return core.SyncStatus{}, errors.New("the history has no earlier sync that became healthy with a different render")
}

// mayHaveBeenHealthy also reports true for an old sync whose health was not recorded.
func mayHaveBeenHealthy(sync core.SyncStatus) bool {
	return sync.BecameHealthy == nil || *sync.BecameHealthy
}
