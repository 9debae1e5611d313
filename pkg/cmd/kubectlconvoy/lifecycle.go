package kubectlconvoy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

func (p plugin) getLifecycleCommand() *cobra.Command {
	var format terminal.Format
	cmd := &cobra.Command{
		Use:   "get NAME",
		Short: "Print the hooks of a Release",
		Long: `Print the hooks in the lifecycle field of a Release. You can edit the output and
pass it to "kubectl convoy release lifecycle set".`,
		Example: `  # Save the hooks of the Release shop to a file
  kubectl convoy release lifecycle get shop > hooks.yaml

  # Print the hooks as JSON
  kubectl convoy release lifecycle get shop -o json`,
	}
	addOutputFlag(cmd, &format, terminal.FormatYAML, terminal.FormatJSON)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.GetLifecycle(ctx, name, format)
	})
}

func (p plugin) setLifecycleCommand() *cobra.Command {
	var wait cli.Wait
	cmd := &cobra.Command{
		Use:   "set NAME (-f FILE | --from-string TEXT)",
		Short: "Replace all hooks of a Release",
		Long: `Replace all hooks in the lifecycle field of a Release. Hooks that are not in the
input are removed.

The input is one YAML or JSON document in one of these forms:

  * The phases, such as preSync and postSync, at the top level
  * The phases under the key "lifecycle"
  * A complete Release, of which only the lifecycle field is used

An unknown field or an empty input is an error. The command requires only
permission to get and update releases/lifecycle.`,
		Example: `  # Replace the hooks of the Release shop, and wait for the hooks that run as a result
  kubectl convoy release lifecycle set shop -f hooks.yaml --wait

  # Validate the hooks on the server without storing them
  kubectl convoy release lifecycle set shop -f hooks.yaml --dry-run=server

  # Remove all hooks
  kubectl convoy release lifecycle set shop --from-string='{}'`,
	}
	input := addInputFlags(cmd, "the hooks")
	cmd.MarkFlagsOneRequired("filename", "from-string")
	isDryRun := addDryRunFlag(cmd, "the hooks")
	addWaitFlags(cmd, &wait, "If true, wait for the hooks that run because of this change, and exit with an error if any of them fails.")
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		options := cli.SetLifecycleOptions{DryRun: isDryRun(), Wait: wait}
		if options.DryRun && wait.Enabled {
			return errors.New("--wait cannot be used with --dry-run=server, because a dry run starts no hooks")
		}
		hooks, err := readInput(input, client, name, inputfile.ParseLifecycle)
		if err != nil {
			return err
		}
		return client.SetLifecycle(ctx, name, hooks, options)
	})
}

func (p plugin) planCommand() *cobra.Command {
	var format terminal.Format
	cmd := &cobra.Command{
		Use:   "plan NAME [-f FILE]",
		Short: "Show which hooks would run and in what order",
		Long: `Show the hooks of a Release in the order in which they would start, and whether
the "if" condition of each hook is true. The command does not run any hook or
change anything. With -o yaml, it prints the Jobs and Pods that convoy would
create.

The command reads the Cluster and the stored render (a ReleaseRevision) with
your credentials. If you do not have permission to read them, results that
depend on them are shown as unknown.`,
		Example: `  # Show which hooks of the Release shop would run
  kubectl convoy release lifecycle plan shop

  # Print the Jobs and Pods that convoy would create for the hooks in hooks.yaml
  kubectl convoy release lifecycle plan shop -f hooks.yaml -o yaml`,
	}
	input := addInputFlags(cmd, "the hooks")
	addOutputFlag(cmd, &format, terminal.FormatTable, terminal.FormatYAML)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		hooks, err := readInput(input, client, name, inputfile.ParseLifecycle)
		if err != nil {
			return err
		}
		return client.Plan(ctx, name, hooks, format)
	})
}
