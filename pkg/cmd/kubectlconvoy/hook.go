package kubectlconvoy

import (
	"context"

	"github.com/spf13/cobra"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) listCommand() *cobra.Command {
	var filter cli.RunFilter
	cmd := &cobra.Command{
		Use:     "list NAME [HOOK]",
		Short:   "List the runs of a Release's hooks, also after the Release is gone",
		Example: "  kubectl convoy release hook list shop --phase preSync",
	}
	addRunFlags(cmd, &filter)
	return p.onHook(cmd, &filter.HookFilter, func(ctx context.Context, client *cli.Client, name string) error {
		return client.ListRuns(ctx, name, filter)
	})
}

func (p plugin) logsCommand() *cobra.Command {
	var filter cli.RunFilter
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs NAME [HOOK]",
		Short: "Print the logs of a hook's run, also after its cleanup",
		Long: `Print the logs of a hook's latest run, or of the one that --sync and --attempt pick.

A run that has ended is read from its HookRun, which holds the last 32 KiB. One
that is running, or any with --follow, is read from its Pod with your rights.`,
		Example: `  kubectl convoy release hook logs shop migrate --follow
  kubectl convoy release hook logs shop migrate --sync 4 --attempt 1`,
	}
	addRunFlags(cmd, &filter)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Stream the Pod's logs until the run ends")
	return p.onHook(cmd, &filter.HookFilter, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Logs(ctx, name, filter, follow)
	})
}

func (p plugin) retryCommand() *cobra.Command {
	options := &cli.ActionOptions{Action: core.ActionRetry}
	cmd := &cobra.Command{
		Use:     "retry NAME [HOOK]",
		Short:   "Run a finished hook again",
		Example: `  kubectl convoy release hook retry shop migrate --reason "the database is back" --wait`,
	}
	addWaitFlags(cmd, &options.Wait, "Wait for the new run, and fail unless it succeeds")
	return p.actionCommand(cmd, options)
}

func (p plugin) skipCommand() *cobra.Command {
	options := &cli.ActionOptions{Action: core.ActionSkip}
	cmd := &cobra.Command{
		Use:     "skip NAME [HOOK]",
		Short:   "Pass by a hook that has failed, is running or has yet to start",
		Example: `  kubectl convoy release hook skip shop migrate --reason "applied by hand"`,
	}
	addTimeoutFlag(cmd, &options.Wait.Timeout, defaultTimeout)
	return p.actionCommand(cmd, options)
}

func (p plugin) actionCommand(cmd *cobra.Command, options *cli.ActionOptions) *cobra.Command {
	cmd.Flags().StringVar(&options.Reason, "reason", "", "Why. It is kept, with your name, in the run's record")
	return p.onHook(cmd, &options.Hook, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Act(ctx, name, *options)
	})
}
