package kubectlconvoy

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

// addWaitForFlag adds --wait-for to a command that has --wait.
func addWaitForFlag(cmd *cobra.Command, wait *cli.Wait) {
	var waitFor string
	enumFlag[string]{&waitFor, []string{"ready"}, toString[string]}.addTo(cmd, "wait-for", "",
		"Wait until the Release is Ready at this sync, and exit with an error if the sync becomes degraded, is rolled back or replaced, "+
			"or fails with no retry left. Implies --wait.")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case waitFor == "":
		case cmd.Flags().Changed("wait") && !wait.Enabled:
			return errors.New("--wait-for cannot be used with --wait=false")
		default:
			wait.Enabled, wait.ForReady = true, true
		}
		return nil
	}
}
