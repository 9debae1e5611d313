package commands

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// databaseChart has the traits of a PostgreSQL chart: a password that is generated once and then kept with lookup, a StatefulSet
// whose Pods depend on that password, and a hook for upgrades. Version 2.0.0 changes the Pods and drops a ConfigMap.
var databaseChart = map[string]string{
	"values.yaml": "{user: postgres, maxBytes: 1}",
	"templates/database.yaml": `
{{- $password := dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace .Release.Name) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ $password }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }} } }
  template:
    metadata:
      labels: {app: {{ .Release.Name }} }
      annotations: {checksum: {{ sha256sum $password | quote }} }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: database
          image: ` + harness.Image + `
          args: [{{ .Chart.Version | quote }}, {{ .Values.user | quote }}, {{ .Values.maxBytes | quote }}]
{{- if eq .Chart.Version "1.0.0" }}
` + harness.ConfigMap("'{{ .Release.Name }}-legacy'", "1") + `{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: ` + harness.Image + `}]}
`,
}

// helmApp is an App with a chart repository that contains two versions of databaseChart.
type helmApp struct {
	*harness.App
	repo string
}

func newHelmApp(t *testing.T) helmApp {
	repository := fetchtest.NewChartRepository(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		repository.Add("database", version, fetchtest.Chart(t, "database", version, databaseChart))
	}
	return helmApp{newApp(t), "--repo=" + fetchtest.Serve(t, repository).URL}
}

// archive writes a packaged chart for Helm, with changes to the files of databaseChart.
func (a helmApp) archive(name, version string, changes map[string]string) string {
	files, path := maps.Clone(databaseChart), filepath.Join(a.T.TempDir(), "chart.tgz")
	maps.Copy(files, changes)
	require.NoError(a.T, os.WriteFile(path, fetchtest.Chart(a.T, name, version, files), 0o600))
	return path
}

func (a helmApp) mustHelm(args ...string) string {
	a.T.Helper()
	output, err := a.Helm(args...)
	require.NoError(a.T, err)
	return output
}

func (a helmApp) imports(args ...string) string {
	a.T.Helper()
	return a.MustKubectl(append([]string{"convoy", "import", "helm", a.repo}, args...)...)
}

func (a helmApp) failsToImport(args ...string) string {
	a.T.Helper()
	output, err := a.Kubectl(append([]string{"convoy", "import", "helm", a.repo}, args...)...)
	require.Error(a.T, err, output)
	return output
}

// database is the state that a takeover must not change.
type database struct {
	password, pod string
	generation    int64
	args          []string
}

func (a helmApp) database() database {
	a.T.Helper()
	var (
		secret corev1.Secret
		set    appsv1.StatefulSet
		pod    corev1.Pod
	)
	a.Eventually("the StatefulSet to have its current Pod", func() bool {
		return a.Exists(a.Name, &set) && set.Status.ObservedGeneration == set.Generation &&
			a.Exists(a.Name+"-0", &pod) && pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision
	})
	require.True(a.T, a.Exists(a.Name, &secret))
	return database{string(secret.Data["password"]), string(pod.UID), set.Generation, pod.Spec.Containers[0].Args}
}

