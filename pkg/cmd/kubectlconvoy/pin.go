package kubectlconvoy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
)

const pinReasonUsage = "Why. It is kept, with your name, in the pin"

func (p plugin) pinCommand() *cobra.Command {
	var pin core.Pin
	cmd := &cobra.Command{
		Use:     "pin NAME",
		Short:   "Hold a Release at a stored render, whatever its source and its spec would produce",
		Example: `  kubectl convoy release pin shop --reason "frozen for the sale"`,
	}
	cmd.Flags().StringVar(&pin.RenderRef, "render-ref", "", "The render's digest, or its start, as history prints it. The default is the render last applied")
	cmd.Flags().StringVar(&pin.Reason, "reason", "", pinReasonUsage)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		if cmd.Flags().Changed("render-ref") && pin.RenderRef == "" {
			return errors.New("--render-ref is empty")
		}
		return client.Pin(ctx, name, pin)
	})
}

func (p plugin) unpinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unpin NAME",
		Short:   "Let a Release follow its source and its spec again",
		Example: "  kubectl convoy release unpin shop",
	}
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Unpin(ctx, name)
	})
}

func (p plugin) rollbackCommand() *cobra.Command {
	var options cli.RollbackOptions
	cmd := &cobra.Command{
		Use:   "rollback NAME",
		Short: "Return to the render of an earlier sync, and stay there until unpin",
		Long: `Return to the render of an earlier sync, and stay there until unpin.

This sets a pin and, if the Release does not sync automatically, asks for the sync.`,
		Example: `  kubectl convoy release rollback shop --wait
  kubectl convoy release rollback shop --to 4 --reason "checkout is broken"`,
	}
	cmd.Flags().Int64Var(&options.To, "to", 0, "The number of the sync. The default is the last earlier one that succeeded with another render")
	cmd.Flags().StringVar(&options.Reason, "reason", "", pinReasonUsage)
	addWaitFlags(cmd, &options.Wait, syncWaitUsage)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Rollback(ctx, name, options)
	})
}
