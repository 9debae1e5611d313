package commands

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var greeter = map[string]string{
	"values.yaml":           "{greeting: hello, size: 1}",
	"templates/config.yaml": harness.ConfigMap("'{{ .Release.Name }}'", "{{ .Values.greeting }} {{ .Values.size }}"),
	"templates/NOTES.txt":   "Say {{ .Values.greeting }}.",
}

// serveChart serves a chart repository with version 1.0.0 of a chart, and returns the flag --repo for it.
func serveChart(t *testing.T, name string, files map[string]string) string {
	repository := fetchtest.NewChartRepository(t)
	repository.Add(name, "1.0.0", fetchtest.Chart(t, name, "1.0.0", files))
	return "--repo=" + fetchtest.Serve(t, repository).URL
}

// inNewNamespace returns an App whose namespace does not exist yet.
func inNewNamespace(t *testing.T) *harness.App {
	a := newApp(t)
	a.Namespace += "-new"
	return a
}

// objectNames lists the objects that "release create" and "import helm" can create.
func objectNames(a *harness.App) string {
	return a.MustKubectl("get", "cvrel,cvcluster,cvgit,cvhelm,cvoci,secrets", "--output=name")
}

func TestOneCommandDeploysAChart(t *testing.T) {
	a := inNewNamespace(t)
	repo := serveChart(t, "greeter", greeter)
	fails(a, "add --create-namespace", "create", repo, "--chart=greeter")

	output, err := a.KubectlWithInput("\ufeffgreeting: hunter2\r\nsize: 2\r\n", "convoy", "release", "create", "app", repo, "--chart=greeter", "--version=1.0.0",
		"--values=-", "--set=size=10000000", "--create-namespace", "--wait")
	require.NoError(t, err, output)
	assert.Contains(t, output, "release/app is Ready\n\nNOTES:\nSay hunter2.\n")
	assert.Equal(t, "hunter2 10000000", a.ConfigMapValue("app"))
	assert.NotContains(t, a.MustKubectl("get", "cvrel", "--output=yaml"), "hunter2")
	fails(a, "release/app already exists", "create", repo, "--chart=greeter")

	second := a.Named("second")
	assert.Equal(t, "release/second created\nrelease/second is syncing; to follow it, run: kubectl convoy release status second --watch -n "+a.Namespace+
		"\n\nNOTES:\nSay hello.\n", succeeds(second, "create", repo+"/", "--chart=greeter"), "the Cluster and the source must be reused")
	second.AwaitReady(1)
	assert.Equal(t, "hello 1", a.ConfigMapValue("second"))
}

func TestCreateFromGitAndFromAnOCIRegistry(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{
		"chart/Chart.yaml": harness.ChartYAML, "chart/values.yaml": greeter["values.yaml"], "chart/templates/config.yaml": greeter["templates/config.yaml"],
		"overlay/kustomization.yaml": "{resources: [config.yaml], namePrefix: my-}", "overlay/config.yaml": harness.ConfigMap("config", "1"),
	})
	a.Git("tag", "v1")
	a.Commit(harness.Files{"chart/values.yaml": "{greeting: later}"})
	git := "--repo=" + a.GitURL + "/" + a.Namespace

	succeeds(a, "create", git, "--path=chart", "--ref=v1", "--wait")
	assert.Equal(t, "hello 1", a.ConfigMapValue("app"))
	assert.Equal(t, harness.RepositoryName, a.Release().Spec.Source.GitRepository.Name)
	assert.Equal(t, harness.ClusterName, a.Release().Spec.ClusterRef.Name)

	assert.Contains(t, succeeds(a.Named("overlay"), "create", git, "--path=overlay", "--wait"), "overlay has no Chart.yaml")
	assert.Equal(t, "1", a.ConfigMapValue("my-config"))

	registry, manual := fetchtest.NewRegistry(t), a.Named("manual")
	registry.PushChart("charts/greeter", "1.0.0", fetchtest.Chart(t, "greeter", "1.0.0", greeter))
	output := succeeds(manual, "create", "--repo=oci://"+fetchtest.Serve(t, registry).Host()+"/charts/greeter", "--plain-http", "--manual")
	assert.Contains(t, output, "to sync it, run: kubectl convoy release sync manual")
	assert.Contains(t, output, "NOTES:\nSay hello.")
	assert.Empty(t, a.ConfigMapValue("manual"))
	succeeds(manual, "sync", "--wait")
	assert.Equal(t, "hello 1", a.ConfigMapValue("manual"))
}

