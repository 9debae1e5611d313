package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Status prints a Release's hooks and waves on one timeline, and what it is waiting for.
// If it is to wait, it goes on until the Release is ready, stalled or gone.
func (c *Client) Status(ctx context.Context, name string, wait Wait) error {
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	progress := timeline.NewProgress(c.Out)
	if !wait.Enabled {
		progress.Show(slices.Concat(timeline.History(release), timeline.Notes(release), timeline.Outlook(release)))
		c.say("release/%s %s", name, summary(release))
		return nil
	}
	progress.Show(slices.Concat(timeline.History(release), timeline.Notes(release)))
	err = c.follow(ctx, release, wait.Timeout, func(release *core.Release) standing {
		progress.Track(release)
		return judgeReadiness(release)
	})
	if err != nil {
		return c.settleDeletion(release, err)
	}
	c.say("release/%s is Ready", name)
	return nil
}

// summary says in a few words where a Release stands.
func summary(release *core.Release) string {
	state := "is not Ready"
	switch readiness := judgeReadiness(release); {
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
		return state + ": no sync has begun"
	case sync.Stage == core.StageDone:
		return fmt.Sprintf("%s, although sync %d is done", state, sync.Number)
	default:
		return fmt.Sprintf("%s: sync %d is at stage %s", state, sync.Number, sync.Stage)
	}
}

// judgeReadiness does not take the conditions at their word. Hooks and requests leave the generation alone,
// so for a moment after one the conditions look current and are not.
func judgeReadiness(release *core.Release) standing {
	switch {
	case release.Status.ObservedGeneration != release.Generation:
		return waitingFor("convoy to look at generation %d", release.Generation)
	case protocol.PendingSyncRequest(release) != nil && protocol.CheckSyncRequest(release) == nil:
		return waitingFor("convoy to take up the request for a sync")
	case !timeline.ExecutorIsCurrent(release):
		return waitingFor("convoy-hook-executor to see the latest change")
	}
	if cause := stallOf(release); cause != "" {
		return failed("the Release is Stalled: %s", cause)
	}
	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	switch {
	case ready == nil:
		return waitingFor("the Release to be Ready")
	case ready.Status != metav1.ConditionTrue:
		return waitingFor("%s", text.Explain("the Release to be Ready", ready.Message))
	case release.DeletionTimestamp != nil:
		return waitingFor("the Release to be deleted")
	case len(protocol.Unfinished(release))+len(blockers(release))+len(timeline.PendingHooks(release)) > 0:
		return waitingFor("the Release's hooks")
	}
	return standing{}
}

// stallOf returns why only a person can help the Release, or is empty.
func stallOf(release *core.Release) string {
	stalled := meta.FindStatusCondition(release.Status.Conditions, core.ConditionStalled)
	if stalled == nil || stalled.Status != metav1.ConditionTrue {
		return ""
	}
	if stalled.Reason == core.ReasonHookFailed && len(blockers(release)) == 0 {
		// The hook has just been retried, skipped or mended.
		return ""
	}
	return cmp.Or(stalled.Message, stalled.Reason)
}

// blockers leaves out syncFailed hooks, which hold back only each other.
func blockers(release *core.Release) []protocol.Run {
	return slices.DeleteFunc(protocol.Summarize(release).Blocking, func(run protocol.Run) bool {
		return run.Phase == core.PhaseSyncFailed || !stillBlocks(release, run)
	})
}
