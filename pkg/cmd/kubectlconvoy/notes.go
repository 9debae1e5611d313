package kubectlconvoy

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) notesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "notes NAME",
		Short: "Print the notes of the chart of a Release",
		Long: `Print the NOTES.txt of a Release's chart, as it was rendered for the deployed
sync.

Notes may contain passwords, so the command requires permission to get
releaserevisions, which also contain the rendered Secrets.`,
		Example: `  # Print the notes of the Release shop
  kubectl convoy release notes shop`,
	}
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Notes(ctx, name)
	})
}
