package cli

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/cli/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Plan shows which hooks would run, and in what order. Hooks, if not nil, stand in for the Release's own.
func (c *Client) Plan(ctx context.Context, name string, hooks *core.ReleaseLifecycle, format terminal.Format) error {
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	if hooks != nil {
		release.Lifecycle = *hooks
		protocol.SetDefaults(&release.Lifecycle)
		if errs := validation.ValidateLifecycle(release); len(errs) > 0 {
			return fmt.Errorf("the hooks are invalid: %w", errs.ToAggregate())
		}
	}
	input := c.gatherPlan(ctx, release)
	planned := hookplan.Plan(input)
	switch {
	case len(planned) == 0:
		fmt.Fprintln(c.ErrOut, "No hooks found.")
		return nil
	case format == terminal.FormatYAML:
		return c.writeWorkloads(planned)
	}
	c.say("%s", planTitle(release, input.Content.Number))
	rows := [][]string{{"PHASE", "WEIGHT", "HOOK", "KIND", "SOURCE", "AFTER", "TIMEOUT", "ON FAILURE", "IF", "RUNS"}}
	for _, hook := range planned {
		rows = append(rows, hook.Row())
	}
	return terminal.WriteTable(c.Out, rows)
}

// gatherPlan reads what the hooks can see, and warns of each part that it cannot.
func (c *Client) gatherPlan(ctx context.Context, release *core.Release) hookplan.Input {
	sync := plannedSync(release)
	input := hookplan.Input{Release: release, Cluster: &core.Cluster{}, Content: &revision.Content{Number: sync.Number}}
	input.Content.Render.Ref = sync.RenderRef

	if cluster, err := c.Convoy.Clusters(c.Namespace).Get(ctx, release.Spec.ClusterRef.Name, metav1.GetOptions{}); err != nil {
		c.warn("cannot read the Cluster, so what depends on it is unknown: %v", err)
		input.Gaps = append(input.Gaps, hookplan.ClusterGap)
	} else {
		input.Cluster = cluster
	}

	if sync.Number == 0 {
		c.warn("the Release has no render yet, so the chart's hooks are left out and what depends on sync is unknown")
		input.Gaps = append(input.Gaps, hookplan.RevisionGap)
		return input
	}
	content, err := revision.Read(release, sync.Number, func(name string) (*core.ReleaseRevision, error) {
		return c.Convoy.ReleaseRevisions(c.Namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if err != nil {
		c.warn("cannot read the render, so the chart's hooks are left out and what depends on sync is unknown: %v", err)
		input.Gaps = append(input.Gaps, hookplan.RevisionGap)
		return input
	}
	input.Content = content
	return input
}

// plannedSync returns the sync whose render the hooks would see: the next, if one is stored.
func plannedSync(release *core.Release) core.SyncSummary {
	switch current, render := protocol.CurrentSync(release), release.Status.Render; {
	case release.DeletionTimestamp != nil:
		return protocol.DeployedSync(release)
	case render != nil && render.Number > current.Number:
		return core.SyncSummary{Number: render.Number, RenderRef: render.RenderRef}
	default:
		return current
	}
}

func planTitle(release *core.Release, number int64) string {
	switch {
	case release.DeletionTimestamp != nil:
		return "Hooks as the deletion sees them:"
	case number == 0:
		return "Hooks before the first sync:"
	case number > protocol.CurrentSync(release).Number:
		return fmt.Sprintf("Hooks as the next sync, number %d, sees them:", number)
	default:
		return fmt.Sprintf("Hooks as the current sync, number %d, sees them:", number)
	}
}

func (c *Client) writeWorkloads(hooks []hookplan.Planned) error {
	for _, hook := range hooks {
		if hook.Workload != nil {
			c.say("---")
		}
		c.say("# %s, weight %d, runs: %s", protocol.Describe(hook.HookReference), hook.Weight, hook.Verdict())
		if hook.Workload != nil {
			if err := terminal.WriteObject(c.Out, hook.Workload.Object, terminal.FormatYAML); err != nil {
				return err
			}
		}
	}
	return nil
}
