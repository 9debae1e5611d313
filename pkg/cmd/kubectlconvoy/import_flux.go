package kubectlconvoy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/flux"
)

func (p plugin) importFluxCommand() *cobra.Command {
	var names, checkouts []string
	var allNamespaces, strict bool
	cmd := &cobra.Command{
		Use:   "flux [-f FILE]",
		Short: "Convert Flux's Kustomizations and HelmReleases to Releases",
		Long: `Convert Flux's Kustomizations and HelmReleases to Releases, and print the
Releases as YAML together with the Clusters and sources that they use. The
command changes nothing.

Without --filename, the command reads the objects of one namespace from the
cluster, and also the objects that those Kustomizations deploy. With --filename,
it does not connect to a cluster. Add --source so that it can find the
HelmReleases and Kustomizations in the directories of a Kustomization.

A field that cannot be imported is an error. On standard error, the command
prints the steps to migrate, in an order in which Flux deletes nothing.`,
		Example: `  # Convert everything that Flux deploys in the cluster
  kubectl convoy import flux --all-namespaces > releases.yaml

  # Convert one cluster's objects in a checkout of the GitRepository flux-system
  kubectl convoy import flux -f clusters/staging --source flux-system=. > releases.yaml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			input := flux.Input{Namespace: *p.config.Namespace}
			if input.Checkouts, err = openCheckouts(checkouts); err != nil {
				return err
			}
			if len(names) > 0 {
				input.Files, err = readFluxFiles(cmd, names)
			} else {
				err = p.connectToFlux(cmd, &input, allNamespaces)
			}
			if err != nil {
				return err
			}
			return cli.ImportFlux(streamsOf(cmd), input, strict)
		},
	}
	addFilenameFlag(cmd, &names, "A file that contains Flux's objects, or a directory to read recursively. Can be repeated.")
	cmd.Flags().StringArrayVar(&checkouts, "source", nil, "A checkout of one of Flux's sources, as NAME=DIR or NAMESPACE/NAME=DIR. Can be repeated.")
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "If true, read the objects of all namespaces from the cluster.")
	cmd.Flags().BoolVar(&strict, "strict", true, "If true, fail and print no objects when any field or object cannot be imported.")
	cmd.MarkFlagsMutuallyExclusive("filename", "all-namespaces")
	return cmd
}

func (p plugin) connectToFlux(cmd *cobra.Command, input *flux.Input, allNamespaces bool) error {
	config, err := p.config.ToRESTConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	mapper, err := p.config.ToRESTMapper()
	if err != nil {
		return err
	}
	if input.Cluster, input.Namespace = cli.FluxCluster(cmd.Context(), client, mapper), ""; !allNamespaces {
		input.Namespace, _, err = p.config.ToRawKubeConfigLoader().Namespace()
	}
	return err
}

func openCheckouts(flags []string) (map[string]fs.FS, error) {
	checkouts := map[string]fs.FS{}
	for _, flag := range flags {
		name, dir, _ := strings.Cut(flag, "=")
		if name == "" || dir == "" || checkouts[name] != nil {
			return nil, fmt.Errorf("invalid --source %q: use NAME=DIR, and each name only once", flag)
		}
		// A Root keeps symlinks from leading out of the checkout. It stays open until the command exits.
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, fmt.Errorf("--source %s: %w", name, err)
		}
		checkouts[name] = root.FS()
	}
	return checkouts, nil
}

// readFluxFiles reads files, and the YAML files at any depth in directories. It skips hidden files and directories, such as .github.
func readFluxFiles(cmd *cobra.Command, names []string) (files []flux.File, err error) {
	add := func(name string) error {
		origin, data, err := readFile(cmd, name)
		files = append(files, flux.File{Name: origin, Data: data})
		return err
	}
	for _, given := range names {
		if info, statErr := os.Stat(given); statErr != nil || !info.IsDir() {
			err = errors.Join(err, add(given))
			continue
		}
		err = errors.Join(err, fs.WalkDir(os.DirFS(given), ".", func(name string, entry fs.DirEntry, err error) error {
			switch isHidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
			case err != nil:
				return err
			case isHidden && entry.IsDir():
				return fs.SkipDir
			case !isHidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name)):
				return add(filepath.Join(given, name))
			}
			return nil
		}))
	}
	return files, err
}
