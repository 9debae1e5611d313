package kubectlconvoy

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

func (p plugin) overviewCommand() *cobra.Command {
	var options cli.OverviewOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List the Releases, beginning with those that need a person",
		Long: `List the Releases of a namespace, or of all namespaces, each with its cause in
one line. The Releases that need a person come first, then those that are still
in progress or waiting, and then those that are Ready. The last line counts them.

The exit status is 0 whatever the state of the Releases is. The command requires
only permission to list releases.`,
		Example: `  # List the Releases in all namespaces
  kubectl convoy status -A

  # List the Releases of one team, with the command to run next for each
  kubectl convoy status -A -l team=payments -o wide`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %[1]q; to show one Release, run: kubectl convoy release status %[1]s", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := p.connect(cmd)
			if err != nil {
				return err
			}
			return client.Overview(cmd.Context(), options)
		},
	}
	cmd.Flags().BoolVarP(&options.AllNamespaces, "all-namespaces", "A", false, "If true, list the Releases in all namespaces.")
	cmd.Flags().StringVarP(&options.Selector, "selector", "l", "", "A label selector for the Releases, such as team=payments.")
	addOutputFlag(cmd, &options.Format, terminal.FormatTable, terminal.FormatWide, terminal.FormatYAML, terminal.FormatJSON)
	return cmd
}
