package cli

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Plan prints which hooks would run, and in what order. If hooks is not nil, Plan uses it instead of the Release's own hooks.
func (c *Client) Plan(ctx context.Context, name string, hooks *core.ReleaseLifecycle, format terminal.Format) error {
	release, err := c.getRelease(ctx, name)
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
	title, planned := c.PlanHooks(ctx, release)
	switch {
	case len(planned) == 0:
		fmt.Fprintln(c.ErrOut, "No hooks found.")
		return nil
	case format == terminal.FormatYAML:
		return c.writeWorkloads(planned)
	}
	c.printLine("%s:", title)
	rows := [][]string{{"PHASE", "WEIGHT", "HOOK", "KIND", "SOURCE", "AFTER", "TIMEOUT", "ON FAILURE", "IF", "RUNS"}}
	for _, hook := range planned {
		rows = append(rows, hook.Row())
	}
	return terminal.WriteTable(c.Out, rows)
}

// PlanHooks returns the hooks that would run, in order, and a title that says for which sync.
func (c *Client) PlanHooks(ctx context.Context, release *core.Release) (title string, hooks []hookplan.PlannedHook) {
	release = release.DeepCopy()
	c.readPolicies(ctx, release)
	input := c.readPlanInput(ctx, release)
	return planTitle(release, input.Content.Number), hookplan.Plan(input)
}

// readPolicies replaces the policies of the last sync in a Release's status with those that the next sync would use.
// A user who may not read a policy still sees the hooks that it had in the last sync.
func (c *Client) readPolicies(ctx context.Context, release *core.Release) {
	if isInProgress(release) && plannedSync(release).Number <= protocol.CurrentSync(release).Number {
		return
	}
	earlier := release.Status.PolicySnapshots
	release.Status.PolicySnapshots = nil
	for _, name := range release.Status.Policies {
		current, err := c.Policies.Get(ctx, name, metav1.GetOptions{})
		switch i := slices.IndexFunc(earlier, func(snapshot core.PolicySnapshot) bool { return snapshot.Name == name }); {
		case err == nil:
			release.Status.PolicySnapshots = append(release.Status.PolicySnapshots, policy.Snapshots([]extensions.ReleasePolicy{*current})...)
		case i >= 0:
			c.warn("cannot get ReleasePolicy %q, so its hooks are shown as they were in the last sync: %v", name, err)
			release.Status.PolicySnapshots = append(release.Status.PolicySnapshots, earlier[i])
		default:
			c.warn("cannot get ReleasePolicy %q, so its hooks are not shown: %v", name, err)
		}
	}
}

// readPlanInput reads the Cluster and the render, which the hooks' conditions and templates can refer to. It prints a warning for
// each of the two that it cannot read.
func (c *Client) readPlanInput(ctx context.Context, release *core.Release) hookplan.Input {
	sync := plannedSync(release)
	input := hookplan.Input{Release: release, Cluster: &core.Cluster{}, Content: &revision.Content{Number: sync.Number}}
	input.Content.Render.Ref = sync.RenderRef

	if cluster, err := c.Convoy.Clusters(c.Namespace).Get(ctx, release.Spec.ClusterRef.Name, metav1.GetOptions{}); err != nil {
		c.warn("cannot get the Cluster, so conditions and templates that use the cluster variable cannot be evaluated: %v", err)
		input.Unknown = append(input.Unknown, hookplan.UnknownCluster)
	} else {
		input.Cluster = cluster
	}

	if sync.Number == 0 {
		c.warn("the Release has not been rendered yet, so the chart's hooks are not shown, " +
			"and conditions and templates that use the sync variable cannot be evaluated")
		input.Unknown = append(input.Unknown, hookplan.UnknownRender)
		return input
	}
	content, err := c.ReadRevision(ctx, release, sync.Number)
	if err != nil {
		c.warn("cannot read the stored render, so the chart's hooks are not shown, "+
			"and conditions and templates that use the sync variable cannot be evaluated: %v", err)
		input.Unknown = append(input.Unknown, hookplan.UnknownRender)
		return input
	}
	input.Content = content
	return input
}

// plannedSync returns the sync whose render the hooks would use. During a deletion, that is the deployed sync. Otherwise it is
// the next sync if its render is already stored, or else the current sync.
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
		return "Hooks for the deletion of the Release"
	case number == 0:
		return "Hooks before the first sync"
	case number > protocol.CurrentSync(release).Number:
		return fmt.Sprintf("Hooks for the next sync (sync %d)", number)
	default:
		return fmt.Sprintf("Hooks for the current sync (sync %d)", number)
	}
}

func (c *Client) writeWorkloads(hooks []hookplan.PlannedHook) error {
	for _, hook := range hooks {
		if hook.Workload != nil {
			c.printLine("---")
		}
		c.printLine("# %s, weight %d, runs: %s", protocol.Describe(hook.HookReference), hook.Weight, hook.Prediction())
		if hook.Workload != nil {
			if err := terminal.WriteObject(c.Out, hook.Workload.Object, terminal.FormatYAML); err != nil {
				return err
			}
		}
	}
	return nil
}
