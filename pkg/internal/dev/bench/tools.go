package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	convoyTool     = "convoy"
	helmTool       = "helm"
	floorTool      = "floor"
	kubernetesTool = "kubernetes"

	appChart = "charts/app"
)

// tool installs releases of the app chart.
type tool struct {
	name string
	// lanes is how many calls of begin are made at once.
	lanes int
	begin func(ctx context.Context, release string) error
	// await is nil if begin does it all.
	await func(ctx context.Context, release string) error
}

func (r *rig) tool(ctx context.Context, name string) (tool, error) {
	switch name {
	case floorTool:
		return r.floor()
	case helmTool:
		return tool{name: helmTool, lanes: 8, begin: r.helmInstall}, nil
	case convoyTool:
		releases, err := r.convoy(ctx)
		return releases.tool(), err
	default:
		return tool{}, fmt.Errorf("there is no tool %q", name)
	}
}

// helmInstall is spared Git: it reads the chart from the work tree.
func (r *rig) helmInstall(ctx context.Context, release string) error {
	helm := exec.CommandContext(ctx, harness.Root("bin", "helm"), "install", release, r.checkout(appChart), "--namespace="+namespace, "--wait")
	helm.Env = append(os.Environ(), "KUBECONFIG="+r.Kubeconfig, "HOME="+filepath.Join(r.Dir, "home"))
	if output, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("helm install %s: %w: %s", release, err, output)
	}
	return nil
}

// floor creates the chart's objects one after the other, and waits for nothing.
func (r *rig) floor() (tool, error) {
	template, err := charts.ReadFile(appChart + "/templates/objects.yaml")
	return tool{name: floorTool, lanes: 16, begin: func(ctx context.Context, release string) error {
		for document := range strings.SplitSeq(strings.ReplaceAll(string(template), "{{ .Release.Name }}", release), "---\n") {
			decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
			if err != nil {
				return err
			}
			obj := decoded.(client.Object)
			obj.SetNamespace(namespace)
			if err := r.Client.Create(ctx, obj); err != nil {
				return err
			}
		}
		return nil
	}}, err
}
