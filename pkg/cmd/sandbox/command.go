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
		Short: "Run a whole cluster, with convoy in it, in the foreground",
		Long: `Run etcd, Kubernetes and convoy on loopback, from the programs beside this one.

When all is ready, DIR/env exports KUBECONFIG, PATH and GIT_URL. Each Git
repository under DIR/git is served at $GIT_URL/<name>, and the programs' logs
are in DIR/logs. SIGINT or SIGTERM stops the sandbox, and starting it on the
same DIR resumes it.`,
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
	flags.Var(&config.Node, "node", "What runs Pods: kubelet (real containers), simulated, none, or auto for a kubelet where one works")
	flags.StringVar(&config.Chart, "chart", "", "Helm chart that gives convoy's programs their rights (default ../artifacts/chart from this program)")
	flags.Var(&config.Args, "arg", "Further argument for a program, as in kube-apiserver=--v=4 (repeatable)")
	flags.BoolVar(&config.Fsync, "fsync", false, "Have Kubernetes' etcd wait for the disk, as it would in a real cluster")
	flags.BoolVar(&config.WithoutConvoy, "without-convoy", false, "Run Kubernetes alone, for convoy's chart to be installed in")
	flags.StringArrayVar(&config.Images, "image", nil, "Image archive for the kubelet's node to import (repeatable)")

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