func TestAHelmReleaseIsImportedUpgradedRolledBackAndHandedBack(t *testing.T) {
	for _, mode := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(strings.TrimPrefix(mode, "--"), func(t *testing.T) {
			a := newHelmApp(t)
			const values = "--set=user=hunter2,maxBytes=10000000"
			a.mustHelm("install", a.Name, a.archive("database", "1.0.0", nil), values, mode)
			a.mustHelm("upgrade", a.Name, a.archive("database", "1.0.0", nil), values, "--no-hooks")
			before, objects := a.database(), objectNames(a.App)
			fails(a.App, "kubectl convoy import helm app", "create", a.repo, "--chart=database")
			assert.Contains(t, a.imports(a.Name), "user: hunter2")
			assert.Equal(t, objects, objectNames(a.App))

			output := a.imports(a.Name, "--apply")
			assert.NotContains(t, output+a.MustKubectl("get", "cvrel", "--output=yaml"), "hunter2")
			release := a.AwaitReady(1)
			assert.True(t, release.Spec.SyncPolicy.Automatic)
			assert.False(t, release.Spec.DeletionPolicy.KeepWorkloads)
			_, err := a.Helm("uninstall", a.Name)
			require.ErrorContains(t, err, "not found")
			a.AwaitExecutor()
			assert.Equal(t, before, a.database())
			assert.Empty(t, a.Workloads())

			a.Edit(func(release *core.Release) { release.Spec.Source.HelmRegistry.Chart.Version = "2.0.0" })
			a.AwaitReady(2)
			assert.True(t, a.Exists("app-migrate", &batchv1.Job{}))
			assert.Empty(t, a.ConfigMapValue("app-legacy"), "an object of Helm's manifest must be pruned")
			assert.Equal(t, []string{"2.0.0", "hunter2", "10000000"}, a.database().args)

			succeeds(a.App, "rollback", "--wait")
			rolledBack := a.database()
			assert.Equal(t, before.args, rolledBack.args)
			assert.Equal(t, before.password, rolledBack.password)
			assert.Equal(t, "1", a.ConfigMapValue("app-legacy"))

			runPrintedCommands(a.App, output)
			assert.Equal(t, rolledBack, a.database())
			assert.Equal(t, 2, strings.Count(a.mustHelm("history", a.Name), "database-1.0.0"))
			a.mustHelm("upgrade", a.Name, a.archive("database", "1.0.0", nil), values, "--no-hooks", "--take-ownership", "--server-side=true", "--force-conflicts")
			assert.Equal(t, rolledBack, a.database())
			a.mustHelm("upgrade", a.Name, a.archive("database", "2.0.0", nil), values, "--no-hooks", "--force-conflicts")
			assert.Equal(t, "2.0.0", a.database().args[0])
			assert.Equal(t, before.password, a.database().password)
			assert.Empty(t, a.ConfigMapValue("app-legacy"))
			a.MustKubectl("delete", "cvrev", "--selector="+core.LabelReleaseName+"="+a.Name, "--timeout=30s")
			assert.Empty(t, a.MustKubectl("get", "cvrev", "--output=name"))
			a.mustHelm("uninstall", a.Name)
			assert.Empty(t, a.UID("statefulset/app"))
		})
	}
}

func TestAnImportStopsIfTheRenderDiffersFromHelmsManifest(t *testing.T) {
	a := newHelmApp(t)
	a.mustHelm("install", a.Name, a.archive("database", "1.0.0", map[string]string{
		"templates/extra.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: extra}, stringData: {key: hunter2} }",
	}), "--set=user=app")
	before, objects := a.database(), objectNames(a.App)

	output := a.failsToImport(a.Name, "--apply")
	assert.Contains(t, output, "-  name: extra\n")
	assert.Contains(t, output, "the render differs from revision 1 of the Helm release in 1 object")
	assert.NotContains(t, output, "hunter2")
	assert.Equal(t, objects, objectNames(a.App))
	assert.Contains(t, a.mustHelm("list"), "deployed")

	a.imports(a.Name, "--apply", "--accept-diff")
	a.AwaitReady(2)
	assert.Empty(t, a.UID("secret/extra"), "an object that the first render drops must be pruned")
	assert.Equal(t, map[string]int{"job-app-migrate": 1}, hookCounts(a.App))
	assert.Equal(t, before, a.database())
}

// hookCounts returns the number of workloads of each hook, without the hash in the label of a chart's hook.
func hookCounts(a *harness.App) map[string]int {
	counts := map[string]int{}
	for label, count := range a.Workloads() {
		counts[label[:strings.LastIndex(label, "-")]] = count
	}
	return counts
}

func TestAnImportStopsIfSomeoneHasChangedALiveObject(t *testing.T) {
	a := newHelmApp(t)
	a.mustHelm("install", a.Name, a.archive("database", "1.0.0", nil))
	a.MustKubectl("patch", "configmap", "app-legacy", `--patch={"data": {"value": "hotfix"}}`)

	output := a.failsToImport(a.Name, "--apply")
	assert.Contains(t, output, "-  value: hotfix\n")
	assert.Contains(t, output, "the cluster differs from what the chart renders in 1 object")
	assert.Equal(t, "hotfix", a.ConfigMapValue("app-legacy"))

	a.imports(a.Name, "--apply", "--accept-diff", "--manual")
	assert.Equal(t, "1", a.ConfigMapValue("app-legacy"))
	assert.False(t, a.AwaitReady(1).Spec.SyncPolicy.Automatic)
	assert.Empty(t, a.Workloads())
}

