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
		Short: "Print the Clusters, sources and Releases that do what Argo CD Applications do",
		Long: `Print the Clusters, sources and Releases that do what Argo CD Applications do.
This needs no cluster, and changes nothing.

Standard error names each field that is not carried over, with what to do
instead, and then the order in which to cut over. Read it before you apply.`,
		Example:           "  kubectl get applications.argoproj.io -n argocd -o yaml | kubectl convoy import argocd -f - -n apps > releases.yaml",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Namespace = *p.config.Namespace
			if problems := validation.IsDNS1123Label(options.Namespace); options.Namespace != "" && len(problems) > 0 {
				return fmt.Errorf("--namespace: %s", strings.Join(problems, "; "))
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
	addFilenameFlag(cmd, &names, "File, of which there may be several, that holds Applications")
	utilruntime.Must(cmd.MarkFlagRequired("filename"))
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "Fail, and print no objects, if anything is not carried over")
	return cmd
}
