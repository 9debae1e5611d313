package kubectlconvoy

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

// treeTimeout is longer than the controller manager works on a tree, and shorter than the request exists.
const treeTimeout = 45 * time.Second

func (p plugin) treeCommand() *cobra.Command {
	var format terminal.Format
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "tree NAME [KIND/NAME]",
		Short: "Show the objects of a Release, with their ReplicaSets, Jobs and Pods",
		Long: `Show the objects in the current sync of a Release, and the ReplicaSets, Jobs and
Pods below them, each with its health. With KIND/NAME, show only that object and
what is below it.

convoy reads the target cluster with the identity of the Release's Cluster, so
you need no access to that cluster. The command requires permission to create
releases/treerequest. It warns if a part of the tree cannot be read.`,
		Example: `  # Show the objects and Pods of the Release shop
  kubectl convoy release tree shop

  # Show only the Deployment web and its Pods
  kubectl convoy release tree shop deployment/web`,
	}
	addOutputFlag(cmd, &format, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	addTimeoutFlag(cmd, &timeout, treeTimeout)
	var spec core.TreeRequestSpec
	return p.withObjectArgs(cmd, &spec.Object, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Tree(ctx, name, spec, format, timeout)
	})
}

// withObjectArgs is withReleaseArg for a command that also accepts [KIND/NAME], which it stores in object.
func (p plugin) withObjectArgs(cmd *cobra.Command, object **core.ResourceSelector, run releaseFunc) *cobra.Command {
	p.withReleaseArg(cmd, run)
	checkName, runWithName := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 {
			return checkName(cmd, args)
		}
		selector, err := inputfile.ParseResource(args[1])
		if *object = &selector; err != nil {
			return err
		}
		return checkName(cmd, append([]string{args[0]}, args[2:]...))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runWithName(cmd, args[:1]) }
	return cmd
}
