// Package kubectlconvoy is the command line of kubectl-convoy.
package kubectlconvoy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The credentials that work for kubectl work here.
	"k8s.io/client-go/rest"

	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/version"
)

// NewCommand returns the kubectl-convoy command. It prints its own errors. One that asks for an exit status
// other than 1 is a CodeExitError of k8s.io/utils/exec.
func NewCommand() *cobra.Command {
	p := plugin{config: genericclioptions.NewConfigFlags(true)}
	cmd := group("kubectl-convoy", "Inspect, sync and roll back convoy's Releases, and manage their hooks",
		group("release", "Work with a Release; kubectl itself creates, lists, edits and deletes them",
			p.statusCommand(),
			p.syncCommand(), p.approveCommand(),
			p.previewCommand(), p.diffCommand(), p.healthCommand(), p.historyCommand(),
			p.pinCommand(), p.unpinCommand(), p.rollbackCommand(),
			group("mutations", "Read, replace and add to a Release's mutations",
				p.getMutationsCommand(), p.setMutationsCommand(), p.addMutationsCommand()),
			group("lifecycle", "Read, replace and try out a Release's hooks", p.getCommand(), p.setCommand(), p.planCommand()),
			group("hook", "Look into, retry and skip the runs of a Release's hooks",
				p.listCommand(), p.logsCommand(), p.retryCommand(), p.skipCommand()),
		),
		group("import", "Translate another tool's objects into convoy's", p.importArgoCDCommand()),
		&cobra.Command{
			Use:               "version",
			Short:             "Print the plugin's version",
			Args:              cobra.NoArgs,
			ValidArgsFunction: cobra.NoFileCompletions,
			Run:               func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "kubectl-convoy", version.Get()) },
		},
	)
	cmd.Example = `  # Releases are created, listed, edited and deleted by kubectl itself
  kubectl get releases

  kubectl convoy release status shop
  kubectl convoy release hook logs shop migrate`
	cmd.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl convoy"}
	cmd.SilenceUsage = true
	cmd.SetErr(terminal.Escaping(os.Stderr))
	p.config.AddFlags(cmd.PersistentFlags())
	p.completeConfigFlags(cmd)

	// kubectl completes a plugin's arguments by running kubectl_complete-convoy, which is a link to this program.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		cmd.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	return cmd
}

// group returns a command that only holds others. Left to itself, cobra would answer a mistyped one with exit status 0.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  noUnknownCommand,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// noUnknownCommand is cobra.NoArgs, with the commands that there are in its error.
func noUnknownCommand(cmd *cobra.Command, args []string) error {
	err := cobra.NoArgs(cmd, args)
	if err == nil {
		return nil
	}
	var known []string
	for _, command := range cmd.Commands() {
		if command.IsAvailableCommand() {
			known = append(known, command.Name())
		}
	}
	return fmt.Errorf("%w; its commands are %s", err, strings.Join(known, ", "))
}

// plugin holds kubectl's flags, which all commands share.
type plugin struct {
	config *genericclioptions.ConfigFlags
}

func (p plugin) connect(cmd *cobra.Command) (*cli.Client, error) {
	config, err := p.config.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "kubectl-convoy/" + version.Get()
	config.WarningHandler = rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	// The commands pace their own polling.
	config.QPS = -1

	client := &cli.Client{IOStreams: streamsOf(cmd)}
	if client.Namespace, _, err = p.config.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, err
	}
	if client.Convoy, err = coreclient.NewForConfig(config); err != nil {
		return nil, err
	}
	host, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	client.Pods, client.Namespaces = host, host.Namespaces()
	return client, nil
}

func streamsOf(cmd *cobra.Command) genericiooptions.IOStreams {
	return genericiooptions.IOStreams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), ErrOut: cmd.ErrOrStderr()}
}

// action is what a command does to the Release that its first argument names.
type action func(ctx context.Context, client *cli.Client, name string) error

// onRelease completes a command that takes NAME.
func (p plugin) onRelease(cmd *cobra.Command, run action) *cobra.Command {
	return p.onHook(cmd, nil, run)
}

// onHook completes a command that takes NAME and, if there is a filter to fill, [HOOK] and --phase.
func (p plugin) onHook(cmd *cobra.Command, filter *cli.HookFilter, run action) *cobra.Command {
	most := 1
	if filter != nil {
		most = 2
		addPhaseFlag(cmd, &filter.Phase)
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
	cmd.ValidArgsFunction = p.completeArguments(filter)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := p.connect(cmd)
		if err != nil {
			return err
		}
		if len(args) > 1 {
			filter.Name = args[1]
		}
		// The commands print a Release as release/NAME, and so take that too.
		return run(cmd.Context(), client, strings.TrimPrefix(args[0], "release/"))
	}
	return cmd
}
