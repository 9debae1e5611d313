package content

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestWhatAChartComputesFromADecryptedValueIsMasked(t *testing.T) {
	a := newApp(t)
	functions := []string{"upper", "sha256sum", "b32enc", "b64enc | b64enc", "trunc 6", "replace `7` `-`", "upper | b64enc", "shuffle"}
	templates := harness.ConfigMap("plain", "visible")
	for i, function := range functions {
		templates += harness.ConfigMap(fmt.Sprint("c", i), "{{ .Values.password | "+function+" }}")
	}
	createEncryptedChart(a, templates)
	assert.Empty(t, a.AwaitReady(1).Status.Render.Warnings)
	preview := a.MustKubectl("convoy", "release", "preview", a.Name)
	assert.Contains(t, preview, "value: visible")
	assert.Equal(t, strings.ToUpper(password), a.ConfigMapValue("c0"))

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Automatic = false })
	a.AwaitReady(1)
	commit := a.Commit(harness.Files{"secrets.yaml": a.SOPSFile("rotated.yaml")})
	a.Await("the new render", func(release *core.Release) bool { return release.Status.Render.Revision == commit })
	diff, _ := a.Kubectl("convoy", "release", "diff", a.Name)
	ofRevision, _ := a.Kubectl("convoy", "release", "diff", a.Name, "--revision=main")
	for _, output := range []string{diff, ofRevision} {
		assert.Equal(t, len(functions), strings.Count(output, "-  value: '*** (before)'\n+  value: '*** (after)'\n"), output)
	}
	assert.Equal(t, len(functions), strings.Count(preview, "value: '***'"), preview)
}

func TestWhatAMutationComputesFromItsEncryptedFileIsMasked(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}}", "patch.yaml": a.SOPSFile("secret.yaml")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Decryption = a.CreateKeys("test.agekey")
	release.Mutations = []core.Mutation{
		{Type: core.MutationGoTemplate, From: &core.MutationSource{
			Kind: core.MutationFromGitRepository, Reference: core.Reference{Name: harness.RepositoryName}, Path: "patch.yaml",
		}},
		{Type: core.MutationGoTemplate, Inline: []string{"metadata: {annotations: {loud: {{ upper .object.stringData.password }} }}"}},
	}
	a.Create(release)
	a.AwaitReady(1)
	require.Equal(t, strings.ToUpper(password), a.MustKubectl("get", "secret", "db", "--output=jsonpath={.metadata.annotations.loud}"))
	assert.Contains(t, a.MustKubectl("convoy", "release", "preview", a.Name), "loud: '***'")
	assertNoPassword(a)
}

func TestAChartThatRejectsAStandInGetsAWarning(t *testing.T) {
	a := newApp(t)
	createEncryptedChart(a, "{{ if not (hasPrefix `m4` .Values.password) }}{{ fail .Values.password }}{{ end }}\n"+harness.ConfigMap("a", "1"))
	warnings := a.AwaitReady(1).Status.Render.Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "could not find out what the render computes from 1 of the encrypted values")
}
