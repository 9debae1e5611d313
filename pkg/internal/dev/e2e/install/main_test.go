// Package install tests convoy's chart and image with Helm. The sandbox has a real node, and runs none of convoy's programs
// outside that node. Run these tests with "make test-install".
package install

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// convoyNamespace differs from the programs' default namespace, so that the tests fail if the chart does not set a namespace
// flag.
const convoyNamespace = "platform"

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

// appIn returns an App for a namespace, and for the Release that has the same name as the namespace.
func appIn(t *testing.T, namespace string) *harness.App {
	return &harness.App{Sandbox: &sandbox, T: t, Namespace: namespace, Name: namespace}
}

// createRestricted creates a namespace that enforces the Pod Security level "restricted". The namespace also causes a warning for
// a Deployment that violates this level.
func createRestricted(a *harness.App) {
	a.MustKubectl("create", "namespace", a.Namespace)
	a.MustKubectl("label", "namespace", a.Namespace, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
}

func apply(a *harness.App, manifests string, args ...string) {
	a.T.Helper()
	output, err := a.KubectlWithInput(manifests, append([]string{"apply", "--filename=-"}, args...)...)
	require.NoError(a.T, err, output)
}

// values writes Helm values to a file, and returns the --values flag for that file.
func values(t *testing.T, yaml string) string {
	file := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(file, []byte(yaml), 0o600))
	return "--values=" + file
}