func TestAnInterruptedImportIsContinued(t *testing.T) {
	a := newHelmApp(t)
	a.mustHelm("install", a.Name, a.archive("database", "1.0.0", nil))
	before := a.database()
	// This user can do everything except the last step, which changes Helm's record.
	a.Grant("importer", harness.Rule("", "secrets", "get", "list", "create"), harness.Rule("", "configmaps", "list"),
		harness.Rule(core.SchemeGroupVersion.Group, "*", "*"), harness.Rule("source.convoy.kumodo.io", "*", "*"))
	assert.Contains(t, a.failsToImport(a.Name, "--apply", "--as=importer"), "The import is not complete")
	assert.Contains(t, a.mustHelm("list"), "deployed")

	assert.Contains(t, a.imports(a.Name, "--apply"), "continuing its import")
	assert.NotContains(t, a.mustHelm("list"), "deployed")
	a.AwaitReady(1)
	assert.Equal(t, before, a.database())
	assert.Empty(t, a.Workloads())
}

func TestImportAllGoesOnAfterAReleaseThatHasFailed(t *testing.T) {
	a := newHelmApp(t)
	_, err := a.Helm("install", "a-failed", a.archive("database", "1.0.0", map[string]string{
		"templates/bad.yaml": "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 0}]} }",
	}))
	require.Error(t, err)
	a.mustHelm("install", "first", a.archive("database", "1.0.0", nil))
	a.mustHelm("install", "second", a.archive("other", "1.0.0", nil))
	otherRepo := strings.Replace(serveChart(t, "other", databaseChart), "=", "=other=", 1)

	output := a.failsToImport("--all", otherRepo, "--apply")
	assert.Contains(t, output, `Not imported: a-failed: revision 1 of the Helm release "a-failed" has the status failed`)
	assert.Contains(t, output, "1 of 3 Helm releases could not be imported: a-failed")
	a.Named("first").AwaitReady(1)
	a.Named("second").AwaitReady(1)
	assert.Equal(t, "a-failed\n", a.mustHelm("list", "--short"))
}

func TestTheRoleEditIsEnoughToImportFromConfigMapsAndGit(t *testing.T) {
	a := newHelmApp(t)
	files := harness.Files{"charts/database/Chart.yaml": "{apiVersion: v2, name: database, version: 1.0.0}"}
	for name, content := range databaseChart {
		files["charts/database/"+name] = content
	}
	a.Commit(files)
	a.repo = "--repo=" + a.GitURL + "/" + a.Namespace
	a.mustHelm("install", a.Name, a.archive("database", "1.0.0", nil), "--set=user=app")
	// With HELM_DRIVER=configmap, Helm stores the same data and labels in a ConfigMap.
	var record corev1.Secret
	require.True(t, a.Exists("sh.helm.release.v1.app.v1", &record))
	require.NoError(t, a.Client.Delete(t.Context(), &record))
	moved := &corev1.ConfigMap{Data: map[string]string{"release": string(record.Data["release"])}}
	moved.Name, moved.Labels = record.Name, record.Labels
	a.Create(moved)

	a.MustKubectl("create", "serviceaccount", "deployer")
	a.MustKubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
	flags := []string{"--all", "--path=charts", "--apply", "--service-account=deployer", "--as=editor"}
	a.Eventually("the role to take effect", func() bool { _, err := a.Kubectl("auth", "can-i", "list", "secrets", "--as=editor"); return err == nil })
	before := a.database()
	runPrintedCommands(a.App, a.failsToImport(flags...))
	a.Eventually("the printed commands to take effect", func() bool {
		_, err := a.Kubectl("auth", "can-i", "list", "secrets", "--as=system:serviceaccount:"+a.Namespace+":deployer")
		return err == nil
	})
	assert.Contains(t, a.imports(flags...), "kubectl label configmaps")
	a.AwaitReady(1)
	assert.Equal(t, before, a.database())
	require.True(t, a.Exists(moved.Name, moved))
	assert.Equal(t, "helm-retired", moved.Labels["owner"])
}

func TestAStoppedImportKeepsAReleaseThatAPolicySelects(t *testing.T) {
	a := newHelmApp(t)
	policy := &extensions.ReleasePolicy{Spec: extensions.ReleasePolicySpec{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}},
		Lifecycle:         core.ReleaseLifecycle{PostDelete: []core.LifecycleHookSpec{harness.Job("drop", "true")}},
	}}
	policy.Name = a.Namespace
	require.NoError(t, a.Client.Create(t.Context(), policy))
	a.mustHelm("install", a.Name, a.archive("database", "1.0.0", nil))

	assert.Contains(t, a.failsToImport(a.Name, "--apply", "--chart=wrong"), "deleting it could run the delete hooks of a ReleasePolicy")
	a.imports(a.Name, "--apply")
	a.AwaitReady(1)
	assert.Empty(t, a.Workloads())
}
