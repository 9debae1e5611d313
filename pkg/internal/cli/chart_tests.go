package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Test runs the test hooks of a Release's chart, and returns an error unless all of them succeed.
func (c *Client) Test(ctx context.Context, name string, printLogs bool, timeout time.Duration) error {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	run := core.RunReference{HookReference: core.HookReference{Phase: core.PhaseTest}, Sync: protocol.CurrentSync(release).Number}
	stored, err := c.releases().RequestHookAction(ctx, name, &core.HookAction{
		ObjectMeta: metav1.ObjectMeta{UID: release.UID}, Spec: core.HookActionSpec{Action: core.ActionTest, Run: run},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}

	var runs []protocol.Run
	progress := timeline.NewProgress(c.Out)
	result := c.waitForRelease(ctx, release, timeout, func(release *core.Release) waitState {
		if tests := release.Status.Tests; tests != nil && tests.Request.ID == stored.Status.ID {
			runs = protocol.TestRuns(release)
			progress.Show(timeline.RunEvents(runs))
		}
		return checkTests(release, stored.Status)
	})
	for _, run := range runs {
		if printLogs && run.Finished() && run.Workload().IsJobOrPod() {
			c.printTestLogs(ctx, release, run)
		}
	}
	if result == nil {
		c.printLine("release/%s passed its tests", name)
	}
	return result
}

// printTestLogs ends the logs with a line break. Many tests print an HTTP response that has none, and the next heading or the
// result would then continue that line.
func (c *Client) printTestLogs(ctx context.Context, release *core.Release, run protocol.Run) {
	c.printLine("--- logs of %s", run.Name)
	var logs strings.Builder
	buffered := *c
	buffered.Out = &logs
	err := buffered.Logs(ctx, release.Name, RunFilter{HookFilter{run.Name, run.Phase}, run.Sync, run.Attempt, string(release.UID)}, false)
	if logs.Len() > 0 {
		fmt.Fprintln(c.Out, strings.TrimSuffix(logs.String(), "\n"))
	}
	if err != nil {
		c.warn("%v", err)
	}
}

// checkTests waits for the result of the tests that a request has asked for.
func checkTests(release *core.Release, request core.Request) waitState {
	switch tests := release.Status.Tests; {
	case !protocol.Handled(release, request):
		return waitingFor("convoy-hook-executor to handle the request")
	case tests == nil || tests.Request.ID != request.ID:
		return failed("the tests have no result, because another sync or another request to test came first; to see which hooks ran, run: %s",
			protocol.Command(release, "hook list"))
	case tests.State == core.HookRunning:
		return waitingFor("%s", text.WithDetail("the tests to finish", tests.Message))
	case tests.State != core.HookSucceeded:
		return waitState{failure: errors.New(tests.Message)}
	}
	return waitState{}
}
