package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Status prints what is wrong with a Release, its hooks and waves on one timeline, and what it is waiting for. If wait is enabled,
// Status keeps printing changes until the Release is Ready, Stalled or deleted, and prints what is wrong at the end.
func (c *Client) Status(ctx context.Context, name string, wait Wait) error {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	progress := timeline.NewProgress(c.Out)
	if !wait.Enabled {
		c.printCause(ctx, release)
		progress.Show(slices.Concat(timeline.History(release), timeline.Sources(release), timeline.Notes(release), timeline.CurrentState(release)))
		c.printLine("release/%s %s", name, summary(release))
		return nil
	}
	progress.Show(slices.Concat(timeline.History(release), timeline.Sources(release), timeline.Notes(release)))
	latest := release
	err = c.waitForRelease(ctx, release, wait.Timeout, func(release *core.Release) waitState {
		latest = release
		progress.Track(release)
		return checkReadiness(release)
	})
	if err != nil {
		if !errors.Is(err, errReleaseDeleted) && ctx.Err() == nil {
			c.printCause(ctx, latest)
		}
		return c.acceptExpectedDeletion(release, err)
	}
	c.printLine("release/%s is Ready", name)
	return nil
}

// summary describes the state of a Release in a few words that follow its name.
func summary(release *core.Release) string {
	state := "is not Ready"
	switch readiness := checkReadiness(release); {
	case readiness.failure != nil:
		state = "is Stalled"
	case readiness.waitingFor == "":
		return "is Ready"
	}
	switch sync, deletion := release.Status.LastAttempted, release.Status.Deletion; {
	case deletion != nil && deletion.Stage != "":
		return fmt.Sprintf("%s: its deletion is at stage %s", state, deletion.Stage)
	case release.DeletionTimestamp != nil:
		return state + ": it is being deleted"
	case sync == nil:
		return state + ": no sync has started"
	case sync.Stage == core.StageDone:
		return fmt.Sprintf("%s, although sync %d is done", state, sync.Number)
	default:
		return fmt.Sprintf("%s: sync %d is at stage %s", state, sync.Number, sync.Stage)
	}
}

// checkReadiness waits until the Release is Ready, and fails if the Release is Stalled. It does not rely on the conditions alone.
// A change to the hooks or a new request does not increase the generation, so for a short time afterwards the conditions look
// current although they are outdated.
func checkReadiness(release *core.Release) waitState {
	switch {
	case release.Status.ObservedGeneration != release.Generation:
		return waitingFor("convoy-controller-manager to observe generation %d", release.Generation)
	case protocol.PendingSyncRequest(release) != nil && protocol.CheckSyncRequest(release) == nil:
		return waitingFor("convoy-controller-manager to handle the sync request")
	case !timeline.ExecutorIsCurrent(release):
		return waitingFor("convoy-hook-executor to see the latest change")
	}
	if cause := stallMessage(release); cause != "" {
		return failed("the Release is Stalled: %s", cause)
	}
	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	switch {
	case ready == nil:
		return waitingFor("the Release to be Ready")
	case ready.Status != metav1.ConditionTrue:
		return waitingFor("%s", text.WithDetail("the Release to be Ready", ready.Message))
	case release.DeletionTimestamp != nil:
		return waitingFor("the Release to be deleted")
	case len(protocol.Unfinished(release))+len(blockingRuns(release))+len(timeline.PendingHooks(release)) > 0:
		return waitingFor("the Release's hooks to finish")
	}
	return waitState{}
}

// stallMessage returns the message of the Stalled condition, which explains why the Release cannot continue without help from a
// user. It returns an empty string if the Release is not stalled.
func stallMessage(release *core.Release) string {
	stalled := meta.FindStatusCondition(release.Status.Conditions, core.ConditionStalled)
	if stalled == nil || stalled.Status != metav1.ConditionTrue {
		return ""
	}
	if stalled.Reason == core.ReasonHookFailed && len(blockingRuns(release)) == 0 {
		// The condition is outdated: the hook has just been retried, skipped or fixed.
		return ""
	}
	return cmp.Or(stalled.Message, stalled.Reason)
}

// blockingRuns returns the failed runs that block the Release. It omits syncFailed hooks, because they block only other
// syncFailed hooks.
func blockingRuns(release *core.Release) []protocol.Run {
	return slices.DeleteFunc(protocol.Summarize(release).Blocking, func(run protocol.Run) bool {
		return run.Phase == core.PhaseSyncFailed || !stillBlocks(release, run)
	})
}
