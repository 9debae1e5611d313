// Package logging gives convoy's servers the logging flags of Kubernetes' own.
package logging

import (
	"github.com/spf13/cobra"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // for --logging-format=json
)

// AddFlags adds --logging-format, -v and their kin to a command, and applies them before it runs.
func AddFlags(command *cobra.Command) {
	config := logsapi.NewLoggingConfiguration()
	logsapi.AddFlags(config, command.Flags())
	command.PreRunE = func(*cobra.Command, []string) error { return logsapi.ValidateAndApply(config, nil) }
}
