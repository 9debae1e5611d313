package kubectlconvoy

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

const mutationsInput = `This takes the rights to get and update releases/mutations, and no other.

The input is one YAML or JSON document: a list of mutations, one alone, a list
under "mutations", or the whole Release. An unknown key or an empty input is an error.`

func (p plugin) getMutationsCommand() *cobra.Command {
	var format terminal.Format
	cmd := &cobra.Command{
		Use:     "get NAME",
		Short:   "Print a Release's mutations, in the form that set takes",
		Example: "  kubectl convoy release mutations get shop > mutations.yaml",
	}
	addOutputFlag(cmd, &format, terminal.FormatYAML, terminal.FormatJSON)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.GetMutations(ctx, name, format)
	})
}

func (p plugin) setMutationsCommand() *cobra.Command {
	return p.writingMutations(cli.MutationOptions{}, &cobra.Command{
		Use:   "set NAME (-f FILE | --from-string TEXT)",
		Short: "Replace all of a Release's mutations",
		Long:  "Replace all of a Release's mutations.\n" + mutationsInput,
		Example: `  kubectl convoy release mutations set shop -f mutations.yaml

  # Remove every mutation
  kubectl convoy release mutations set shop --from-string '[]'`,
	})
}

func (p plugin) addMutationsCommand() *cobra.Command {
	return p.writingMutations(cli.MutationOptions{Append: true}, &cobra.Command{
		Use:     "add NAME (-f FILE | --from-string TEXT)",
		Short:   "Add mutations after those that a Release has",
		Long:    "Add mutations after those that a Release has.\n" + mutationsInput,
		Example: "  kubectl convoy release mutations add shop --from-string '{type: syncWave, target: {kind: Job}, waveStrategy: {wave: 1}}'",
	})
}

func (p plugin) writingMutations(options cli.MutationOptions, cmd *cobra.Command) *cobra.Command {
	input := addInputFlags(cmd, "the mutations")
	cmd.MarkFlagsOneRequired("filename", "from-string")
	isDryRun := addDryRunFlag(cmd, "the mutations")
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		mutations, err := readInput(input, client, name, inputfile.ParseMutations)
		if err != nil {
			return err
		}
		options.DryRun = isDryRun()
		return client.SetMutations(ctx, name, mutations, options)
	})
}
