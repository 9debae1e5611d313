// Package apiserver is the command line of convoy-apiserver.
package apiserver

import (
	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/apiserver"
	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
)

// NewCommand returns the convoy-apiserver command.
func NewCommand() *cobra.Command {
	options := apiserver.NewOptions()
	command := daemon.NewCommand("convoy-apiserver", "Serve convoy's API behind kube-apiserver", options.AddFlags, options.Run)
	command.AddCommand(newSnapshotCommand())
	return command
}
