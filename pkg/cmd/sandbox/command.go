// Package sandbox is the command line of convoy-sandbox.
package sandbox

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/kubelet"
	"github.com/convoy-release/convoy/pkg/internal/util/version"
)

// NewCommand returns the convoy-sandbox command.
func NewCommand() *cobra.Command {
	config := sandbox.Config{Node: sandbox.NodeAuto}
	cmd := &cobra.Command{
		Use:   "convoy-sandbox --dir DIR",
		Short: "Run a local Kubernetes cluster with convoy in the foreground",
		Long: `Run etcd, Kubernetes and convoy on the loopback address. The programs must be in
the same directory as convoy-sandbox.

When the cluster is ready, the sandbox writes the file DIR/env. Source that file
in another shell to set KUBECONFIG, PATH, GIT_URL and WEBHOOK_URL. Each Git
repository under DIR/git is served at $GIT_URL/<name>. The logs of the programs
are in DIR/logs.

Press Ctrl-C or send SIGTERM to stop the sandbox. To resume it with its data,
start it again with the same DIR.`,
		Version:           version.Get(),
		Args:              cobra.NoArgs,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := complete(&config); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return sandbox.Run(ctx, config, cmd.OutOrStdout())
		},
	}

	flags := cmd.Flags()
	flags.StringVar(&config.Dir, "dir", "", "Directory for all of the sandbox's state (required)")
	flags.Var(&config.Node, "node", "How Pods run: kubelet (in real containers), simulated (they report success without running), "+
		"none (they stay Pending), or auto (kubelet if this machine supports it, otherwise simulated)")
	flags.StringVar(&config.Chart, "chart", "", "Path to the Helm chart that defines the RBAC permissions of convoy's programs "+
		"(default ../artifacts/chart, relative to the directory of this program)")
	flags.Var(&config.Args, "arg", "Extra argument for one of the programs, such as kube-apiserver=--v=4 (repeatable)")
	flags.BoolVar(&config.Fsync, "fsync", false, "Make the etcd of Kubernetes sync each write to disk, as in a real cluster")
	flags.BoolVar(&config.WithoutConvoy, "without-convoy", false, "Run only Kubernetes, so that you can install convoy's Helm chart yourself")
	flags.StringArrayVar(&config.Images, "image", nil, "Container image archive to import into the node, if it runs a kubelet (repeatable)")

	cmd.AddCommand(&cobra.Command{
		Use:    kubelet.InitCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return kubelet.RunInit(cmd.Context()) },
	})
	return cmd
}

func complete(config *sandbox.Config) error {
	if config.Dir == "" {
		return errors.New("--dir is required")
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if executable, err = filepath.EvalSymlinks(executable); err != nil {
		return err
	}
	config.BinDir = filepath.Dir(executable)
	if config.Chart == "" {
		config.Chart = filepath.Join(config.BinDir, "..", "artifacts", "chart")
	}
	return nil
}
