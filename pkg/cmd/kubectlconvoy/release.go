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
	cmd := &cobra.Command{
		Use:     "approve NAME",
		Short:   "Confirm the prune of the sync in progress, or the Release's deletion",
		Example: "  kubectl convoy release approve shop",
	}
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Approve(ctx, name)
	})
}
