package commands

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheFlagsOfRenderDescribeTheCluster(t *testing.T) {
	t.Parallel()
	release := releaseOfFiles + "  content: {type: helm, helm: {path: app}}\n"
	dir := writeFiles(t, t.TempDir(), harness.Files{
		"release.yaml":   release,
		"app/Chart.yaml": harness.ChartYAML,
		"app/templates/a.yaml": harness.ConfigMap("kube", "{{ .Capabilities.KubeVersion.Version }}") +
			harness.ConfigMap("api", "api={{ .Capabilities.APIVersions.Has `example.com/v1` }},apps={{ .Capabilities.APIVersions.Has `apps/v1` }}") +
			harness.ConfigMap("kind", "upgrade={{ .Release.IsUpgrade }},install={{ .Release.IsInstall }}") +
			"---\n{apiVersion: example.com/v1, kind: Issuer, metadata: {name: issuer}}",
	})
	run := func(flag string) (string, int) {
		stdout, stderr, status := render(t, dir, "--filename=release.yaml", "--source=files=.", flag)
		return stdout + stderr, status
	}
	byDefault, _ := run("app")
	for flag, test := range map[string]struct{ without, with string }{
		"--kube-version=1.20.3":               {"value: v1.3", "value: v1.20.3"},
		"--api-versions=a/v1,example.com/v1":  {"api=false,apps=true", "api=true,apps=true"},
		"--upgrade":                           {"upgrade=false,install=true", "upgrade=true,install=false"},
		"--cluster-scoped=Issuer.example.com": {"name: issuer\n  namespace: default\n", "name: issuer\n"},
		"--namespace=shop":                    {"namespace: default", "namespace: shop"},
		"--output=json":                       {"---\n", `"kind": "ReleasePreview"`},
		"--output=table":                      {"---\n", "KIND"},
	} {
		output, status := run(flag)
		assert.Zero(t, status, output)
		assert.Contains(t, byDefault, test.without, flag)
		assert.NotContains(t, output, test.without, flag)
		assert.Contains(t, output, test.with, flag)
	}
	for flag, want := range map[string]string{
		"--kube-version=latest":                `invalid --kube-version "latest"`,
		"--cluster-scoped=issuers.example.com": `invalid --cluster-scoped "issuers.example.com"`,
		"--cluster-scoped=example.com/Issuer":  `invalid --cluster-scoped "example.com/Issuer"`,
	} {
		output, status := run(flag)
		assert.Equal(t, 2, status, flag)
		assert.Contains(t, output, want)
	}

	command := exec.CommandContext(t.Context(), harness.Root("bin", "kubectl-convoy"), "render", "--filename=-", "--source=files="+dir)
	command.Stdin, command.Env = strings.NewReader(release), append(os.Environ(), "KUBECONFIG="+os.DevNull)
	fromStdin, err := command.CombinedOutput()
	require.NoError(t, err, "%s", fromStdin)
	assert.Equal(t, byDefault, string(fromStdin))
}

func TestRenderTakesADirectoryForEachChartOfARegistry(t *testing.T) {
	t.Parallel()
	content := func(chart string) string {
		return "source: {type: helmRegistry, helmRegistry: {name: charts, chart: {name: " + chart + "}}}, content: {type: helm, helm: {}}"
	}
	files := harness.Files{"release.yaml": "{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Release, metadata: {name: app}, " +
		"spec: {clusterRef: {name: local}, " + content("web") + ", additional: [{" + content("db") + "}]}}"}
	for dir, name := range map[string]string{"web": "web", "db": "db", "next": "db"} {
		files[dir+"/Chart.yaml"], files[dir+"/templates/a.yaml"] = harness.ChartYAML, harness.ConfigMap(name, "from-"+dir)
	}
	dir := writeFiles(t, t.TempDir(), files)
	both := func(flag string) (string, string, int) {
		return render(t, dir, "--filename=release.yaml", "--source=charts/web=web", "--source=charts/db=db", flag)
	}
	stdout, stderr, status := both("--diff=charts/db=next")
	assert.Equal(t, 1, status, stderr)
	assert.Contains(t, stdout, "-  value: from-db\n+  value: from-next\n")
	assert.NotContains(t, stdout, "from-web")

	_, stderr, _ = both("--diff=next")
	assert.Contains(t, stderr, "use NAME=DIR")
	_, stderr, _ = render(t, dir, "--filename=release.yaml", "--source=charts=web")
	assert.Contains(t, stderr, "give each with --source charts/CHART=DIR")
}
