// Package content tests each content type, from a commit to the objects on the cluster.
package content

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=none",
		"--arg=convoy-controller-manager=--max-render-time=15s",
		"--arg=convoy-controller-manager=--plugin-config="+harness.Root("pkg/internal/dev/e2e/content/testdata/plugins.yaml"))
}

func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return sandbox.NewApp(t)
}

// createRelease creates a Release whose spec.content is given as YAML.
func createRelease(a *harness.App, content string) {
	a.T.Helper()
	created := a.NewRelease(core.ReleaseLifecycle{})
	created.Spec.Content = core.Content{}
	require.NoError(a.T, yaml.UnmarshalStrict([]byte(content), &created.Spec.Content))
	a.Create(created)
}

func awaitRenderOf(a *harness.App, commit string) *core.RenderStatus {
	a.T.Helper()
	return a.Await("the commit to be rendered", func(release *core.Release) bool {
		return release.Status.Render != nil && release.Status.Render.Revision == commit
	}).Status.Render
}

func TestAKustomizationIsRenderedAgainOnlyWhenAFileThatItReadsChanges(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": harness.ConfigMap("a", "1"),
		"prod/kustomization.yaml": "{resources: [../base], namePrefix: own-}",
	})
	createRelease(a, "{type: kustomize, kustomize: {path: prod, namePrefix: prod-}}")
	first := a.AwaitReady(1).Status.Render
	assert.Equal(t, "1", a.ConfigMapValue("prod-a"))

	assert.Equal(t, first.Inputs, awaitRenderOf(a, a.Commit(harness.Files{"base/README.md": "text"})).Inputs)

	a.Commit(harness.Files{"base/a.yaml": harness.ConfigMap("a", "2")})
	a.AwaitReady(2)
	assert.Equal(t, "2", a.ConfigMapValue("prod-a"))

	a.Commit(harness.Files{"base/kustomization.yaml": "resources: ['" + a.GitURL + "/" + a.Namespace + "']"})
	assert.Contains(t, a.AwaitReason(core.ConditionApplied, core.ReasonRenderFailed).Message, "base/kustomization.yaml: resources: URLs and remote bases are not supported")
	assert.Equal(t, "2", a.ConfigMapValue("prod-a"))
}

func TestJsonnetGetsTheBuildVariables(t *testing.T) {
	a := newApp(t)
	commit := a.Commit(harness.Files{
		"lib/map.libsonnet": "function(value) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a'}, data: {value: value}}",
		"app/main.jsonnet":  "function(build) {all: [(import 'map.libsonnet')(build)]}",
	})
	createRelease(a, `{type: jsonnet, jsonnet: {path: app/main.jsonnet, libs: [lib], tla: [{name: build,
		value: '$ARGOCD_APP_NAME $ARGOCD_APP_NAMESPACE $ARGOCD_APP_REVISION $ARGOCD_APP_SOURCE_REPO_URL'}]}}`)
	a.AwaitReady(1)
	assert.Equal(t, "app "+a.Namespace+" "+commit+" "+a.GitURL+"/"+a.Namespace, a.ConfigMapValue("a"))
}

func TestAutoRendersAChartAsArgoCDWould(t *testing.T) {
	a := newApp(t).Named("shop")
	a.Commit(harness.Files{
		"app/Chart.yaml": harness.ChartYAML, "app/values.yaml": "tag: 1",
		"app/templates/a.yaml": harness.ConfigMap("a", "first") + harness.ConfigMap("a", "{{ .Release.Name }} {{ .Values.tag }}"),
	})
	createRelease(a, "{type: auto, auto: {path: app}}")
	a.AwaitReady(1)
	assert.Equal(t, "shop 1", a.ConfigMapValue("a"))

	a.Commit(harness.Files{"app/.argocd-source-shop.yaml": "helm: {valueFiles: [/env/*.yaml]}", "env/prod.yaml": "tag: 2"})
	a.AwaitReady(2)
	assert.Equal(t, "shop 2", a.ConfigMapValue("a"))
}

func TestAChartCanLookUpObjectsOnTheCluster(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "given"}, Data: map[string]string{"value": "live"}})
	a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": harness.ConfigMap("a",
		"{{ (lookup `v1` `ConfigMap` .Release.Namespace `given`).data.value }} {{ lookup `v1` `ConfigMap` .Release.Namespace `none` | len }}")})
	createRelease(a, "{type: helm, helm: {path: app}}")
	a.AwaitReady(1)
	assert.Equal(t, "live 0", a.ConfigMapValue("a"))
}

func TestAFailedPluginChangesNothingOnTheCluster(t *testing.T) {
	a := newApp(t)
	a.CommitWithoutPoll(harness.Files{"app/render.sh": "#!/bin/sh\ncat <<END\n" + harness.ConfigMap("a", "$ARGOCD_ENV_TIER ${KUBE_VERSION%%.*} [$KUBECONFIG]") + "END\n"})
	require.NoError(t, os.Chmod(filepath.Join(a.Git("rev-parse", "--show-toplevel"), "app/render.sh"), 0o755))
	a.Commit(nil)
	createRelease(a, "{type: plugin, plugin: {path: app, env: [{name: TIER, value: gold}]}}")
	a.AwaitReady(1)
	assert.Equal(t, "gold 1 []", a.ConfigMapValue("a"))

	a.Commit(harness.Files{"app/render.sh": "#!/bin/sh\necho no luck >&2; exit 3"})
	assert.Contains(t, a.AwaitReason(core.ConditionApplied, core.ReasonRenderFailed).Message, `plugin "script": generate: exit status 3: no luck`)
	assert.Equal(t, "gold 1 []", a.ConfigMapValue("a"))
}

func TestARenderThatExceedsTheTimeLimitDoesNotBlockOtherReleases(t *testing.T) {
	a := newApp(t)
	started := filepath.Join(t.TempDir(), "started")
	a.CommitWithoutPoll(harness.Files{"stuck/render.sh": "#!/bin/sh\ntouch " + started + "; sleep 600", "app/a.yaml": harness.ConfigMap("a", "1")})
	require.NoError(t, os.Chmod(filepath.Join(a.Git("rev-parse", "--show-toplevel"), "stuck/render.sh"), 0o755))
	a.Commit(nil)
	stuck := a.Named("stuck")
	createRelease(stuck, "{type: auto, auto: {path: stuck}}")
	stuck.Eventually("the render to start", func() bool { _, err := os.Stat(started); return err == nil })

	createRelease(a, "{type: manifests, manifests: {paths: [app]}}")
	a.AwaitReady(1)
	assert.Contains(t, stuck.AwaitReason(core.ConditionApplied, core.ReasonRenderFailed).Message, "the render exceeds the time limit of 15 s")
}
