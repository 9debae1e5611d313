package cli

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ActionOptions is a retry or a skip of a hook.
type ActionOptions struct {
	Action core.Action
	Hook   HookFilter
	Reason string
	// Wait is for a retry's result. Its timeout also bounds the wait for the executor's answer.
	Wait Wait
}

// Act retries or skips a hook, and waits until the executor has taken that up.
func (c *Client) Act(ctx context.Context, name string, options ActionOptions) error {
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	target, err := chooseTarget(release, options.Action, options.Hook)
	if err != nil {
		return err
	}
	stored, err := c.releases().RequestHookAction(ctx, name, &core.HookAction{
		ObjectMeta: metav1.ObjectMeta{UID: release.UID},
		Spec:       core.HookActionSpec{Action: options.Action, Run: target, Reason: options.Reason},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}

	progress, answered := timeline.NewProgress(c.Out), false
	err = c.follow(ctx, release, options.Wait.Timeout, func(release *core.Release) standing {
		if !answered {
			answer := judgeAnswer(release, stored.Status)
			if answer.waitingFor != "" || answer.failure != nil {
				return answer
			}
			answered = true
			c.say("release/%s %s %s", name, protocol.Describe(target.HookReference), describeAnswer(release, stored.Status))
		}
		if !options.Wait.Enabled {
			return standing{}
		}
		if run, found := attemptAfter(release, target); found {
			progress.Show(timeline.RunEvents([]protocol.Run{run}))
		}
		return judgeRetry(release, target)
	})
	return c.settleDeletion(release, err)
}

// judgeAnswer looks past the echo, which the executor also gives to a request that the run has overtaken.
func judgeAnswer(release *core.Release, request core.Request) standing {
	if !protocol.Handled(release, request) {
		return waitingFor("convoy-hook-executor to take up the request, which stays stored")
	}
	run, found := protocol.FindRun(release, request.Run.HookReference)
	switch {
	case !found || run.Sync != request.Run.Sync:
		if request.Action == core.ActionRetry {
			return standing{failure: overtaken(*request.Run)}
		}
	case run.Request == nil || run.Request.ID < request.ID, request.Action == core.ActionSkip && run.State == core.HookSucceeded:
		return failed("the request came too late: %s", protocol.DescribeRuns(run))
	}
	return standing{}
}

func describeAnswer(release *core.Release, request core.Request) string {
	if request.Action == core.ActionRetry {
		return fmt.Sprintf("runs again, as attempt %d", request.Run.Attempt+1)
	}
	if run, found := protocol.FindRun(release, request.Run.HookReference); found && run.Stopping == core.StopSkip {
		return "is being stopped, and then skipped"
	}
	return "skipped"
}

// attemptAfter returns a later run of the same hook and sync.
func attemptAfter(release *core.Release, retried core.RunReference) (protocol.Run, bool) {
	for run := range protocol.Runs(release) {
		if run.Hook() == retried.HookReference && run.Sync == retried.Sync && run.Attempt > retried.Attempt {
			return run, true
		}
	}
	return protocol.Run{}, false
}

func judgeRetry(release *core.Release, retried core.RunReference) standing {
	switch run, found := attemptAfter(release, retried); {
	case found && !run.Finished():
		return waitingFor("%s", timeline.DescribeWait(run))
	case found && run.State == core.HookSucceeded:
		return standing{}
	case found:
		return standing{failure: errors.New(protocol.DescribeRuns(run))}
	}
	if run, found := protocol.FindRun(release, retried.HookReference); !found || run.Sync != retried.Sync {
		return standing{failure: overtaken(retried)}
	}
	if why := obstacle(release, retried.HookReference); why != "" {
		return failed("%s %s", protocol.Describe(retried.HookReference), why)
	}
	return waitingFor("%s to start", protocol.Describe(retried.HookReference))
}

func overtaken(run core.RunReference) error {
	return fmt.Errorf("the Release moved on before the result of %s in sync %d was seen; \"hook list\" has it, if it ran",
		protocol.Describe(run.HookReference), run.Sync)
}
