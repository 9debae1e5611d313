package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func importFlux(a *harness.App, input string, args ...string) (objects, messages string, err error) {
	var stderr strings.Builder
	command := a.KubectlCommand(input, append([]string{"convoy", "import", "flux"}, args...)...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	return string(stdout), stderr.String(), err
}

// fluxApp commits a directory with a ConfigMap and a HelmRelease, and returns the files and the objects that make Flux deploy it.
func fluxApp(a *harness.App) (files harness.Files, objects string) {
	files = harness.Files{
		"chart/Chart.yaml":            harness.ChartYAML,
		"chart/values.yaml":           "{a: chart, b: chart, c: chart}",
		"chart/templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {{ toJson .Values }}}",
		"app/nested/config.yaml":      "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {value: '${region}'}}",
		"app/release.yaml": fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db, namespace: %s}, spec: {
			chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: fleet}}}, values: {a: inline, b: inline},
			valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: b}, {kind: Secret, name: db, valuesKey: absent, targetPath: c, optional: true}],
			postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /data/d, value: patch}'}]}}],
			commonMetadata: {annotations: {note: '{{ text }}'}}}}`, a.Namespace),
	}
	a.CommitWithoutPoll(files)
	a.MustKubectl("create", "secret", "generic", "db", "--from-literal=password=secret")
	return files, fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: fleet}, spec: {url: "%[2]s/%[1]s", ref: {branch: main}}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app},
  spec: {sourceRef: {kind: GitRepository, name: fleet}, path: ./app, prune: true, targetNamespace: %[1]s, postBuild: {substitute: {region: eu}}}}
`, a.Namespace, a.GitURL)
}

func TestFluxIsImportedFromFilesAndItsObjectsAreTakenOver(t *testing.T) {
	a := newApp(t)
	files, input := fluxApp(a)
	checkout := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(checkout, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(checkout, name), []byte(text), 0o600))
	}
	mustApply(a, "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {value: old}}", "--server-side", "--field-manager=kustomize-controller")
	uid := a.UID("configmap/config")

	objects, messages, err := importFlux(a, strings.Replace(input, "ref:", "verify: {mode: HEAD}, ref:", 1), "--filename=-")
	require.Error(t, err)
	assert.Empty(t, objects)
	assert.Contains(t, messages, "/fleet: spec.verify:")

	objects, messages, err = importFlux(a, input, "--filename=-", "--source=fleet="+checkout)
	require.NoError(t, err, messages)
	mustApply(a, objects, "--server-side")
	a.Named("app").AwaitReady(1)
	a.Named("db").AwaitReady(1)
	assert.Equal(t, "eu", a.ConfigMapValue("config"))
	assert.Equal(t, uid, a.UID("configmap/config"))
	var db corev1.ConfigMap
	require.True(t, a.Exists("db", &db))
	assert.Equal(t, map[string]string{"a": "inline", "b": "secret", "c": "chart", "d": "patch"}, db.Data)
	assert.Equal(t, "{{ text }}", db.Annotations["note"])
}

func TestFluxIsImportedFromTheCluster(t *testing.T) {
	a := newApp(t)
	// With Flux's own plural and singular, "gitrepository" would be ambiguous in the other tests of this sandbox.
	for _, kind := range [][3]string{{"source", "GitRepository", "fluxrepositories"}, {"kustomize", "Kustomization", "kustomizations"}, {"helm", "HelmRelease", "helmreleases"}} {
		version := map[bool]string{true: "v2", false: "v1"}[kind[0] == "helm"]
		mustApply(a, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s.toolkit.fluxcd.io},
			spec: {group: %[1]s.toolkit.fluxcd.io, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s, singular: flux%[1]s}, versions: [{name: %[4]s, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, kind[0], kind[1], kind[2], version))
	}
	files, input := fluxApp(a)
	input = strings.TrimSuffix(input, "}\n") + ", status: {inventory: {entries: [{id: " + a.Namespace + "_db_helm.toolkit.fluxcd.io_HelmRelease}]}}}\n---\n" + files["app/release.yaml"]
	a.Eventually("Flux's kinds to be served", func() bool {
		_, err := a.KubectlWithInput(input, "apply", "--filename=-")
		return err == nil
	})

	objects, messages, err := importFlux(a, "")
	require.NoError(t, err, messages)
	run := func(prefix string) (count int) {
		for line := range strings.Lines(messages) {
			if words := strings.Fields(strings.ReplaceAll(line, "'", "")); strings.HasPrefix(strings.TrimSpace(line), prefix) {
				a.MustKubectl(words[1:]...)
				count++
			}
		}
		return count
	}
	require.Equal(t, 2, run("kubectl patch"), messages)
	assert.Equal(t, "true true", a.MustKubectl("get", "kustomizations,helmreleases", "--output=jsonpath={..suspend}"))
	mustApply(a, objects, "--server-side")
	a.Named("app").AwaitReady(1)
	a.Named("db").AwaitReady(1)
	require.Equal(t, 3, run("kubectl delete"), messages)
	assert.Empty(t, a.MustKubectl("get", "kustomizations,helmreleases", "--output=name"))
	assert.Equal(t, "eu", a.ConfigMapValue("config"))
}

func TestVariablesFromASecretNeedPermissionAndStayOutOfTheStatus(t *testing.T) {
	const marker = "Marker_Of_A_Secret!"
	a := newApp(t)
	a.Commit(harness.Files{"app/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: config, labels: {a: '${label}'}}, data: {value: '${password}'}}"})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = core.Content{Type: core.ContentKustomize, Compatibility: core.CompatibilityFlux, Kustomize: &core.KustomizeContent{
		Path: "app", PostBuild: &core.PostBuild{SubstituteFrom: []core.VariablesReference{
			{Kind: core.VariablesFromSecret, Name: "vars"}, {Kind: core.VariablesFromConfigMap, Name: "absent", Optional: true},
		}},
	}}
	a.Create(release)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonSourceNotReady).Message, `Secret "vars" was not found`)

	a.MustKubectl("create", "secret", "generic", "vars", "--from-literal=password=one", "--from-literal=label=first-label")
	a.AwaitReady(1)
	assert.Equal(t, "one", a.ConfigMapValue("config"))
	a.MustKubectl("patch", "secret", "vars", `--patch={"stringData": {"password": "two"}}`)
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("config"))

	a.MustKubectl("patch", "secret", "vars", `--patch={"stringData": {"label": "`+marker+`"}}`)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonDryRunFailed).Message, `Invalid value: "***"`)
	a.AwaitEvent(core.ReasonDryRunFailed, "***")
	assert.NotContains(t, a.MustKubectl("get", "releases,events", "--output=yaml"), marker)
	log, err := os.ReadFile(filepath.Join(a.Dir, "logs", "convoy-controller-manager.log"))
	require.NoError(t, err)
	assert.NotContains(t, string(log), marker)

	a.Grant("editor", harness.Rule(core.SchemeGroupVersion.Group, "releases", "get", "patch"))
	output, err := a.Kubectl("patch", "release", a.Name, "--as=editor", "--type=json",
		`--patch=[{"op": "replace", "path": "/spec/content/kustomize/postBuild/substituteFrom/0/name", "value": "other"}]`)
	require.Error(t, err)
	assert.Contains(t, output, `rendering with Secret "other" requires permission to get it`)
}
