package kubectlconvoy

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) listRunsCommand() *cobra.Command {
	var filter cli.RunFilter
	cmd := &cobra.Command{
		Use:   "list NAME [HOOK]",
		Short: "List the hook runs of a Release",
		Long: `List the hook runs of a Release, oldest first. A run is one attempt of a hook.

Finished runs are read from HookRun objects, so you can list them even after the
Release has been deleted.`,
		Example: `  # List all hook runs of the Release shop
  kubectl convoy release hook list shop

  # List the runs of the hook migrate
  kubectl convoy release hook list shop migrate

  # List the runs of the preSync hooks in sync 4
  kubectl convoy release hook list shop --phase=preSync --sync=4`,
	}
	addRunFlags(cmd, &filter)
	return p.withHookArgs(cmd, &filter.HookFilter, func(ctx context.Context, client *cli.Client, name string) error {
		return client.ListRuns(ctx, name, filter)
	})
}

func (p plugin) logsCommand() *cobra.Command {
	var filter cli.RunFilter
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs NAME [HOOK]",
		Short: "Print the logs of a hook run",
		Long: `Print the logs of the latest run of a hook. To select an earlier run, use --sync
and --attempt. You can omit HOOK if only one hook has run.

The logs of a finished run are read from its HookRun, which stores the last 32
KiB and still exists after the Pod is deleted. If the hook is running, or with
--follow, the logs are read from the Pod. That requires permission to get and
list pods, and to get pods/log.`,
		Example: `  # Print the logs of the latest run of the hook migrate of the Release shop
  kubectl convoy release hook logs shop migrate

  # Stream the logs until the run finishes
  kubectl convoy release hook logs shop migrate --follow

  # Print the logs of the first attempt in sync 4
  kubectl convoy release hook logs shop migrate --sync=4 --attempt=1`,
	}
	addRunFlags(cmd, &filter)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "If true, stream the logs from the Pod until the run finishes.")
	return p.withHookArgs(cmd, &filter.HookFilter, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Logs(ctx, name, filter, follow)
	})
}

func (p plugin) retryCommand() *cobra.Command {
	options := &cli.ActionOptions{Action: core.ActionRetry}
	cmd := &cobra.Command{
		Use:   "retry NAME [HOOK]",
		Short: "Run a finished hook again",
		Long: `Run a finished hook again, as a new attempt in the current sync. You can omit
HOOK if exactly one hook has failed.

The command returns when convoy-hook-executor has accepted the request. Use
--wait to also wait for the result of the new run.`,
		Example: `  # Retry the failed hook of the Release shop
  kubectl convoy release hook retry shop

  # Retry the hook migrate, record the reason, and wait for the result
  kubectl convoy release hook retry shop migrate --reason="the database is available again" --wait`,
	}
	addWaitFlags(cmd, &options.Wait, "If true, wait for the new run to finish, and exit with an error unless it succeeds.")
	addWaitForFlag(cmd, &options.Wait)
	return p.actionCommand(cmd, options)
}

func (p plugin) skipCommand() *cobra.Command {
	options := &cli.ActionOptions{Action: core.ActionSkip}
	cmd := &cobra.Command{
		Use:   "skip NAME [HOOK]",
		Short: "Skip a hook that has failed, is running or has not started yet",
		Long: `Skip a hook that has failed, is running or has not started yet, so that the
current sync or deletion can continue without it. A running hook is stopped. You
can omit HOOK if exactly one hook has failed or is running.

To skip a hook of a ReleasePolicy, you need the verb override on that policy,
and must give a reason.

The command returns when convoy-hook-executor has accepted the request.`,
		Example: `  # Skip the hook migrate of the Release shop, and record the reason
  kubectl convoy release hook skip shop migrate --reason="the migration was applied manually"

  # Skip the postSync hook notify, when another phase has a hook with the same name
  kubectl convoy release hook skip shop notify --phase=postSync`,
	}
	addTimeoutFlag(cmd, &options.Wait.Timeout, defaultTimeout)
	return p.actionCommand(cmd, options)
}

func (p plugin) actionCommand(cmd *cobra.Command, options *cli.ActionOptions) *cobra.Command {
	cmd.Flags().StringVar(&options.Reason, "reason", "", "The reason for the request. It is recorded in the HookRun, together with your user name.")
	return p.withHookArgs(cmd, &options.Hook, func(ctx context.Context, client *cli.Client, name string) error {
		return client.RetryOrSkip(ctx, name, *options)
	})
}

func (p plugin) testCommand() *cobra.Command {
	var logs bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "test NAME",
		Short: "Run the test hooks of a Release's chart",
		Long: `Run the hooks that have the annotation "helm.sh/hook: test" in the render of the
current sync, and wait for their results. The exit status is 0 only if the chart
has such hooks, and all of them succeed.

Each run gets a HookRun with its logs. A failed test does not change the
conditions of the Release. This command requires permission to create
releases/hookaction.`,
		Example: `  # Test the Release shop, and print the logs of each test
  kubectl convoy release test shop --logs`,
	}
	cmd.Flags().BoolVar(&logs, "logs", false, "If true, print the logs of each test when all tests have finished.")
	addTimeoutFlag(cmd, &timeout, defaultTimeout)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Test(ctx, name, logs, timeout)
	})
}
