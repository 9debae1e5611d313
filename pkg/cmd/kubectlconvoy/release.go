package kubectlconvoy

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) statusCommand() *cobra.Command {
	var wait cli.Wait
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show the progress of a Release and what it is waiting for",
		Long: `Show the hooks and waves of the current sync of a Release in the order in which
they ran, and what the Release is waiting for.

With --watch, print each change as it happens. The exit status is 0 when the
Release becomes Ready, and 1 if it becomes Stalled, is deleted, or the timeout
expires. If the Release was already being deleted when the command started, the
command waits for the deletion to finish and exits with status 0.`,
		Example: `  # Show the status of the Release shop
  kubectl convoy release status shop

  # Wait up to 10 minutes for the Release shop to become Ready
  kubectl convoy release status shop --watch --timeout=10m`,
	}
	cmd.Flags().BoolVarP(&wait.Enabled, "watch", "w", false, "If true, print each change until the Release is Ready, Stalled or deleted.")
	addTimeoutFlag(cmd, &wait.Timeout, 0)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Status(ctx, name, wait)
	})
}

func (p plugin) approveCommand() *cobra.Command {
	var options cli.ApproveOptions
	cmd := &cobra.Command{
		Use:   "approve NAME",
		Short: "Approve the deletion of objects that a Release is waiting to delete",
		Long: `Approve the deletion of objects that a Release is waiting to delete.

A Release can require approval before it prunes objects, or before it deletes
its objects when the Release itself is deleted. This command lists the objects
and approves exactly those objects. Any other object needs another approval.

If the current sync has not reached its prune stage yet, the command waits for
that stage.`,
		Example: `  # List the objects that the Release shop is waiting to delete, without approving
  kubectl convoy release approve shop --dry-run

  # Approve the deletion of these objects
  kubectl convoy release approve shop`,
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "If true, only list the objects, and do not approve their deletion.")
	addTimeoutFlag(cmd, &options.Timeout, defaultTimeout)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Approve(ctx, name, options)
	})
}
