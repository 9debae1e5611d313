package kubectlconvoy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

func (p plugin) getCommand() *cobra.Command {
	var format terminal.Format
	cmd := &cobra.Command{
		Use:     "get NAME",
		Short:   "Print a Release's hooks, in the form that set takes",
		Example: "  kubectl convoy release lifecycle get shop > hooks.yaml",
	}
	addOutputFlag(cmd, &format, terminal.FormatYAML, terminal.FormatJSON)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.GetLifecycle(ctx, name, format)
	})
}

func (p plugin) setCommand() *cobra.Command {
	var wait cli.Wait
	cmd := &cobra.Command{
		Use:   "set NAME (-f FILE | --from-string TEXT)",
		Short: "Replace all of a Release's hooks",
		Long: `Replace all of a Release's hooks. This takes the rights to get and update
releases/lifecycle, and no other.

The input is one YAML or JSON document: the phases, the same under "lifecycle",
or the whole Release. An unknown key or an empty input is an error.`,
		Example: `  # Replace the hooks, and wait for those that this makes run
  kubectl convoy release lifecycle set shop -f hooks.yaml --wait

  # Remove every hook
  kubectl convoy release lifecycle set shop --from-string '{}'`,
	}
	input := addInputFlags(cmd, "the hooks")
	cmd.MarkFlagsOneRequired("filename", "from-string")
	isDryRun := addDryRunFlag(cmd, "the hooks")
	addWaitFlags(cmd, &wait, "Wait for the hooks that this makes run, and fail if one fails")
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		options := cli.SetOptions{DryRun: isDryRun(), Wait: wait}
		if options.DryRun && wait.Enabled {
			return errors.New("a dry run leaves nothing to --wait for")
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
		Short: "Show the order of a Release's hooks and the result of each if, without running anything",
		Long: `Show the order of a Release's hooks and the result of each if, without running
anything. With -o yaml, show the workloads as convoy would create them.

The Cluster and the stored render are read with your rights. What depends on one
that you may not read is shown as unknown.`,
		Example: "  kubectl convoy release lifecycle plan shop -f hooks.yaml -o yaml",
	}
	input := addInputFlags(cmd, "the hooks")
	addOutputFlag(cmd, &format, terminal.FormatTable, terminal.FormatYAML)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		hooks, err := readInput(input, client, name, inputfile.ParseLifecycle)
		if err != nil {
			return err
		}
		return client.Plan(ctx, name, hooks, format)
	})
}
