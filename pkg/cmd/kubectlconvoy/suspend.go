package kubectlconvoy

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) suspendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend NAME",
		Short: "Stop convoy from changing the objects of a Release",
		Long: `Suspend a Release. convoy then starts no syncs, repairs, rollbacks or hook runs
for the Release. Hooks that are already running finish.

The command sets spec.suspend. To undo it, run "kubectl convoy release resume".`,
		Example: `  # Suspend the Release shop before you change one of its objects by hand
  kubectl convoy release suspend shop`,
	}
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Suspend(ctx, name)
	})
}

func (p plugin) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume NAME",
		Short: "Resume a suspended Release",
		Long: `Resume a suspended Release. If the Release syncs automatically, convoy then syncs
its latest render and repairs any drift.`,
		Example: `  # Resume the Release shop
  kubectl convoy release resume shop`,
	}
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Resume(ctx, name)
	})
}
