//go:build unix

package kubectlconvoy

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/checkout"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer/offline"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
)

func serveRenders() error {
	return engine.Serve(os.Stdin, os.Stdout)
}

// localRenderer renders the checkouts of one command.
type localRenderer struct {
	*renderOptions
	cmd  *cobra.Command
	pool *render.Pool
	// stdin is kept because both renders of a diff need it.
	stdin []byte
}

func (o *renderOptions) run(cmd *cobra.Command) (differs bool, err error) {
	first, replaced, err := o.directories()
	if err != nil {
		return false, err
	}
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	r := &localRenderer{renderOptions: o, cmd: cmd, pool: render.NewPool([]string{self, renderWorker}, 1, engine.Limits{})}
	defer r.pool.Close()
	if slices.Contains(o.files, "-") {
		if _, r.stdin, err = readFile(cmd, "-"); err != nil {
			return false, err
		}
	}
	client := &cli.Client{IOStreams: streamsOf(cmd)}
	if len(replaced) > 0 {
		return r.printDiff(client, first, replaced)
	}
	output, err := r.render(o.files, first)
	if err != nil {
		return false, err
	}
	client.Warn(output.Content.Warnings)
	preview, err := view.PreviewOf(output.Content, metav1.ObjectMeta{Namespace: output.Release.Namespace, Name: output.Release.Name}, output.Content.Revision)
	if err == nil {
		err = client.WritePreview(preview, o.format)
	}
	if err != nil {
		return false, err
	}
	return false, output.HookErr
}

// printDiff reads a file that is inside one of the checkouts from each of them, because a branch can change the Release too.
func (r *localRenderer) printDiff(client *cli.Client, first, replaced map[string]string) (differs bool, err error) {
	second, firstFiles, secondFiles := maps.Clone(first), slices.Clone(r.files), slices.Clone(r.files)
	for _, name := range slices.Sorted(maps.Keys(replaced)) {
		second[name] = replaced[name]
		for i, file := range r.files {
			if file != "-" {
				firstFiles[i] = checkout.Counterpart(firstFiles[i], second[name], first[name])
				secondFiles[i] = checkout.Counterpart(secondFiles[i], first[name], second[name])
			}
		}
	}
	for i, file := range r.files {
		for _, counterpart := range []*string{&firstFiles[i], &secondFiles[i]} {
			if _, err := os.Stat(*counterpart); err != nil && *counterpart != file {
				client.Warn([]string{fmt.Sprintf("%s cannot be read, so both renders use %s", *counterpart, file)})
				*counterpart = file
			}
		}
	}
	before, err := r.render(firstFiles, first)
	if err != nil {
		return false, fmt.Errorf("rendering the --source checkout: %w", err)
	}
	after, err := r.render(secondFiles, second)
	if err != nil {
		return false, fmt.Errorf("rendering the --diff checkout: %w", err)
	}
	result, err := offline.Diff(before, after)
	if err == nil {
		err = client.WriteDiff(after.Release.Name, "", result, r.format)
	}
	if err := cmp.Or(err, after.HookErr); err != nil {
		return false, err
	}
	return cli.Differs(result)
}

func (r *localRenderer) render(files []string, dirs map[string]string) (*offline.Output, error) {
	input := offline.Input{
		Name: r.name, Namespace: r.namespace, Upgrade: r.upgrade, Sources: map[string]filetree.Local{},
		Cluster: offline.Cluster{KubeVersion: r.kubeVersion, APIVersions: r.apiVersions, ClusterScoped: r.clusterScoped},
	}
	for _, file := range files {
		r.cmd.SetIn(bytes.NewReader(r.stdin))
		origin, data, err := readFile(r.cmd, file)
		if err != nil {
			return nil, err
		}
		objects, err := inputfile.ParseRenderInputs(origin, data)
		if err != nil {
			return nil, err
		}
		input.Objects = append(input.Objects, objects...)
	}
	for name, dir := range dirs {
		var archive []byte
		info, err := os.Stat(dir)
		if err == nil && info.IsDir() {
			archive, err = checkout.Pack(r.cmd.Context(), dir, nil, fetch.DefaultMaxSize)
		} else if err == nil {
			archive, err = os.ReadFile(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the files of source %q: %w", name, err)
		}
		input.Sources[name] = filetree.Local{Source: name, Archive: bytes.NewReader(archive), IsChart: !info.IsDir()}
	}
	return offline.Render(r.cmd.Context(), r.pool, input)
}
