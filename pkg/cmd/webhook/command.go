// Package webhook provides the convoy-webhook command.
package webhook

import (
	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/webhook"
)

// NewCommand returns the convoy-webhook command.
func NewCommand() *cobra.Command {
	var options webhook.Options
	return daemon.NewCommand("convoy-webhook", "Receive HTTP requests and GitHub events, and fire Triggers or have sources polled for them", options.AddFlags, options.Run)
}
