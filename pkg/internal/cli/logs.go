package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Logs prints the logs of a run. Like kubectl logs, it does not escape control characters. The logs of a finished run come from
// its HookRun, and the logs of a running hook come from its Pods. If follow is true, Logs also reads the Pods of a finished run,
// as long as they exist.
func (c *Client) Logs(ctx context.Context, name string, filter RunFilter, follow bool) error {
	history, err := c.readRunHistory(ctx, name)
	if err != nil {
		return err
	}
	run, err := chooseRun(history.runs(filter.ReleaseUID), filter)
	if err != nil {
		return err
	}
	if history.release != nil && run.entry == nil && filter.Sync == 0 && filter.Attempt == 0 && filter.ReleaseUID == "" {
		c.warn("the hook has no current run; showing the logs of attempt %d in sync %d", run.Run.Attempt, run.Run.Sync)
	}
	pods := &podLogs{client: c, follow: follow, inRemoteCluster: run.entry != nil && run.entry.RunAs == nil && c.isAgentless(ctx, history.release)}
	switch {
	case len(run.Decisions) > 0 || run.entry != nil && (protocol.Run{LifecycleHookStatus: run.entry}).IsApproval():
		return errors.New(text.WithDetail(protocol.Describe(run.Run.HookReference)+" is an approval, and has no logs", run.Message))
	case run.entry != nil && run.entry.RunAs != nil && run.State != core.HookRunning && !run.hasHookRun:
		return fmt.Errorf("the logs of %s are in namespace %q, and you need permission to list HookRuns there; ask the owners of the ReleasePolicy",
			protocol.Describe(run.Run.HookReference), run.entry.RunAs.Namespace)
	case run.State == core.HookRunning && !follow && pods.inRemoteCluster:
		return fmt.Errorf("%s is running on Cluster %q, so its logs are not available here until it finishes; "+
			"use --follow to wait, or run this command against that cluster: kubectl logs -n %s %s/%s",
			protocol.Describe(run.Run.HookReference), history.release.Spec.ClusterRef.Name,
			run.entry.ResourceNamespace, strings.ToLower(run.entry.Kind), run.entry.ResourceName)
	case run.State == core.HookRunning && follow:
		if err := c.followRun(ctx, history.release, run.Run, pods); err != nil || pods.printedAny() {
			return err
		}
		// The run finished before a poll found a Pod to read, so print the logs from the HookRun instead.
		filter = RunFilter{HookFilter{run.Run.Name, run.Run.Phase}, run.Run.Sync, run.Run.Attempt, string(history.release.UID)}
		return c.Logs(ctx, name, filter, false)
	case run.entry != nil && (run.State == core.HookRunning || follow || len(run.Logs) == 0):
		err := pods.print(ctx, run.entry)
		if pods.printedAny() || err != nil && len(run.Logs) == 0 {
			return err
		}
	}
	if len(run.Logs) == 0 {
		return c.explainNoLogs(run)
	}
	logs, err := compress.Gunzip(run.Logs)
	if err != nil {
		return fmt.Errorf("cannot decompress the logs in the HookRun: %w", err)
	}
	_, err = c.Out.Write(logs)
	return err
}

// isAgentless reports whether the Release's Cluster is a remote cluster. It returns false if the user cannot read the Cluster.
// That is harmless: the command then finds no Pod in the user's cluster, and can still read the logs from the HookRun.
func (c *Client) isAgentless(ctx context.Context, release *core.Release) bool {
	cluster, err := c.Convoy.Clusters(c.Namespace).Get(ctx, release.Spec.ClusterRef.Name, metav1.GetOptions{})
	return err == nil && cluster.Spec.Agentless != nil
}

// followRun streams the logs of each Pod of a run until the run finishes. A Job can create several Pods, one after another.
func (c *Client) followRun(ctx context.Context, release *core.Release, ref core.RunReference, pods *podLogs) error {
	var lastMessage string
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		latest, err := c.getRelease(ctx, release.Name)
		if isObjectNotFound(err) || err == nil && latest.UID != release.UID {
			return true, nil
		} else if err != nil {
			return false, err
		}
		for run := range protocol.Runs(latest) {
			if run.Reference() != ref {
				continue
			}
			if !run.Finished() && run.Message != "" && run.Message != lastMessage && !pods.printedAny() {
				lastMessage = run.Message
				c.warn("no logs yet: %s", lastMessage)
			}
			return run.Finished(), pods.print(ctx, run.LifecycleHookStatus)
		}
		return true, nil
	})
}

// explainNoLogs returns an error that says why there are no logs to print. If the current HookRun of the hook has no logs,
// explainNoLogs only prints a warning.
func (c *Client) explainNoLogs(r runInfo) error {
	hook := protocol.Describe(r.Run.HookReference)
	switch {
	case r.State == core.HookRunning:
		return errors.New(text.WithDetail(hook+" has not started a container yet (use --follow to wait for it)", r.Message))
	case !r.hasHookRun:
		return fmt.Errorf("no logs found for %s: it has no Pod in this cluster, "+
			"and its HookRun is missing or you do not have permission to list HookRuns", hook)
	case r.entry == nil:
		return fmt.Errorf("the HookRun of %s contains no logs; logs are kept only for the latest run and the latest failed run of a hook", hook)
	default:
		c.warn("%s", text.WithDetail(hook+" has no logs", r.Message))
		return nil
	}
}
