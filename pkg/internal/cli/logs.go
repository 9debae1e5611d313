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

// Logs prints what a run wrote, unescaped as kubectl logs does: from its record if it has ended, and else from its Pod.
// To follow is to read the Pod, for as long as there is one.
func (c *Client) Logs(ctx context.Context, name string, filter RunFilter, follow bool) error {
	ledger, err := c.readLedger(ctx, name)
	if err != nil {
		return err
	}
	run, err := chooseRun(ledger.runs(filter.ReleaseUID), filter)
	if err != nil {
		return err
	}
	if ledger.release != nil && run.entry == nil && filter.Sync == 0 && filter.Attempt == 0 && filter.ReleaseUID == "" {
		c.warn("the hook has no run at present; this is attempt %d of sync %d", run.Run.Attempt, run.Run.Sync)
	}
	pods := &podLogs{client: c, follow: follow, elsewhere: run.entry != nil && c.isAgentless(ctx, ledger.release)}
	switch {
	case run.State == core.HookRunning && !follow && pods.elsewhere:
		return fmt.Errorf("%s is running on Cluster %q: --follow waits for its record, or run this against that cluster: kubectl logs -n %s %s/%s",
			protocol.Describe(run.Run.HookReference), ledger.release.Spec.ClusterRef.Name, run.entry.ResourceNamespace, strings.ToLower(run.entry.Kind), run.entry.ResourceName)
	case run.State == core.HookRunning && follow:
		if err := c.followRun(ctx, ledger.release, run.Run, pods); err != nil || pods.printedAny() {
			return err
		}
		// The run came and went between two looks.
		filter = RunFilter{HookFilter{run.Run.Name, run.Run.Phase}, run.Run.Sync, run.Run.Attempt, string(ledger.release.UID)}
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
		return fmt.Errorf("the stored logs are damaged: %w", err)
	}
	_, err = c.Out.Write(logs)
	return err
}

// isAgentless is false if the caller may not read the Cluster. No Pod is then found, and the record serves all the same.
func (c *Client) isAgentless(ctx context.Context, release *core.Release) bool {
	cluster, err := c.Convoy.Clusters(c.Namespace).Get(ctx, release.Spec.ClusterRef.Name, metav1.GetOptions{})
	return err == nil && cluster.Spec.Agentless != nil
}

// followRun prints each Pod of a run in turn, since a Job may need several, until the run has ended.
func (c *Client) followRun(ctx context.Context, release *core.Release, ref core.RunReference, pods *podLogs) error {
	var said string
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		latest, err := c.read(ctx, release.Name)
		if isGone(err) || err == nil && latest.UID != release.UID {
			return true, nil
		} else if err != nil {
			return false, err
		}
		for run := range protocol.Runs(latest) {
			if run.Reference() != ref {
				continue
			}
			if !run.Finished() && run.Message != "" && run.Message != said && !pods.printedAny() {
				said = run.Message
				c.warn("no logs yet: %s", said)
			}
			return run.Finished(), pods.print(ctx, run.LifecycleHookStatus)
		}
		return true, nil
	})
}

// explainNoLogs fails unless the run is known to have left none.
func (c *Client) explainNoLogs(r knownRun) error {
	hook := protocol.Describe(r.Run.HookReference)
	switch {
	case r.State == core.HookRunning:
		return errors.New(text.Explain(hook+" has started no container yet (--follow waits for one)", r.Message))
	case !r.recorded:
		return fmt.Errorf("%s has no Pod left, and no record that you can read", hook)
	case r.entry == nil:
		return fmt.Errorf("the record of %s holds no logs; they are kept for a hook's latest run and its latest failure", hook)
	default:
		c.warn("%s", text.Explain(hook+" left no logs", r.Message))
		return nil
	}
}