func TestACreateThatCannotBeRenderedLeavesNothingBehind(t *testing.T) {
	a := newApp(t)
	repo, before := serveChart(t, "greeter", greeter), objectNames(a)
	fails(a, "release/app cannot be rendered", "create", repo, "--chart=greter", "--set=greeting=hi")
	assert.Equal(t, before, objectNames(a))

	a.MustKubectl("create", "secret", "generic", "app-helm-values", "--from-literal=values.yaml=greeting: earlier")
	fails(a, "the Secret app-helm-values already exists, and contains other values", "create", repo, "--chart=greeter", "--set=greeting=hi")
	assert.Equal(t, before+"secret/app-helm-values\n", objectNames(a))
}

func TestADryRunOfCreatePrintsObjectsThatCanBeApplied(t *testing.T) {
	a := inNewNamespace(t)
	printed := succeeds(a, "create", serveChart(t, "greeter", greeter), "--chart=greeter", "--set=greeting=hi", "--create-namespace", "--dry-run=client", "--output=yaml")
	assert.Empty(t, a.UID("namespace/"+a.Namespace))
	output, err := a.KubectlWithInput(printed, "apply", "--filename=-")
	require.NoError(t, err, output)
	a.AwaitReady(1)
	assert.Equal(t, "hi 1", a.ConfigMapValue("app"))
}

var printedCommand = regexp.MustCompile(`(?m)^  kubectl .*`)

// runPrintedCommands runs the indented commands of an output in a shell, as a user who pastes them does.
func runPrintedCommands(a *harness.App, output string) {
	a.T.Helper()
	commands := printedCommand.FindAllString(output, -1)
	require.NotEmpty(a.T, commands, output)
	shell := exec.CommandContext(a.T.Context(), "sh", "-ec", strings.Join(commands, "\n"))
	shell.Env = a.KubectlCommand("").Env
	result, err := shell.CombinedOutput()
	require.NoError(a.T, err, "%s\n%s", commands, result)
}

func TestCreatePrintsTheCommandsThatGrantMissingPermissions(t *testing.T) {
	for name, template := range map[string]string{
		"apply": "{apiVersion: v1, kind: LimitRange, metadata: {name: app}, spec: {limits: []} }\n---\n" +
			"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: '{{ .Release.Namespace }}'}, value: 1}\n",
		"lookup": `# {{ lookup "v1" "Secret" .Release.Namespace "app" }}` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			flags := []string{serveChart(t, "app", map[string]string{"templates/a.yaml": template + harness.ConfigMap("app", "1")}), "--chart=app", "--service-account=deployer"}
			assert.Contains(t, exits(a, 1, "create", flags...), "kubectl create serviceaccount deployer -n "+a.Namespace)
			assert.False(t, a.Exists(a.Name, &core.Release{}))

			account := &corev1.ServiceAccount{}
			account.Name = "deployer"
			a.Create(account)
			output := exits(a, 1, "create", flags...)
			assert.NotContains(t, output, "cluster-admin")
			runPrintedCommands(a, output)
			a.Eventually("the permissions to take effect", func() bool { _, status := plugin(a, "sync", "--wait"); return status == 0 })
			assert.Equal(t, "1", a.ConfigMapValue("app"))
		})
	}
}
