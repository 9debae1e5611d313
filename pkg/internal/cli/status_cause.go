package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	statusLogLines = 10
	// statusLogTimeout keeps a node that does not answer from holding back the rest of the status.
	statusLogTimeout = 5 * time.Second
	maxLogLineLength = 500
)

// printCause prints what is wrong with a Release, the command to run next, and the end of the log that is likely to say more.
// It prints nothing for a Release that is only making progress.
func (c *Client) printCause(ctx context.Context, release *core.Release) {
	advice := triage.Of(release)
	failed := protocol.Summarize(release).Failed
	if advice.Command == "" && len(failed) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, statusLogTimeout)
	defer cancel()
	isRemote := (advice.InTarget || advice.Container != nil) && c.isAgentless(ctx, release)
	if advice.Command != "" {
		where := ""
		if advice.InTarget && isRemote {
			where = fmt.Sprintf(" against Cluster %q", release.Spec.ClusterRef.Name)
		}
		c.printLine("Cause: %s", advice.Cause)
		c.printLine("Next:  %s, run%s: %s", advice.Purpose, where, advice.Command)
	}
	var hasLog bool
	switch {
	case advice.Run != nil:
		hasLog = c.printHookLog(ctx, release, *advice.Run)
	case advice.Container != nil && !isRemote:
		hasLog = c.printContainerLog(ctx, *advice.Container)
	case len(failed) > 0:
		hasLog = c.printHookLog(ctx, release, failed[0])
	}
	if advice.Command != "" || hasLog {
		fmt.Fprintln(c.Out)
	}
}

func (c *Client) printContainerLog(ctx context.Context, container triage.Container) bool {
	tail, err := workload.LastLines(ctx, c.Pods, container.Namespace, container.Pod, container.Name, statusLogLines)
	subject := fmt.Sprintf("container %s in Pod %s", container.Name, container.Pod)
	if tail.Restarts > 0 {
		subject += ", which has had " + text.Count(int(tail.Restarts), "restart")
	}
	hasLog := c.printLog(subject, tail.Lines, err)
	// With terminationMessagePolicy: FallbackToLogsOnError, the message only repeats the log.
	message := workload.SplitLast(tail.TerminationMessage, statusLogLines)
	if len(message) > 0 && !slices.Contains(tail.Lines, message[len(message)-1]) {
		c.printLine("Termination message of container %s:", container.Name)
		c.printQuoted(message)
		return true
	}
	return hasLog
}

// printHookLog reads the run's HookRun, which has the log even if the Pod is in another cluster or has been deleted. For a
// user who may not list HookRuns, it reads the Pod.
func (c *Client) printHookLog(ctx context.Context, release *core.Release, run protocol.Run) bool {
	if run.ResourceUID == "" || !run.Workload().IsJobOrPod() {
		return false
	}
	namespace := c.Namespace
	if run.RunAs != nil {
		namespace = run.RunAs.Namespace
	}
	hookRuns, err := c.listHookRuns(ctx, namespace, release.Name)
	for _, hookRun := range hookRuns {
		if hookRun.Labels[core.LabelReleaseUID] == string(release.UID) && hookRun.Spec.Run == run.Reference() && len(hookRun.Spec.Logs) > 0 {
			log, err := compress.Gunzip(hookRun.Spec.Logs)
			return c.printLog(protocol.Describe(run.Hook()), workload.SplitLast(string(log), statusLogLines), err)
		}
	}
	var log strings.Builder
	buffered := *c
	buffered.Out = &log
	pods := &podLogs{client: &buffered, tailLines: new(int64(statusLogLines)), inRemoteCluster: run.RunAs == nil && c.isAgentless(ctx, release)}
	if podErr := pods.print(ctx, run.LifecycleHookStatus); podErr != nil || pods.printedAny() {
		err = podErr
	}
	return c.printLog(protocol.Describe(run.Hook()), workload.SplitLast(log.String(), statusLogLines), err)
}

// printLog prints the lines of a log, or why they could not be read. It reports whether it has printed anything.
func (c *Client) printLog(subject string, lines []string, err error) bool {
	switch {
	case apierrors.IsNotFound(err) || err == nil && len(lines) == 0:
		return false
	case apierrors.IsForbidden(err):
		c.printLine("You do not have permission to read the log of %s.", subject)
	case err != nil:
		c.printLine("Cannot read the log of %s: %v", subject, err)
	default:
		c.printLine("Last log lines of %s:", subject)
		c.printQuoted(lines)
	}
	return true
}

// printQuoted marks each line, so that a container cannot pass off its output as that of this command.
func (c *Client) printQuoted(lines []string) {
	for _, line := range lines {
		c.printLine("  | %s", text.TruncateTo(strings.ReplaceAll(line, "\t", "    "), maxLogLineLength))
	}
}
