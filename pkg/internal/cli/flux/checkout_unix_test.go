//go:build unix

package flux

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKustomizationMayPatchItself(t *testing.T) {
	root := kustomization("apps/root", "path: cluster")
	result, err := importText(gitRepository+helmRepository+root, map[string]string{
		"cluster/sync.yaml": root, "cluster/db.yaml": helmRelease("apps/db", "values: {region: '${region}'}"),
		"cluster/kustomization.yaml": `{resources: [sync.yaml, db.yaml], patches: [{target: {name: root}, patch: '[
			{"op": "add", "path": "/spec/serviceAccountName", "value": "tenant"},
			{"op": "add", "path": "/spec/postBuild", "value": {"substitute": {"region": "eu"}}}]'}]}`,
	})
	require.NoError(t, err)
	assert.Empty(t, result.Notices)
	assertField(t, result, "Release", "spec.content.kustomize.postBuild", "{substitute: {region: eu}}")
	assertField(t, result, "Release", "spec.content.helm.valuesObject", "{region: eu}")
	assert.Contains(t, printed(t, result), "in-cluster-tenant")
}

func TestAParentPatchesAChildThatIsAlsoInTheInput(t *testing.T) {
	child := kustomization("apps/a", "path: staging")
	parent := kustomization("apps/z", `path: cluster, patches: [{target: {name: a}, patch: '[{"op": "add", "path": "/spec/path", "value": "production"}]'}]`)
	result, err := importText(gitRepository+helmRepository+child+parent, map[string]string{
		"cluster/a.yaml": child, "staging/a.yaml": helmRelease("apps/staging-db", ""), "production/a.yaml": helmRelease("apps/production-db", ""),
	})
	require.NoError(t, err)
	assert.Contains(t, printed(t, result), "production-db")
	assert.NotContains(t, printed(t, result), "staging")
}

func TestTwoBuildsMustAgreeOnAKustomization(t *testing.T) {
	_, err := importText(gitRepository+kustomization("apps/first", "path: one")+kustomization("apps/z", "path: two"), map[string]string{
		"one/a.yaml": kustomization("apps/a", "path: app, prune: true"), "two/a.yaml": kustomization("apps/a", "path: app, prune: false"), "app/README.md": "",
	})
	require.ErrorContains(t, err, "Kustomization apps/a is built with different specs")
}

func TestAnAnnotationThatConvoyDoesNotFollowIsNamed(t *testing.T) {
	job := func(setting string) string {
		return "{apiVersion: batch/v1, kind: Job, metadata: {name: a, annotations: {kustomize.toolkit.fluxcd.io/" + setting + "}}}"
	}
	paused := strings.Replace(helmRelease("apps/db", ""), "name: db", "name: db, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}", 1)
	for _, test := range []struct{ spec, file, want string }{
		{"", job("force: Enabled"), `Job "a" has kustomize.toolkit.fluxcd.io/force: enabled`},
		{"force: true", job("force: enabled"), ""},
		{"", job("ssa: IfNotPresent"), `Job "a" has kustomize.toolkit.fluxcd.io/ssa: IfNotPresent`},
		{"", job("reconcile: disabled"), ""},
		{"", paused, `HelmRelease "db" has kustomize.toolkit.fluxcd.io/reconcile: disabled`},
	} {
		result, err := importText(gitRepository+helmRepository+kustomization("apps/root", test.spec), map[string]string{"a.yaml": test.file})
		require.NoError(t, err)
		if test.want == "" {
			assert.Empty(t, result.Notices, test.file)
		} else if assert.Len(t, result.Notices, 1, test.file) {
			assert.Contains(t, result.Notices[0], test.want)
		}
	}
}
