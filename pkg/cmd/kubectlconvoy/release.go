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
they ran, the revision of each source, and what the Release is waiting for.

If something is wrong, the output begins with the cause and a command to run
next. The last log lines of a failed hook or a crashing container follow, if you
have permission to read them.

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
		Use:   "approve NAME [HOOK]",
		Short: "Approve a sync, a prune or a deletion that a Release is waiting for",
		Long: `Approve a sync, a prune or a deletion that a Release is waiting for.

If a hook of the type Approval is waiting, the command prints the revision and
the objects that the sync changes, and approves that sync and that render. You
can omit HOOK if only one hook is waiting. This requires permission to create
releases/approval.

A Release can also require approval before it prunes objects, or before it
deletes its objects when the Release itself is deleted. The command then lists
the objects and approves exactly those objects. It also lets a deletion go on
that is waiting for dependent Releases. This requires permission to patch the
Release.

If the current sync has not asked for an approval yet, the command waits.`,
		Example: `  # Show what the Release shop is waiting for, without approving
  kubectl convoy release approve shop --dry-run

  # Approve the hook dba, and record the reason
  kubectl convoy release approve shop dba --reason="the migration was reviewed"

  # Approve only if the sync delivers the render that you have reviewed
  kubectl convoy release approve shop --render-ref="$RENDER_REF"`,
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "If true, only print what would be approved.")
	addDecisionFlags(cmd, &options.DecisionOptions)
	return p.withHookArgs(cmd, &options.Hook, func(ctx context.Context, client *cli.Client, name string) error {
		if err := checkNotEmpty(cmd, "render-ref"); err != nil {
			return err
		}
		return client.Approve(ctx, name, options)
	})
}

func (p plugin) rejectCommand() *cobra.Command {
	var options cli.DecisionOptions
	cmd := &cobra.Command{
		Use:   "reject NAME [HOOK]",
		Short: "Reject a sync or a deletion that is waiting for approval",
		Long: `Reject a sync or a deletion that is waiting for a hook of the type Approval. The
hook fails, and blocks the Release until a new sync begins or the hook is
retried. You can omit HOOK if only one hook is waiting.`,
		Example: `  # Reject the sync of the Release shop, and record the reason
  kubectl convoy release reject shop --reason="the migration locks the orders table"`,
	}
	addDecisionFlags(cmd, &options)
	return p.withHookArgs(cmd, &options.Hook, func(ctx context.Context, client *cli.Client, name string) error {
		if err := checkNotEmpty(cmd, "render-ref"); err != nil {
			return err
		}
		return client.Reject(ctx, name, options)
	})
}

func addDecisionFlags(cmd *cobra.Command, options *cli.DecisionOptions) {
	cmd.Flags().StringVar(&options.Reason, "reason", "", "The reason for the decision on a hook. It is recorded in the HookRun, together with your user name.")
	cmd.Flags().StringVar(&options.RenderRef, "render-ref", "", "The digest of a render. If the sync delivers another render, the command fails.")
	addTimeoutFlag(cmd, &options.Timeout, defaultTimeout)
}
