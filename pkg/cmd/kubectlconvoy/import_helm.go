package kubectlconvoy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

func (p plugin) importHelmCommand() *cobra.Command {
	var options cli.ImportHelmOptions
	var all bool
	var repositories []string
	cmd := &cobra.Command{
		Use:   "helm (NAME | --all) --repo URL",
		Short: "Convert Helm releases to Releases, and take them over",
		Long: `Convert a Helm release to a Release. The command reads the chart's name, its
version and the values from Helm's record in the cluster. Helm does not record
where the chart came from, so --repo is required.

By default, the command only prints the objects, including a Secret with the
values.

With --apply, the command creates the objects and compares the render with what
Helm deployed and with the cluster. If anything differs, it prints the diff and
stops. Otherwise the Release takes the objects over without changing them and
without running the chart's hooks. The command then hides Helm's records, so
that "helm uninstall" cannot delete the objects, and prints how to undo that.`,
		Example: `  # Print the objects that replace the Helm release db
  kubectl convoy import helm db --repo=oci://registry.example.com/charts -n shop

  # Take the release over
  kubectl convoy import helm db --repo=oci://registry.example.com/charts -n shop --apply

  # Take over all releases in the namespace, where the chart redis has a repository of its own
  kubectl convoy import helm --all --repo=https://charts.example.com --repo=redis=oci://registry.example.com/charts --apply`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all && len(args) == 0 || !all && len(args) == 1 && args[0] != "" {
				return nil
			}
			return fmt.Errorf("either the name of one Helm release or --all is required; usage: %s", cmd.UseLine())
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.AcceptDiff && !options.Apply {
				return errors.New("--accept-diff requires --apply")
			}
			if err := errors.Join(checkNewReleaseFlags(cmd), setRepositories(&options, repositories)); err != nil {
				return err
			}
			client, err := p.connect(cmd)
			if err != nil {
				return err
			}
			if options.Namespace = client.Namespace; !all {
				options.Name = args[0]
			}
			return client.ImportHelm(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "If true, import all Helm releases in the namespace.")
	flags.StringArrayVar(&repositories, "repo", nil,
		"The URL of the chart repository, OCI registry or Git repository that contains the chart. For the repository of a single chart, repeat the flag with CHART=URL.")
	flags.StringVar(&options.Chart, "chart", "", "The name of the chart in the repository. Defaults to the name in Helm's record.")
	flags.StringVar(&options.Path, "path", "", "The chart's directory in a Git repository. With --all, the directory that contains a directory for each chart.")
	addNewReleaseFlags(cmd, &options.Options)
	cmd.MarkFlagsMutuallyExclusive("all", "chart")
	flags.BoolVar(&options.Apply, "apply", false, "If true, create the objects and take the release over, instead of printing the objects.")
	flags.BoolVar(&options.AcceptDiff, "accept-diff", false,
		"If true, take the release over even if that changes objects. A render that differs from Helm's is deployed as an upgrade, with its hooks.")
	addTimeoutFlag(cmd, &options.Timeout, defaultTimeout)
	return cmd
}

// setRepositories parses the values of --repo, which have the form URL or CHART=URL.
func setRepositories(options *cli.ImportHelmOptions, values []string) error {
	options.URLs = map[string]string{}
	for _, value := range values {
		chart, url, found := strings.Cut(value, "=")
		if !found || strings.ContainsAny(chart, ":/") {
			chart, url = "", value
		}
		if _, isRepeated := options.URLs[chart]; isRepeated || url == "" {
			return errors.New("--repo must be one URL, and at most one CHART=URL for each chart")
		}
		options.URLs[chart] = url
	}
	options.URL = options.URLs[""]
	return nil
}
