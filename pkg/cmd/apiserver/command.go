// Package apiserver is the command line of convoy-apiserver.
package apiserver

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/apiserver"
	"github.com/convoy-release/convoy/pkg/internal/logging"
	"github.com/convoy-release/convoy/pkg/internal/version"
)

// NewCommand returns the convoy-apiserver command.
func NewCommand() *cobra.Command {
	options := apiserver.NewOptions()
	command := &cobra.Command{
		Use:     "convoy-apiserver",
		Short:   "Serve convoy's API behind kube-apiserver",
		Version: version.Get(),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return options.Run(ctx)
		},
	}
	options.AddFlags(command.Flags())
	logging.AddFlags(command)
	command.AddCommand(newSnapshotCommand())
	command.CompletionOptions.DisableDefaultCmd = true
	return command
}
