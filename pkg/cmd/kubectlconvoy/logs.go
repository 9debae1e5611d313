package kubectlconvoy

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) workloadLogsCommand() *cobra.Command {
	var options cli.WorkloadLogsOptions
	var prefix bool
	var targetContext string
	cmd := &cobra.Command{
		Use:   "logs NAME [KIND/NAME]",
		Short: "Print the logs of the Pods of a Release",
		Long: `Print the logs of all Pods of a Release, or of the Pods of one object that
"kubectl convoy release tree" shows. For the logs of a hook, use
"kubectl convoy release hook logs".

The command finds and reads the Pods with your own credentials. If the Release
deploys to another cluster, name your context for it with --target-context.

Control characters are printed as escape sequences, unless you add --raw.`,
		Example: `  # Print the last 20 lines from each Pod of the Release shop
  kubectl convoy release logs shop --tail=20

  # Print what the containers of the Deployment web wrote before they crashed
  kubectl convoy release logs shop deployment/web --previous

  # Follow a rollout in another cluster, including the Pods that start later
  kubectl convoy release logs shop deployment/web -f --target-context=production`,
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Container, "container", "c", "",
		"The container to read. Defaults to an init container that holds the Pod up, or else to the container that kubectl logs would read.")
	flags.BoolVar(&options.AllContainers, "all-containers", false, "If true, read all containers, including init containers.")
	flags.BoolVarP(&options.Follow, "follow", "f", false, "If true, stream the logs, including those of Pods and containers that start later.")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "If true, print the logs from before the last restart of each container.")
	flags.Int64Var(&options.Tail, "tail", -1, "The number of lines to print from the end of each log. -1 means all lines.")
	flags.DurationVar(&options.Since, "since", 0, "Print only the lines that are newer than this, such as 30s or 2h.")
	flags.BoolVar(&options.Timestamps, "timestamps", false, "If true, begin each line with its time.")
	flags.BoolVar(&prefix, "prefix", false, "Whether each line names its Pod and container. If not set, lines do so when there can be more than one.")
	flags.BoolVar(&options.Raw, "raw", false, "If true, do not escape control characters, such as those for colors.")
	flags.IntVar(&options.MaxStreams, "max-log-requests", 20, "The maximum number of containers to follow at the same time.")
	flags.StringVar(&targetContext, "target-context", "", "The kubeconfig context of the cluster that the Release deploys to, if that is another cluster.")
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("target-context", completionFrom(p.contexts)))
	return p.withObjectArgs(cmd, &options.Object, func(ctx context.Context, client *cli.Client, name string) error {
		switch {
		case options.Container != "" && options.AllContainers:
			return errors.New("--container cannot be used with --all-containers")
		case options.Follow && options.Previous:
			return errors.New("--follow cannot be used with --previous, because the previous container has exited")
		case options.Tail < -1:
			return errors.New("--tail must be -1 or greater")
		case options.Since < 0:
			return errors.New("--since must not be negative")
		case options.MaxStreams < 1:
			return errors.New("--max-log-requests must be at least 1")
		}
		if flags.Changed("prefix") {
			options.Prefix = &prefix
		}
		if err := errors.Join(checkNotEmpty(cmd, "container"), checkNotEmpty(cmd, "target-context")); err != nil {
			return err
		}
		if err := p.selectTarget(&options, client, targetContext); err != nil {
			return err
		}
		return client.WorkloadLogs(ctx, name, options)
	})
}

// selectTarget passes only --as and its companions on to the target cluster. The other connection flags, such as --token, are
// meant for the cluster that has the Release.
func (p plugin) selectTarget(options *cli.WorkloadLogsOptions, client *cli.Client, targetContext string) error {
	loader := p.config.ToRawKubeConfigLoader()
	kubeconfig, err := loader.RawConfig()
	if err != nil {
		return err
	}
	options.Servers = map[string]string{}
	for name, entry := range kubeconfig.Contexts {
		if cluster := kubeconfig.Clusters[entry.Cluster]; cluster != nil {
			options.Servers[name] = cluster.Server
		}
	}
	if targetContext == "" {
		return nil
	}
	if _, found := options.Servers[targetContext]; !found {
		return fmt.Errorf("--target-context: your kubeconfig has no context %q; to list the contexts, run: kubectl config get-contexts", targetContext)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(kubeconfig, targetContext, &clientcmd.ConfigOverrides{}, loader.ConfigAccess()).ClientConfig()
	if err != nil {
		return fmt.Errorf("--target-context: %w", err)
	}
	config.UserAgent, config.QPS = client.Config.UserAgent, client.Config.QPS
	if *p.config.Impersonate != "" {
		config.Impersonate = client.Config.Impersonate
	}
	options.Target = config
	return nil
}
