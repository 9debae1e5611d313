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
		Short: "Show a Release's hooks and waves on one timeline, and what it is waiting for",
		Long: `Show a Release's hooks and waves on one timeline, and what it is waiting for.

With --watch, print each change until the Release is Ready (exit status 0) or
Stalled (1). If it is deleted instead, the status is 1, unless its deletion had
already begun.`,
		Example: "  kubectl convoy release status shop --watch --timeout 10m",
	}
	cmd.Flags().BoolVarP(&wait.Enabled, "watch", "w", false, "Print each change until the Release is Ready, Stalled or gone")
	addTimeoutFlag(cmd, &wait.Timeout, 0)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Status(ctx, name, wait)
	})
}

func (p plugin) approveCommand() *cobra.Command {
	var options cli.ApproveOptions
	cmd := &cobra.Command{
		Use:   "approve NAME",
		Short: "List the objects that a prune or the Release's deletion will delete, and approve them",
		Long: `List the objects that a prune or the Release's deletion will delete, and approve
exactly those. An object that is not listed needs another approval.

If a sync has not reached its prune yet, wait until it has.`,
		Example: "  kubectl convoy release approve shop --dry-run\n  kubectl convoy release approve shop",
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "Only list the objects")
	addTimeoutFlag(cmd, &options.Timeout, defaultTimeout)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Approve(ctx, name, options)
	})
}
