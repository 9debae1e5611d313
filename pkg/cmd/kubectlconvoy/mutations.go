package kubectlconvoy

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

const mutationsInputHelp = `The input is one YAML or JSON document in one of these forms:

  * A list of mutations
  * A single mutation
  * A list of mutations under the key "mutations"
  * A complete Release, of which only the mutations field is used

An unknown field or an empty input is an error. The command requires only
permission to get and update releases/mutations.`

func (p plugin) getMutationsCommand() *cobra.Command {
	var format terminal.Format
	cmd := &cobra.Command{
		Use:   "get NAME",
		Short: "Print the mutations of a Release",
		Long: `Print the mutations of a Release. Mutations modify the rendered objects before
convoy applies them. You can edit the output and pass it to "kubectl convoy
release mutations set".`,
		Example: `  # Save the mutations of the Release shop to a file
  kubectl convoy release mutations get shop > mutations.yaml`,
	}
	addOutputFlag(cmd, &format, terminal.FormatYAML, terminal.FormatJSON)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.GetMutations(ctx, name, format)
	})
}

func (p plugin) setMutationsCommand() *cobra.Command {
	return p.writeMutationsCommand(cli.MutationOptions{}, &cobra.Command{
		Use:   "set NAME (-f FILE | --from-string TEXT)",
		Short: "Replace all mutations of a Release",
		Long: `Replace all mutations of a Release. Mutations that are not in the input are
removed.

` + mutationsInputHelp,
		Example: `  # Replace the mutations of the Release shop
  kubectl convoy release mutations set shop -f mutations.yaml

  # Remove all mutations
  kubectl convoy release mutations set shop --from-string='[]'`,
	})
}

func (p plugin) addMutationsCommand() *cobra.Command {
	return p.writeMutationsCommand(cli.MutationOptions{Append: true}, &cobra.Command{
		Use:   "add NAME (-f FILE | --from-string TEXT)",
		Short: "Append mutations to a Release",
		Long: `Append mutations to a Release. The new mutations run after the existing ones.

` + mutationsInputHelp,
		Example: `  # Append the mutations in a file to the Release shop
  kubectl convoy release mutations add shop -f mutations.yaml

  # Move all Jobs of the Release shop to wave 1
  kubectl convoy release mutations add shop --from-string='{type: syncWave, target: {kind: Job}, waveStrategy: {wave: 1}}'`,
	})
}

func (p plugin) writeMutationsCommand(options cli.MutationOptions, cmd *cobra.Command) *cobra.Command {
	input := addInputFlags(cmd, "the mutations")
	cmd.MarkFlagsOneRequired("filename", "from-string")
	isDryRun := addDryRunFlag(cmd, "the mutations")
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		mutations, err := readInput(input, client, name, inputfile.ParseMutations)
		if err != nil {
			return err
		}
		options.DryRun = isDryRun()
		return client.SetMutations(ctx, name, mutations, options)
	})
}
