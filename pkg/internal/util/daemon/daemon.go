// Package daemon contains the command-line code that convoy's servers share.
package daemon

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // for --logging-format=json

	"github.com/convoy-release/convoy/pkg/internal/util/version"
)

// NewCommand returns the command of a server, with the standard logging flags of Kubernetes components. SIGINT or SIGTERM
// cancels the context that is passed to run.
func NewCommand(program, summary string, addFlags func(*pflag.FlagSet), run func(context.Context) error) *cobra.Command {
	logging := logsapi.NewLoggingConfiguration()
	command := &cobra.Command{
		Use:               program,
		Short:             summary,
		Version:           version.Get(),
		Args:              cobra.NoArgs,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PreRunE:           func(*cobra.Command, []string) error { return logsapi.ValidateAndApply(logging, nil) },
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return run(ctx)
		},
	}
	addFlags(command.Flags())
	logsapi.AddFlags(logging, command.Flags())
	return command
}
