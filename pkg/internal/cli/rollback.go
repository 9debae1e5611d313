package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// RollbackOptions says which sync to return to. If To is 0, it is the last good one before the current.
type RollbackOptions struct {
	To     int64
	Reason string
	Wait   Wait
}

// Rollback pins a Release to the render of an earlier sync, and asks for a sync if none would begin by itself.
func (c *Client) Rollback(ctx context.Context, name string, options RollbackOptions) error {
	c.through = "pin"
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	if err := protocol.CheckSyncRequest(release); err != nil {
		return err
	}
	history, err := c.releases().GetHistory(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	target, err := rollbackTarget(history.Syncs, options.To)
	if err != nil {
		return err
	}
	if target.Stage != "" && target.Stage != core.StageDone {
		c.warn("sync %d did not succeed", target.Number)
	}
	current := protocol.CurrentSync(release)
	mustAsk := !release.Spec.SyncPolicy.Automatic && target.RenderRef != current.RenderRef
	if mustAsk {
		// A caller who may not ask for the sync learns so before having pinned the Release.
		if _, err := c.requestSync(ctx, name, release.UID, core.SyncRequestSpec{}, metav1.DryRunAll); err != nil {
			return err
		}
	}

	pin := &core.Pin{RenderRef: target.RenderRef, Reason: cmp.Or(options.Reason, fmt.Sprintf("rollback to sync %d", target.Number))}
	if release, err = c.writePin(ctx, release, pin); err != nil {
		return err
	}
	c.say("release/%s pinned to the render of sync %d (%s)", name, target.Number, text.DescribeRevision(target.Revision))
	c.say("It stays there, whatever its source says, until: %s", timeline.Command("unpin", release))
	asked := &requestedSync{after: current.Number, generation: release.Generation, renderRef: target.RenderRef}
	if mustAsk {
		if asked.request, err = c.requestSync(ctx, name, release.UID, core.SyncRequestSpec{}); err != nil {
			return err
		}
		c.say("release/%s sync requested", name)
	}
	if !options.Wait.Enabled {
		return nil
	}
	return c.awaitSync(ctx, release, asked, options.Wait.Timeout)
}

// rollbackTarget picks from a history, whose last sync is the current one.
func rollbackTarget(syncs []core.SyncStatus, number int64) (core.SyncStatus, error) {
	for i, sync := range slices.Backward(syncs) {
		isGood := sync.Stage == core.StageDone && !view.WasRolledBack(syncs, i) && !protocol.IsPartial(sync.Overrides) &&
			sync.RenderRef != syncs[len(syncs)-1].RenderRef
		if sync.Number == number || number == 0 && isGood {
			return sync, nil
		}
	}
	if number != 0 {
		return core.SyncStatus{}, fmt.Errorf("sync %d is not in the Release's history", number)
	}
	return core.SyncStatus{}, errors.New("the history has no earlier sync that succeeded with another render; --to picks any sync")
}
