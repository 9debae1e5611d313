// Package kubectlconvoy defines the commands, flags and help of the kubectl-convoy plugin.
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
	_ "k8s.io/client-go/plugin/pkg/client/auth" // Support the same authentication plugins as kubectl.
	"k8s.io/client-go/rest"

	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	extensionsclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/version"
)

// NewCommand returns the kubectl-convoy command. The command prints its own errors. If the process should exit with a specific
// status, the command returns a CodeExitError from k8s.io/utils/exec. Any other error means exit status 1.
func NewCommand() *cobra.Command {
	p := plugin{config: genericclioptions.NewConfigFlags(true)}
	cmd := group("kubectl-convoy", "Inspect, sync and roll back convoy Releases, and manage their hooks",
		group("release", "Create, inspect, sync, pin and roll back a Release",
			p.createCommand(),
			p.statusCommand(),
			p.syncCommand(), p.approveCommand(), p.rejectCommand(),
			p.previewCommand(), p.diffCommand(), p.healthCommand(), p.historyCommand(), p.testCommand(),
			p.pinCommand(), p.unpinCommand(), p.rollbackCommand(),
			p.suspendCommand(), p.resumeCommand(),
			p.notesCommand(),
			p.treeCommand(), p.workloadLogsCommand(),
			group("mutations", "View or change the mutations that modify a Release's rendered objects",
				p.getMutationsCommand(), p.setMutationsCommand(), p.addMutationsCommand()),
			group("lifecycle", "View, replace or preview the hooks of a Release", p.getLifecycleCommand(), p.setLifecycleCommand(), p.planCommand()),
			group("hook", "List hook runs, print their logs, and retry or skip hooks",
				p.listRunsCommand(), p.logsCommand(), p.retryCommand(), p.skipCommand()),
		),
		p.overviewCommand(), p.uiCommand(),
		group("notifier", "Test where notifications are sent", p.testNotifierCommand()),
		group("fleet", "Follow, approve, promote and roll back the rollout of a Fleet",
			p.fleetStatusCommand(), p.fleetDiffCommand(), p.fleetApproveCommand(), p.fleetRejectCommand(),
			p.fleetPromoteCommand(), p.fleetRollbackCommand(), p.fleetHistoryCommand()),
		group("import", "Convert the objects of another delivery tool to convoy objects", p.importArgoCDCommand(), p.importHelmCommand(), p.importFluxCommand()),
		p.renderCommand(), renderWorkerCommand(),
		&cobra.Command{
			Use:               "version",
			Short:             "Print the version of the plugin",
			Example:           "  # Print the version of the plugin\n  kubectl convoy version",
			Args:              cobra.NoArgs,
			ValidArgsFunction: cobra.NoFileCompletions,
			Run:               func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "kubectl-convoy", version.Get()) },
		},
	)
	cmd.Long = `Inspect, sync and roll back convoy Releases, and manage their hooks.

A Release deploys a Helm chart, a kustomization or other manifests to a cluster.
The commands use these terms:

  render   The objects that convoy produces from the sources of a Release
  sync     One numbered attempt to apply a render
  wave     A group of objects that a sync applies together
  hook     A Job or Pod that runs at a fixed point of a sync or a deletion
  run      One attempt of a hook

To edit or delete Releases, use the usual kubectl commands.`
	cmd.Example = `  # List the Releases in all namespaces, and see which of them need a person
  kubectl convoy status -A

  # Show the progress of the Release shop
  kubectl convoy release status shop

  # Print the logs of the hook migrate of the Release shop
  kubectl convoy release hook logs shop migrate`
	cmd.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl convoy"}
	cmd.SilenceUsage = true
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return explainFlagError(err) })
	cmd.SetErr(terminal.NewEscapingWriter(os.Stderr))
	p.config.AddFlags(cmd.PersistentFlags())
	p.completeConfigFlags(cmd)

	// kubectl completes a plugin's arguments by running kubectl_complete-convoy, which is a link to this program.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		cmd.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	return cmd
}

// group returns a command that only contains subcommands. The command rejects an unknown subcommand, because by default cobra
// would print the help and exit with status 0.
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

// noUnknownCommand works like cobra.NoArgs, and also lists the available subcommands in its error.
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
	return fmt.Errorf("%w; available commands: %s", err, strings.Join(known, ", "))
}

// plugin contains kubectl's global flags, which all commands share.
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
	// Turn off client-side rate limiting. The commands that poll already wait between requests.
	config.QPS = -1

	client := &cli.Client{IOStreams: streamsOf(cmd), Config: config}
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
	extensions, err := extensionsclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	client.Pods, client.Namespaces, client.Policies = host, host.Namespaces(), extensions.ReleasePolicies()
	return client, nil
}

func streamsOf(cmd *cobra.Command) genericiooptions.IOStreams {
	return genericiooptions.IOStreams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), ErrOut: cmd.ErrOrStderr()}
}

// nameArgs checks the arguments of a command whose first argument is the name of an object.
func nameArgs(kind string, maxArgs int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("the name of a %s is required; usage: %s", kind, cmd.UseLine())
		case len(args) > maxArgs:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[maxArgs], cmd.UseLine())
		}
		return nil
	}
}

// releaseFunc runs a command on the Release that is named by the first argument.
type releaseFunc func(ctx context.Context, client *cli.Client, name string) error

// withReleaseArg sets up the argument check, shell completion and RunE of a command whose only argument is NAME.
func (p plugin) withReleaseArg(cmd *cobra.Command, run releaseFunc) *cobra.Command {
	return p.withHookArgs(cmd, nil, run)
}

// withHookArgs sets up the argument check, shell completion and RunE of a command whose first argument is NAME. If filter is not
// nil, the command also accepts [HOOK] and --phase, and stores them in filter.
func (p plugin) withHookArgs(cmd *cobra.Command, filter *cli.HookFilter, run releaseFunc) *cobra.Command {
	maxArgs := 1
	if filter != nil {
		maxArgs = 2
		addPhaseFlag(cmd, &filter.Phase)
	}
	cmd.Args = nameArgs("Release", maxArgs)
	cmd.ValidArgsFunction = p.completeArguments(filter)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := p.connect(cmd)
		if err != nil {
			return err
		}
		if len(args) > 1 {
			filter.Name = args[1]
		}
		// The commands print a Release as release/NAME, so they accept that form too.
		return run(cmd.Context(), client, strings.TrimPrefix(args[0], "release/"))
	}
	return cmd
}
