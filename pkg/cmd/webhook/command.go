// Package webhook is the command line of convoy-webhook.
package webhook

import (
	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/webhook"
)

// NewCommand returns the convoy-webhook command.
func NewCommand() *cobra.Command {
	var options webhook.Options
	return daemon.NewCommand("convoy-webhook", "Fire Triggers for HTTP calls and GitHub's events", options.AddFlags, options.Run)
}
