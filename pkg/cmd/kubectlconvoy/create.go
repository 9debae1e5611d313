package kubectlconvoy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/newrelease"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

func (p plugin) createCommand() *cobra.Command {
	var options cli.CreateOptions
	var values valuesFlags
	cmd := &cobra.Command{
		Use:   "create NAME --repo URL (--chart NAME [--version V] | --path DIR [--ref R])",
		Short: "Create a Release from a chart or a directory in a repository",
		Long: `Create a Release from a chart repository, an OCI registry or a Git repository.

The command also creates a Cluster and a source, unless the namespace has ones
that fit. It stores the values in the Secret NAME-helm-values. The Release syncs
automatically, prunes, and uses the default health rules.

The command waits until the target cluster has accepted the objects, and prints
the chart's notes. If the Cluster's identity is missing permissions, it prints
the commands that grant them. If the Release cannot be rendered, it deletes what
it has created.`,
		Example: `  # Deploy a chart from a chart repository, and wait until it is Ready
  kubectl convoy release create shop --repo=https://charts.example.com --chart=shop --version=1.2.0 -f values.yaml --wait

  # Deploy a chart from an OCI registry to a new namespace
  kubectl convoy release create db --repo=oci://registry.example.com/charts/postgresql --set auth.database=shop -n shop --create-namespace

  # Deploy a directory of a Git repository as the ServiceAccount deployer
  kubectl convoy release create shop --repo=https://git.example.com/shop.git --path=deploy --ref=main --service-account=deployer

  # Only print the objects
  kubectl convoy release create shop --repo=https://charts.example.com --chart=shop --dry-run=client -o yaml`,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.URL, "repo", "", "The URL of a chart repository, an OCI registry or a Git repository.")
	flags.StringVar(&options.Chart, "chart", "", "The name of the chart in a chart repository or an OCI registry.")
	flags.StringVar(&options.Version, "version", "", "The version of the chart, or a range of versions. By default, the Release always follows the highest version.")
	flags.StringVar(&options.Path, "path", "", "The directory to deploy, in a Git repository or an OCI artifact. Use . for the root.")
	addNewReleaseFlags(cmd, &options.Options)
	cmd.MarkFlagsMutuallyExclusive("version", "path")
	types := []core.ContentType{core.ContentHelm, core.ContentKustomize, core.ContentManifests, core.ContentAuto}
	enumFlag[core.ContentType]{&options.Type, types, toString[core.ContentType]}.addTo(cmd, "type", "",
		"How to render --path. The default is helm, or auto if the directory turns out to have no Chart.yaml.")
	values.addTo(cmd)
	flags.BoolVar(&options.CreateNamespace, "create-namespace", false, "If true, create the namespace if it does not exist.")
	addWaitFlags(cmd, &options.Wait, "If true, print the progress of the first sync, and wait until the Release is Ready.")
	dryRun, format := "none", terminal.FormatYAML
	enumFlag[string]{&dryRun, []string{"none", "client"}, toString[string]}.addTo(cmd, "dry-run", "",
		"If client, only print the objects, and do not connect to the cluster.")
	addOutputFlag(cmd, &format, terminal.FormatYAML)

	p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) (err error) {
		options.Name, options.Namespace, options.DryRun = name, client.Namespace, dryRun == "client"
		switch {
		case options.Wait.Enabled && (options.Manual || options.DryRun):
			return errors.New("--wait cannot be used with --manual or --dry-run=client, because no sync starts")
		case flags.Changed("output") && !options.DryRun:
			return errors.New("--output requires --dry-run=client")
		}
		if err := errors.Join(checkNewReleaseFlags(cmd), checkNotEmpty(cmd, "version")); err != nil {
			return err
		}
		if options.Values, err = values.read(cmd); err != nil {
			return err
		}
		return client.Create(ctx, options)
	})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return cmd
}

// addNewReleaseFlags adds the flags that "release create" and "import helm" share. The command must have --repo, --chart and --path.
func addNewReleaseFlags(cmd *cobra.Command, options *newrelease.Options) {
	flags := cmd.Flags()
	flags.StringVar(&options.Ref, "ref", "", "The branch, tag or commit that contains --path. Defaults to the repository's HEAD.")
	flags.BoolVar(&options.PlainHTTP, "plain-http", false, "If true, connect to the OCI registry over HTTP instead of HTTPS.")
	flags.BoolVar(&options.SkipCRDs, "skip-crds", false, "If true, do not apply the CRDs in the chart's crds/ directory.")
	flags.StringVar(&options.ServiceAccount, "service-account", "",
		"The ServiceAccount in the namespace that convoy deploys as. Defaults to that of the namespace's Cluster, or else to convoy's deployer.")
	// The name --cluster is taken by the flag of kubectl that selects a cluster from the kubeconfig.
	flags.StringVar(&options.Cluster, "cluster-ref", "", "The name of an existing Cluster in the namespace for the Release to use.")
	flags.BoolVar(&options.Manual, "manual", false, `If true, the Release syncs only when you run "kubectl convoy release sync".`)
	utilruntime.Must(cmd.MarkFlagRequired("repo"))
	cmd.MarkFlagsMutuallyExclusive("chart", "path")
	cmd.MarkFlagsMutuallyExclusive("cluster-ref", "service-account")
}

func checkNewReleaseFlags(cmd *cobra.Command) error {
	if cmd.Flags().Changed("ref") && !cmd.Flags().Changed("path") {
		return errors.New("--ref requires --path, because it selects the commit or the artifact that contains that directory")
	}
	var errs []error
	for _, name := range []string{"chart", "path", "ref", "service-account", "cluster-ref"} {
		errs = append(errs, checkNotEmpty(cmd, name))
	}
	return errors.Join(errs...)
}

// valuesFlags are Helm's flags for values.
type valuesFlags struct {
	files, set, setString []string
}

func (f *valuesFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&f.files, "values", "f", nil, "A file of Helm values. Use - to read standard input. Can be repeated.")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "Helm values, given as NAME=VALUE[,NAME=VALUE]. Can be repeated.")
	cmd.Flags().StringArrayVar(&f.setString, "set-string", nil, "Like --set, but each value stays a string.")
	utilruntime.Must(cmd.MarkFlagFilename("values", "yaml", "yml", "json"))
}

func (f *valuesFlags) read(cmd *cobra.Command) (_ newrelease.Values, err error) {
	if cmd.Flags().Changed("values") && len(f.files) == 0 {
		return newrelease.Values{}, errors.New("--values must not be empty")
	}
	files := make([]newrelease.File, len(f.files))
	for i, name := range f.files {
		if files[i].Name, files[i].Data, err = readFile(cmd, name); err != nil {
			return newrelease.Values{}, err
		}
	}
	return newrelease.ParseValues(files, f.set, f.setString)
}
