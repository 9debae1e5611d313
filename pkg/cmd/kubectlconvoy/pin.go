package kubectlconvoy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
)

const pinReasonUsage = "The reason for the pin. It is recorded in the Release, together with your user name."

func (p plugin) pinCommand() *cobra.Command {
	var pin core.Pin
	cmd := &cobra.Command{
		Use:   "pin NAME",
		Short: "Pin a Release to a stored render",
		Long: `Pin a Release to a stored render. While the Release is pinned, convoy keeps
deploying the objects of that render, and ignores new commits and changes to the
content and mutations of the Release.

By default, the Release is pinned to the render that was last applied. To remove
the pin, run "kubectl convoy release unpin".`,
		Example: `  # Keep the Release shop at the version that is currently deployed
  kubectl convoy release pin shop --reason="change freeze during the sale"

  # Pin the Release to a render from the output of "kubectl convoy release history shop"
  kubectl convoy release pin shop --render-ref=sha256:7d865e9`,
	}
	cmd.Flags().StringVar(&pin.RenderRef, "render-ref", "",
		"The digest of the render, or a unique prefix of it, as printed by the history command. Defaults to the render that was last applied.")
	cmd.Flags().StringVar(&pin.Reason, "reason", "", pinReasonUsage)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		if cmd.Flags().Changed("render-ref") && pin.RenderRef == "" {
			return errors.New("--render-ref must not be empty; to pin the render that was last applied, omit the flag")
		}
		return client.Pin(ctx, name, pin)
	})
}

func (p plugin) unpinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unpin NAME",
		Short: "Remove the pin from a Release",
		Long: `Remove the pin that the pin or rollback command has set, so that the Release
follows its source and its spec again.

If the Release does not sync automatically, nothing is applied until you run
"kubectl convoy release sync".`,
		Example: `  # Remove the pin from the Release shop
  kubectl convoy release unpin shop`,
	}
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Unpin(ctx, name)
	})
}

func (p plugin) rollbackCommand() *cobra.Command {
	var options cli.RollbackOptions
	cmd := &cobra.Command{
		Use:   "rollback NAME",
		Short: "Roll back a Release to an earlier sync",
		Long: `Roll back a Release to the render of an earlier sync. By default, that is the
latest sync with another render that became healthy.

The command pins the Release to that render. If the Release does not sync
automatically, the command also starts a sync. The Release stays pinned, and
ignores new commits, until you run "kubectl convoy release unpin".

Hooks run as in any other sync. A rollback restores objects, not data: it does
not undo a database migration.`,
		Example: `  # Roll back the Release shop to the previous successful version, and wait until it is healthy
  kubectl convoy release rollback shop --wait-for=ready

  # Roll back to sync 4 from the output of "kubectl convoy release history shop"
  kubectl convoy release rollback shop --to=4 --reason="checkout is broken"`,
	}
	cmd.Flags().Int64Var(&options.To, "to", 0,
		"The number of the sync to roll back to. Defaults to the latest successful sync whose render differs from the current render.")
	cmd.Flags().StringVar(&options.Reason, "reason", "", pinReasonUsage)
	addWaitFlags(cmd, &options.Wait, syncWaitUsage)
	addWaitForFlag(cmd, &options.Wait)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Rollback(ctx, name, options)
	})
}
