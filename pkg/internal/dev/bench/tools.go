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

	appChart    = "charts/app"
	appTemplate = appChart + "/templates/objects.yaml"
)

// tool installs releases of the app chart.
type tool struct {
	name string
	// concurrency is the maximum number of concurrent calls to start.
	concurrency int
	start       func(ctx context.Context, release string) error
	// await waits until a release is installed. It is nil if start already waits.
	await func(ctx context.Context, release string) error
	// onProgress, if it is set, is called with the number of installed releases whenever that number grows.
	onProgress func(installed int)
}

func (e *environment) tool(ctx context.Context, name string) (tool, error) {
	switch name {
	case floorTool:
		return e.floor()
	case helmTool:
		return tool{name: helmTool, concurrency: 8, start: e.helmInstall}, nil
	case convoyTool:
		driver, err := e.setUpConvoy(ctx)
		return driver.tool(), err
	default:
		return tool{}, fmt.Errorf("unknown tool %q: must be floor, helm or convoy", name)
	}
}

func (e *environment) helmInstall(ctx context.Context, release string) error {
	return e.helm(ctx, "install", release, appChart)
}

// helm runs helm install or helm upgrade. Helm reads the chart from the work tree, so its time does not include fetching from Git.
func (e *environment) helm(ctx context.Context, verb, release, chart string, flags ...string) error {
	args := append([]string{verb, release, e.workTreePath(chart), "--namespace=" + namespace, "--wait"}, flags...)
	helm := exec.CommandContext(ctx, harness.Root("bin", "helm"), args...)
	helm.Env = append(os.Environ(), "KUBECONFIG="+e.Kubeconfig, "HOME="+filepath.Join(e.Dir, "home"))
	if output, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("helm %s %s: %w: %s", verb, release, err, output)
	}
	return nil
}

// floor returns the baseline tool. It creates the chart's objects one after the other, and does not wait for them to become
// ready.
func (e *environment) floor() (tool, error) {
	template, err := os.ReadFile(e.workTreePath(appTemplate))
	return tool{name: floorTool, concurrency: 16, start: func(ctx context.Context, release string) error {
		rendered := strings.NewReplacer("{{ .Release.Name }}", release, "{{ .Values.greeting }}", "hello").Replace(string(template))
		for document := range strings.SplitSeq(rendered, "---\n") {
			decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
			if err != nil {
				return err
			}
			obj := decoded.(client.Object)
			obj.SetNamespace(namespace)
			if err := e.Client.Create(ctx, obj); err != nil {
				return err
			}
		}
		return nil
	}}, err
}
