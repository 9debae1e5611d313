package cli

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	watchtools "k8s.io/client-go/tools/watch"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ActionOptions describes a request to retry or skip a hook.
type ActionOptions struct {
	Action core.Action
	Hook   HookFilter
	Reason string
	// Wait says whether to wait for the result of a retry. Its timeout also limits the wait for the executor to handle the
	// request.
	Wait Wait
}

// RetryOrSkip requests a retry or a skip of a hook, and waits until the executor has handled the request.
func (c *Client) RetryOrSkip(ctx context.Context, name string, options ActionOptions) error {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	target, err := chooseTarget(release, options.Action, options.Hook)
	if err != nil {
		return err
	}
	if options.Wait.ForReady && release.DeletionTimestamp != nil {
		return fmt.Errorf("release/%s is being deleted, and will not become Ready; use --wait instead of --wait-for", name)
	}
	stored, err := c.releases().RequestHookAction(ctx, name, &core.HookAction{
		ObjectMeta: metav1.ObjectMeta{UID: release.UID},
		Spec:       core.HookActionSpec{Action: options.Action, Run: target, Reason: options.Reason},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}

	// The timeout applies to both waits together.
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, options.Wait.Timeout)
	defer cancel()
	progress, handled, latest := timeline.NewProgress(c.Out), false, release
	err = c.waitForRelease(ctx, release, 0, func(release *core.Release) waitState {
		latest = release
		if !handled {
			state := checkActionHandled(release, stored.Status)
			if state.waitingFor != "" || state.failure != nil {
				return state
			}
			handled = true
			c.printLine("release/%s %s %s", name, protocol.Describe(target.HookReference), describeAction(release, stored.Status))
		}
		if !options.Wait.Enabled {
			return waitState{}
		}
		if run, found := attemptAfter(release, target); found {
			progress.Show(timeline.RunEvents([]protocol.Run{run}))
		}
		return checkRetry(release, target)
	})
	if err == nil && options.Wait.ForReady {
		return c.awaitReady(ctx, latest, &requestedSync{number: target.Sync}, progress, 0)
	}
	return c.acceptExpectedDeletion(release, err)
}

// checkActionHandled waits until the executor has handled a retry or skip request, and then checks that the request had an
// effect. The executor also marks a request as handled if the request arrived too late, for example after the hook had succeeded.
func checkActionHandled(release *core.Release, request core.Request) waitState {
	if !protocol.Handled(release, request) {
		return waitingFor("convoy-hook-executor to handle the request (the request is stored, so you do not need to repeat it)")
	}
	run, found := protocol.FindRun(release, request.Run.HookReference)
	switch {
	case !found || run.Sync != request.Run.Sync:
		if request.Action == core.ActionRetry {
			return waitState{failure: missedResultError(release, *request.Run)}
		}
		// The run was withdrawn before the executor saw the request, and the hook waits for its next attempt.
		if hook := request.Run.HookReference; request.Run.Sync == protocol.CurrentSync(release).Number && protocol.IsPending(release, hook) {
			return failed("the request had no effect, and %s; to skip its next attempt, run the command again",
				text.WithDetail(protocol.Describe(hook)+" is still pending", release.Status.HookVerdict.Message))
		}
	case run.Request == nil || run.Request.ID < request.ID, request.Action == core.ActionSkip && run.State == core.HookSucceeded:
		return failed("the request arrived too late and had no effect: %s", protocol.DescribeRuns(run))
	}
	return waitState{}
}

func describeAction(release *core.Release, request core.Request) string {
	if request.Action == core.ActionRetry {
		return fmt.Sprintf("will run again as attempt %d", request.Run.Attempt+1)
	}
	if run, found := protocol.FindRun(release, request.Run.HookReference); found && run.Stopping == core.StopSkip {
		return "is being stopped and will then be skipped"
	}
	return "skipped"
}

// attemptAfter returns a run of the same hook and sync that has a higher attempt number than the retried run.
func attemptAfter(release *core.Release, retried core.RunReference) (protocol.Run, bool) {
	for run := range protocol.Runs(release) {
		if run.Hook() == retried.HookReference && run.Sync == retried.Sync && run.Attempt > retried.Attempt {
			return run, true
		}
	}
	return protocol.Run{}, false
}

// checkRetry waits for the attempt that follows the retried run, and fails unless that attempt succeeds.
func checkRetry(release *core.Release, retried core.RunReference) waitState {
	switch run, found := attemptAfter(release, retried); {
	case found && !run.Finished():
		return waitingFor("%s", timeline.DescribeWait(run))
	case found && run.State == core.HookSucceeded:
		return waitState{}
	case found:
		return waitState{failure: errors.New(protocol.DescribeRuns(run))}
	}
	if run, found := protocol.FindRun(release, retried.HookReference); !found || run.Sync != retried.Sync {
		return waitState{failure: missedResultError(release, retried)}
	}
	if reason := whyNotStarting(release, retried.HookReference); reason != "" {
		return failed("%s %s", protocol.Describe(retried.HookReference), reason)
	}
	return waitingFor("%s to start", protocol.Describe(retried.HookReference))
}

// missedResultError is the error for a run that was removed from the Release's status before the command saw its result.
func missedResultError(release *core.Release, run core.RunReference) error {
	return fmt.Errorf("the result of %s in sync %d is no longer in the Release's status; to see whether the hook ran, run: %s",
		protocol.Describe(run.HookReference), run.Sync, protocol.Command(release, "hook list"))
}
