package kubectlconvoy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

// renderWorker is the hidden command with which the plugin starts itself as a child process, as the controller manager does.
const renderWorker = "render-worker"

var (
	kubeVersionPattern = regexp.MustCompile(`^v?\d+\.\d+`)
	groupKindPattern   = regexp.MustCompile(`^[A-Z][A-Za-z0-9-]*(\.[a-z0-9-]+)+$`)
)

type renderOptions struct {
	name, namespace            string
	files, sources, diff       []string
	kubeVersion                string
	apiVersions, clusterScoped []string
	upgrade                    bool
	format                     terminal.Format
}

func (p plugin) renderCommand() *cobra.Command {
	var o renderOptions
	var differs bool
	cmd := &cobra.Command{
		Use:   "render [NAME] -f FILE --source NAME=DIR",
		Short: "Validate and render a Release without a cluster",
		Long: `Validate a Release and its hooks, and print the objects that convoy would render
for it. The command does not connect to a cluster, so lookup finds nothing. The
values of Secrets are masked.

The files must contain the Release, and the ConfigMaps and Secrets that it reads.
If they contain several Releases, select one by its NAME. A source without
--source is fetched, and must be in the files too.

The exit status is 0 on success and 2 if an error occurred. With --diff, it is 1
if there are differences, and 3 if none were found but the diff is incomplete.`,
		Example: `  # Render a Release, with the current directory in place of the GitRepository shop
  kubectl convoy render -f release.yaml --source shop=.

  # Show what changes from the checkout in main to the checkout in branch
  kubectl convoy render -f main/release.yaml --source shop=main --diff branch`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.namespace = *p.config.Namespace; len(args) > 0 {
				o.name = strings.TrimPrefix(args[0], "release/")
			}
			if err := o.complete(cmd.Flags().Changed("output")); err != nil {
				return err
			}
			differs, err = o.run(cmd)
			return err
		},
	}
	flags := cmd.Flags()
	addFilenameFlag(cmd, &o.files, "A file that contains the Release, or objects that it refers to. Can be repeated.")
	flags.StringArrayVar(&o.sources, "source", nil, "Read a source from a directory or a packaged chart, given as NAME=DIR. Can be repeated.")
	flags.StringArrayVar(&o.diff, "diff", nil, "Show what changes if a --source is replaced with this directory. With several sources, use NAME=DIR.")
	flags.StringVar(&o.kubeVersion, "kube-version", "", "The Kubernetes version that a chart sees, such as 1.34.3.")
	flags.StringSliceVar(&o.apiVersions, "api-versions", nil, "APIs that a chart sees in addition to Kubernetes' stable APIs, such as cert-manager.io/v1.")
	flags.StringSliceVar(&o.clusterScoped, "cluster-scoped", nil, "Custom kinds that have no namespace, such as ClusterIssuer.cert-manager.io.")
	flags.BoolVar(&o.upgrade, "upgrade", false, "If true, render a chart as for an upgrade instead of an install.")
	addOutputFlag(cmd, &o.format,
		terminal.FormatManifests, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON, terminal.FormatDiff, terminal.FormatMarkdown)
	return withDiffExitStatus(cmd, &differs)
}

func (o *renderOptions) complete(hasFormat bool) error {
	switch isDiff := len(o.diff) > 0; {
	case len(o.files) == 0:
		return errors.New("--filename is required; give the file that contains the Release")
	case isDiff && !hasFormat:
		o.format = terminal.FormatDiff
	case isDiff && o.format == terminal.FormatManifests:
		return errors.New("--output manifests cannot be used with --diff")
	case !isDiff && slices.Contains([]terminal.Format{terminal.FormatDiff, terminal.FormatMarkdown}, o.format):
		return fmt.Errorf("--output %s requires --diff", o.format)
	}
	if o.kubeVersion != "" && !kubeVersionPattern.MatchString(o.kubeVersion) {
		return fmt.Errorf("invalid --kube-version %q: give a version such as 1.34.3", o.kubeVersion)
	}
	// A misspelled kind would match nothing, and its objects would silently get a namespace.
	for _, kind := range o.clusterScoped {
		if !groupKindPattern.MatchString(kind) {
			return fmt.Errorf("invalid --cluster-scoped %q: give the kind and its API group, such as ClusterIssuer.cert-manager.io", kind)
		}
	}
	return nil
}

// directories returns the directory of each source for the first render, and the directories that replace them in the second.
func (o *renderOptions) directories() (first, second map[string]string, err error) {
	first, second = map[string]string{}, map[string]string{}
	for _, value := range o.sources {
		name, dir, _ := strings.Cut(value, "=")
		if name == "" || dir == "" || first[name] != "" {
			return nil, nil, fmt.Errorf("invalid --source %q: give each source once, as NAME=DIR", value)
		}
		first[name] = dir
	}
	for _, value := range o.diff {
		name, dir, _ := strings.Cut(value, "=")
		if first[name] == "" || !strings.Contains(value, "=") {
			if len(o.sources) != 1 {
				return nil, nil, fmt.Errorf("invalid --diff %q: use NAME=DIR, with a NAME that a --source has too", value)
			}
			name, _, _ = strings.Cut(o.sources[0], "=")
			dir = value
		}
		if dir == "" || second[name] != "" {
			return nil, nil, fmt.Errorf("invalid --diff %q: give one directory for each source", value)
		}
		second[name] = dir
	}
	return first, second, nil
}

func renderWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:     renderWorker,
		Hidden:  true,
		Example: "  kubectl convoy " + renderWorker,
		RunE:    func(*cobra.Command, []string) error { return serveRenders() },
	}
}
