package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestVariablesFromASecretAreMasked(t *testing.T) {
	const marker = "s3cret-variable"
	a := newApp(t)
	a.MustKubectl("create", "secret", "generic", "vars", "--from-literal=password="+marker)
	a.Commit(harness.Files{"app/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {value: '${password}', 'k-${password}': one}}"})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = core.Content{Type: core.ContentKustomize, Compatibility: core.CompatibilityFlux, Kustomize: &core.KustomizeContent{
		Path: "app", PostBuild: &core.PostBuild{SubstituteFrom: []core.VariablesReference{{Kind: core.VariablesFromSecret, Name: "vars"}}},
	}}
	a.Create(release)
	a.AwaitReady(1)
	assert.Equal(t, marker, a.ConfigMapValue("config"))
	assert.NotContains(t, succeeds(a, "preview"), marker)
	dir := writeFiles(t, t.TempDir(), config("two"))
	assert.NotContains(t, exits(a, 1, "diff", "--local="+dir), marker)

	a.MustKubectl("patch", "configmap", "config", "--patch", `{"data": {"k-`+marker+`": "edited"}}`)
	a.AwaitEvent("Drifted", "k-***")
	assert.NotContains(t, a.MustKubectl("get", "releases,events", "--output=yaml"), marker)
}
