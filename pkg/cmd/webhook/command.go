// Package webhook is the command line of convoy-webhook.
package webhook

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/logging"
	"github.com/convoy-release/convoy/pkg/internal/version"
	"github.com/convoy-release/convoy/pkg/internal/webhook"
)

// NewCommand returns the convoy-webhook command.
func NewCommand() *cobra.Command {
	var options webhook.Options
	command := &cobra.Command{
		Use:     "convoy-webhook",
		Short:   "Fire Triggers for HTTP calls and GitHub's events",
		Version: version.Get(),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return options.Run(ctx)
		},
	}
	command.CompletionOptions.DisableDefaultCmd = true
	options.AddFlags(command.Flags())
	logging.AddFlags(command)
	return command
}
