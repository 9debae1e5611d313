package commands

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer/offline"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// render runs "kubectl convoy render" in a directory, without a kubeconfig.
func render(t *testing.T, dir string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errOut bytes.Buffer
	command := exec.CommandContext(t.Context(), harness.Root("bin", "kubectl-convoy"), append([]string{"render"}, args...)...)
	command.Dir, command.Stdout, command.Stderr, command.Env = dir, &out, &errOut, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	err := command.Run()
	if _, hasExited := errors.AsType[*exec.ExitError](err); !hasExited {
		require.NoError(t, err)
	}
	return out.String(), errOut.String(), command.ProcessState.ExitCode()
}

func TestRenderPrintsTheSameAsPreviewForEveryExample(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(harness.Root("artifacts", "examples", "*", "*.yaml"))
	require.NoError(t, err)
	var count int
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		if bytes.Contains(data, []byte("# It goes in ")) {
			continue
		}
		objects, err := inputfile.ParseRenderInputs(file, data)
		require.NoError(t, err)
		for _, object := range objects {
			if release, isRelease := object.(*core.Release); isRelease {
				count++
				t.Run(filepath.Base(filepath.Dir(file))+"-"+filepath.Base(file), func(t *testing.T) { compareWithPreview(t, file, release) })
			}
		}
	}
	assert.GreaterOrEqual(t, count, 4)
}

func compareWithPreview(t *testing.T, file string, release *core.Release) {
	a, example := newApp(t).Named(release.Name), filepath.Dir(file)
	served := filepath.Join(a.Dir, "git", a.Namespace)
	var local string
	if registry := release.Spec.Source.HelmRegistry; registry != nil {
		served += "-charts"
		output, err := exec.Command(filepath.Join(example, "publish.sh"), served).CombinedOutput()
		require.NoError(t, err, "%s", output)
		charts := &source.HelmRegistry{Spec: source.HelmRegistrySpec{URL: a.GitURL + "/" + filepath.Base(served)}}
		charts.Name = registry.Name
		a.Create(charts)
		local = fmt.Sprintf("%s=%s/%s-%s.tgz", registry.Name, served, registry.Chart.Name, registry.Chart.Version)
	} else {
		require.NoError(t, os.CopyFS(served, os.DirFS(example)))
		a.Commit(nil)
		local = release.Spec.Source.GitRepository.Name + "=" + example
		release.Spec.Source.GitRepository.Name = harness.RepositoryName
	}
	release.Spec.Suspend, release.Spec.ClusterRef.Name = true, harness.ClusterName
	a.Create(release)
	a.Await("the render", func(release *core.Release) bool {
		return release.Status.Render != nil && release.Status.Render.RenderRef != ""
	})

	stdout, stderr, status := render(t, example, "--filename="+file, "--source="+local, "--namespace="+a.Namespace)
	assert.Contains(t, stdout, "kind: Deployment")
	assert.Equal(t, succeeds(a, "preview"), stdout)
	// The tutorial has a mistake in a hook on purpose.
	if filepath.Base(file) == "release-with-hook.yaml" {
		assert.Equal(t, 2, status)
		assert.Contains(t, stderr, `preSync hook "migrate" is invalid`)
	} else {
		assert.Zero(t, status, stderr)
	}
}

const layeredRelease = `apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata: {name: app}
mutations:
  - {type: jsonPatch, target: {name: config}, patches: [{op: add, path: /data/region, value: "{{ .cluster.region }}"}]}
  - {type: strategicMergePatch, target: {name: config}, from: {kind: GitRepository, name: files, path: patch.yaml}}
spec:
  suspend: true
  clusterRef: {name: local}
  source: {type: gitRepository, gitRepository: {name: files}}
  content:
    type: helm
    helm:
      path: app
      values:
        - {type: gitRepository, gitRepository: {name: files, paths: [prod.yaml]}}
        - {type: configMap, configMap: {name: values}}
        - {type: secret, secret: {name: values}}
        - {type: inline, inline: {d: inline}}
  additional:
    - source: {type: gitRepository, gitRepository: {name: files}}
      content: {type: kustomize, kustomize: {path: extra}}
`

func layeredFiles() harness.Files {
	return harness.Files{
		"release.yaml": layeredRelease,
		"inputs.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {values.yaml: "b: map"}}` + "\n---\n" +
			`{apiVersion: v1, kind: Secret, metadata: {name: values}, stringData: {values.yaml: "c: hunter2"}}`,
		"cluster.yaml":   `{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Cluster, metadata: {name: local}, spec: {connectionMode: inCluster, metadata: {region: eu}}}`,
		"prod.yaml":      "{a: git, b: git, d: git}",
		"patch.yaml":     "data: {patched: git}",
		"app/Chart.yaml": harness.ChartYAML,
		"app/templates/a.yaml": harness.ConfigMap("config", `{{ .Values.a }} {{ .Values.b }} {{ len .Values.c }} {{ .Values.d }}`) +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ .Values.c }} }}\n" +
			harness.ConfigMap("notify", "one", "helm.sh/hook: post-install") +
			`{{ if .Capabilities.APIVersions.Has "storage.k8s.io/v1/StorageClass" }}` +
			"\n---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/fast}\n{{ end }}",
		"extra/kustomization.yaml": "{namePrefix: extra-, resources: [a.yaml]}",
		"extra/a.yaml":             harness.ConfigMap("config", "one"),
	}
}

