// Package install tests the chart and the image with Helm, on a real node and with nothing of convoy outside it.
// make test-install runs it.
package install

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// home is not the programs' default namespace, so that a flag which the chart fails to set is missed.
const home = "platform"

var (
	archive = flag.String("archive", "", "The file that make image wrote. Without it, nothing is tested.")
	image   = flag.String("image", "", "The name and tag of the image in that file.")

	chart   = harness.Root("artifacts", "chart")
	sandbox harness.Sandbox
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *archive == "" {
		fmt.Println("Skipped: make test-install runs these tests")
		return
	}
	harness.Main(m, &sandbox, "--node=kubelet", "--without-convoy", "--image="+*archive)
}

// in returns the means to work in a namespace, on the Release of the same name.
func in(t *testing.T, namespace string) *harness.App {
	return &harness.App{Sandbox: &sandbox, T: t, Namespace: namespace, Name: namespace}
}

// createRestricted makes a namespace that refuses a Pod outside the restricted level, and warns of such a Deployment.
func createRestricted(a *harness.App) {
	a.MustKubectl("create", "namespace", a.Namespace)
	a.MustKubectl("label", "namespace", a.Namespace, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
}

func apply(a *harness.App, manifests string, args ...string) {
	a.T.Helper()
	output, err := a.KubectlWith(manifests, append([]string{"apply", "--filename=-"}, args...)...)
	require.NoError(a.T, err, output)
}

// helm runs bin/helm in the App's namespace. An error holds what it complained of.
func helm(a *harness.App, args ...string) (string, error) {
	command := exec.CommandContext(a.T.Context(), harness.Root("bin", "helm"), append(args, "--namespace="+a.Namespace)...)
	command.Env = []string{"KUBECONFIG=" + a.Kubeconfig, "HOME=" + filepath.Join(a.Dir, "helm")}
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return string(output), err
}

// values returns the flag that gives Helm these values.
func values(t *testing.T, yaml string) string {
	file := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(file, []byte(yaml), 0o600))
	return "--values=" + file
}
