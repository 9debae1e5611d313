package kubectlconvoy

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/argocd"
)

func (p plugin) importArgoCDCommand() *cobra.Command {
	var names []string
	var options cli.ImportOptions
	cmd := &cobra.Command{
		Use:   "argocd -f FILE",
		Short: "Convert Argo CD Applications to Releases, and ApplicationSets to Fleets",
		Long: `Convert Argo CD Applications to Releases, and print the Releases as YAML
together with the Clusters and sources that they use. The command does not
connect to a cluster and changes nothing.

An ApplicationSet with list or clusters generators becomes a Fleet, if the Fleet
would deploy the same as each of its Applications. For a clusters generator,
also pass Argo CD's cluster Secrets. Their credentials are not printed.

On standard error, the command lists each field that it could not import and
what to do instead, followed by the steps to migrate from Argo CD. Read these
messages before you apply the output.

The printed objects have the namespace that --namespace specifies. Without that
flag, they have no namespace.`,
		Example: `  # Convert all Applications in the namespace argocd to Releases in the namespace apps
  kubectl get applications.argoproj.io -n argocd -o yaml | kubectl convoy import argocd -f - -n apps > releases.yaml

  # Convert the ApplicationSets in sets.yaml, with the clusters that Argo CD knows
  kubectl get secrets -n argocd -l argocd.argoproj.io/secret-type=cluster -o yaml | kubectl convoy import argocd -f sets.yaml -f - -n apps

  # Convert the Applications in two files, and fail if any field cannot be imported
  kubectl convoy import argocd -f shop.yaml -f blog.yaml --strict`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Namespace = *p.config.Namespace
			if problems := validation.IsDNS1123Label(options.Namespace); options.Namespace != "" && len(problems) > 0 {
				return fmt.Errorf("invalid --namespace %q: %s", options.Namespace, strings.Join(problems, "; "))
			}
			files := make([]argocd.File, len(names))
			for i, name := range names {
				if files[i].Name, files[i].Data, err = readFile(cmd, name); err != nil {
					return err
				}
			}
			return cli.ImportArgoCD(streamsOf(cmd), files, options)
		},
	}
	addFilenameFlag(cmd, &names, "A file that contains Applications or ApplicationSets, in YAML or JSON. Can be repeated.")
	utilruntime.Must(cmd.MarkFlagRequired("filename"))
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "If true, fail and print no objects when any field or object cannot be imported.")
	return cmd
}