var layeredFlags = []string{"-f", "release.yaml", "-f", "inputs.yaml", "-f", "cluster.yaml"}

func TestRenderAppliesLayersAndMutationsAsTheControllerDoes(t *testing.T) {
	a := newApp(t)
	a.Commit(layeredFiles())
	dir := writeFiles(t, t.TempDir(), layeredFiles())
	a.MustKubectl("apply", "--filename="+filepath.Join(dir, "inputs.yaml"), "--filename="+filepath.Join(dir, "release.yaml"))
	a.Await("the render", func(release *core.Release) bool {
		return release.Status.Render != nil && release.Status.Render.RenderRef != ""
	})
	preview := succeeds(a, "preview")
	for _, want := range []string{"value: git map 7 inline", "region: eu", "patched: git", "extra-config", "StorageClass"} {
		assert.Contains(t, preview, want)
	}

	stdout, stderr, _ := render(t, dir, append(slices.Clone(layeredFlags), "--source=files=.", "--namespace="+a.Namespace)...)
	assert.Equal(t, preview, stdout)
	assert.Empty(t, stderr)
	assert.NotContains(t, stdout, "hunter2")

	// Without --source, the source is fetched.
	repository := &source.GitRepository{}
	require.True(t, a.Exists(harness.RepositoryName, repository))
	writeFiles(t, dir, harness.Files{"source.yaml": a.MustKubectl("get", "gitrepository", repository.Name, "--output=yaml"), "prod.yaml": ""})
	stdout, stderr, _ = render(t, dir, append(slices.Clone(layeredFlags), "-f", "source.yaml", "--namespace="+a.Namespace)...)
	assert.Equal(t, preview, stdout, stderr)
}

func TestRenderComparesTwoCheckouts(t *testing.T) {
	t.Parallel()
	before, after := writeFiles(t, t.TempDir(), layeredFiles()), writeFiles(t, t.TempDir(), layeredFiles())
	flags := append(slices.Clone(layeredFlags), "--source=files=.", "--diff="+after)
	stdout, stderr, status := render(t, before, flags...)
	assert.Zero(t, status, stderr)
	assert.Empty(t, stdout)

	writeFiles(t, after, harness.Files{
		"release.yaml": strings.Replace(layeredRelease, "d: inline", "d: edited", 1), "extra/a.yaml": harness.ConfigMap("renamed", "one"),
	})
	stdout, stderr, status = render(t, before, append(flags, "--output=markdown")...)
	assert.Equal(t, 1, status, stderr)
	assert.Contains(t, stdout, "**1 to create, 1 to update, 1 to delete.**")
	assert.Contains(t, stdout, "-  value: git map 7 inline\n+  value: git map 7 edited\n")
}

func TestRenderSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	const local = "--source=files=."
	for want, test := range map[string]struct {
		extra string
		flags []string
	}{
		`unknown field "lifecyle"`:                   {extra: "lifecyle: {}", flags: []string{local}},
		"lifecycle.preSync[0].jobTemplate: Required": {extra: "lifecycle: {preSync: [{name: a, type: Job}]}", flags: []string{local}},
		"lifecycle.preSync[0].if: Invalid":           {extra: "lifecycle: {preSync: [{name: a, type: Approval, if: 'sync.'}]}", flags: []string{local}},
		"--source files=DIR":                         {},
		`nothing from a source named "flies"`:        {flags: []string{"--source=flies=."}},
		`ConfigMap "values" is in none of the files`: {flags: []string{local}},
		"--output markdown requires --diff":          {flags: []string{local, "--output=markdown"}},
		"0 of the Releases in the files match":       {flags: []string{local, "blog"}},
	} {
		dir := writeFiles(t, t.TempDir(), harness.Files{"release.yaml": layeredRelease + test.extra})
		stdout, stderr, status := render(t, dir, append(test.flags, "--filename=release.yaml")...)
		assert.Contains(t, stderr, want)
		assert.Equal(t, 2, status, want)
		assert.Empty(t, stdout)
	}
}

func TestRenderKnowsWhichKindsHaveNoNamespace(t *testing.T) {
	t.Parallel()
	_, lists, err := sandbox.Kube.Discovery().ServerGroupsAndResources()
	require.NoError(t, err)
	for _, list := range lists {
		for _, resource := range list.APIResources {
			// Only a kind that can be patched can be applied.
			if !strings.Contains(resource.Name, "/") && slices.Contains(resource.Verbs, "patch") {
				namespaced, _ := offline.Cluster{}.Namespaced(schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind))
				assert.Equal(t, resource.Namespaced, namespaced, "%s %s", list.GroupVersion, resource.Kind)
			}
		}
	}
}
