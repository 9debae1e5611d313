package kubectlconvoy

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/web"
)

type uiOptions struct {
	port           uint16
	open, readOnly bool
	targetContexts map[string]string
}

func (p plugin) uiCommand() *cobra.Command {
	var options uiOptions
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a web page that shows the Releases, approvals and Fleets",
		Long: `Serve a web page on 127.0.0.1, and open it in your browser. The page shows the
Releases, approvals and Fleets that you may see, and lets you sync, approve and
roll back. It uses the credentials in your kubeconfig, and has no permissions of
its own.

Anyone on this machine who has the printed address can act as you, until you stop
the command with Ctrl-C.`,
		Example: `  # Open the page
  kubectl convoy ui

  # Print the address of a page that cannot change anything
  kubectl convoy ui --read-only --open=false

  # Also show the logs and Events of what is deployed to the Cluster production
  kubectl convoy ui --target-context=production=my-production-context`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return p.serveUI(cmd, options) },
	}
	cmd.Flags().Uint16Var(&options.port, "port", 0, "The port to listen on. By default, a free port is used.")
	cmd.Flags().BoolVar(&options.open, "open", true, "If true, open the page in your browser.")
	cmd.Flags().BoolVar(&options.readOnly, "read-only", false, "If true, turn off all actions.")
	cmd.Flags().StringToStringVar(&options.targetContexts, "target-context", nil,
		"The kubeconfig context with which to read Events, logs and YAML from an agentless Cluster, given as CLUSTER=CONTEXT. Can be repeated.")
	return cmd
}

func (p plugin) serveUI(cmd *cobra.Command, options uiOptions) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	client, err := p.connect(cmd)
	if err != nil {
		return err
	}
	kubeconfig, err := p.config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return err
	}
	targets := map[string]web.Target{}
	for cluster, name := range options.targetContexts {
		var selected cli.WorkloadLogsOptions
		if err := p.selectTarget(&selected, client, name); err != nil {
			return err
		}
		targets[cluster] = web.Target{Context: name, Config: selected.Target}
	}
	session, err := web.NewSession(ctx, web.SessionOptions{
		Client: client, Context: cmp.Or(*p.config.APIServer, *p.config.ClusterName, *p.config.Context, kubeconfig.CurrentContext),
		ReadOnly: options.readOnly, Flags: p.identityFlags(), Targets: targets,
	})
	if err != nil {
		return err
	}
	server, err := web.Listen(options.port, session)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), server.URL())
	fmt.Fprintln(cmd.ErrOrStderr(), "Serving the page at this address until you press Ctrl-C. Do not share the address: it acts with your credentials.")
	if options.open {
		// Some browsers do not return until they are closed.
		go func() {
			browser.Stdout = os.Stderr
			if err := browser.OpenURL(server.LaunchURL()); err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Cannot start a browser (%v). Open the address yourself.\n", err)
			}
		}()
	}
	return server.Serve(ctx)
}

// identityFlags returns the given flags that select a cluster or a user. It leaves out credentials, because the page shows the flags.
func (p plugin) identityFlags() (flags []string) {
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, name, value)
			}
		}
	}
	add("--kubeconfig", *p.config.KubeConfig)
	add("--context", *p.config.Context)
	add("--cluster", *p.config.ClusterName)
	add("--server", *p.config.APIServer)
	add("--user", *p.config.AuthInfoName)
	add("--as", *p.config.Impersonate)
	add("--as-group", *p.config.ImpersonateGroup...)
	return flags
}
