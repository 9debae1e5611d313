package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// chartWithPassword puts the text into its ConfigMap only if it has a password.
func chartWithPassword(text string) harness.Files {
	return harness.Files{
		"app/Chart.yaml":       harness.ChartYAML,
		"app/templates/a.yaml": harness.ConfigMap("config", "a{{ if .Values.password }}"+text+"{{ end }}"),
	}
}

func TestARestrictedDiffTellsNoChangesFromCouldNotTell(t *testing.T) {
	a := newApp(t)
	allowDiffs(a, "ci")
	a.MustKubectl("create", "secret", "generic", "values", "--from-literal=values.yaml=password: hunter2")
	a.Commit(chartWithPassword("one"))
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = harness.Chart()
	release.Spec.Content.Helm.Values = []core.HelmValues{{Type: core.ValuesSecret, Secret: &core.ValuesKey{Reference: core.Reference{Name: "values"}}}}
	a.Create(release)
	a.AwaitReady(1)
	pushBranch(a, "docs", harness.Files{"README.md": "text"})
	pushBranch(a, "hidden", chartWithPassword("two"))
	pushBranch(a, "visible", harness.Files{"app/templates/b.yaml": harness.ConfigMap("new", "one")})

	assert.False(t, diffResult(a, 0, "--revision=docs", asCI).Incomplete)
	assert.True(t, diffResult(a, 1, "--revision=visible", asCI).Incomplete)
	assert.False(t, diffResult(a, 1, "--revision=hidden").Incomplete)
	for _, format := range []string{"diff", "table", "json", "markdown"} {
		assert.Contains(t, exits(a, 3, "diff", "--revision=hidden", "--output="+format, asCI), "could not tell")
	}
}

const releaseOfFiles = `apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata: {name: app}
spec:
  clusterRef: {name: local}
  source: {type: gitRepository, gitRepository: {name: files}}
`

func TestRenderTellsNoChangesFromCouldNotTell(t *testing.T) {
	a := newApp(t)
	for name, test := range map[string]struct {
		spec          string
		before, after harness.Files
	}{
		"an optional Secret is missing": {
			"  content: {type: helm, helm: {path: app, values: [{type: secret, secret: {name: values, optional: true}}]}}",
			chartWithPassword("one"), chartWithPassword("two"),
		},
		"the chart calls lookup": {
			"  content: {type: helm, helm: {path: app}}",
			chartWithPassword("{{ else if lookup `v1` `Secret` `a` `b` }}one"), chartWithPassword("{{ else if lookup `v1` `Secret` `a` `b` }}two"),
		},
		"only the real value shows the change": {
			"  decryption: {provider: sops, secretRef: {name: keys}}\n  content: {type: helm, helm: {path: app, values: [{type: file, file: {path: /v.yaml}}]}}",
			chartWithPassword("{{ hasPrefix `m4` .Values.password }}"), chartWithPassword("{{ hasPrefix `m5` .Values.password }}"),
		},
	} {
		shared := harness.Files{"release.yaml": releaseOfFiles + test.spec, "v.yaml": a.SOPSFile("values.yaml")}
		before, after := writeFiles(t, writeFiles(t, t.TempDir(), shared), test.before), writeFiles(t, writeFiles(t, t.TempDir(), shared), test.after)
		stdout, stderr, status := render(t, before, "--filename=release.yaml", "--source=files=.", "--diff="+after, "--output=markdown")
		assert.Equal(t, 3, status, "%s: %s", name, stderr)
		assert.Contains(t, stdout, "This diff is incomplete", name)
		_, stderr, status = render(t, before, "--filename=release.yaml", "--source=files=.", "--diff=.")
		assert.Zero(t, status, "%s: %s", name, stderr)
	}
}

func TestTheDiffOfTwoCheckoutsMasksVariablesFromASecret(t *testing.T) {
	t.Parallel()
	checkout := func(value string) string {
		return writeFiles(t, t.TempDir(), harness.Files{
			"release.yaml": releaseOfFiles + "  content: {type: kustomize, compatibility: Flux, kustomize: {path: app, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}}}\n" +
				"---\n{apiVersion: v1, kind: Secret, metadata: {name: vars}, stringData: {password: hunter2}}",
			"app/a.yaml": harness.ConfigMap("config", value),
		})
	}
	stdout, stderr, status := render(t, checkout("one-${password}"), "--filename=release.yaml", "--source=files=.", "--diff="+checkout("two-${password}"))
	assert.Equal(t, 1, status, stderr)
	assert.Contains(t, stdout, "*** (after)")
	assert.NotContains(t, stdout, "hunter2")
}
