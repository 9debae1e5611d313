//go:build unix

package flux

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHealthCheckThatNoReleaseMakesIsNamed(t *testing.T) {
	const web = "{apiVersion: apps/v1, kind: Deployment, namespace: apps, name: web}"
	checkout := map[string]string{
		"a.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: apps, name: '${name}'}}",
		"b.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'a:b'}}",
		"c.yaml": helmRepository + helmRelease("apps/db", ""),
	}
	const status = ", status: {inventory: {entries: [{id: apps_web_apps_Deployment}, {id: _a__b_rbac.authorization.k8s.io_ClusterRole}, " +
		"{id: apps_charts_source.toolkit.fluxcd.io_HelmRepository}]}}}\n"
	for check, isCovered := range map[string]bool{
		web:                                    true,
		"{kind: ClusterRole, name: 'a:b'}":     true,
		"{kind: HelmRelease, name: db}":        true,
		"{kind: HelmRelease, name: other}":     false,
		"{kind: HelmRepository, name: charts}": false,
		"{apiVersion: apps/v1, kind: Deployment, namespace: b, name: web}": false,
		"{apiVersion: example.com/v1, kind: Deployment, name: web}":        false,
	} {
		root := kustomization("apps/root", "postBuild: {substitute: {name: web}}, healthChecks: ["+check+"]")
		built, err := importText(gitRepository+root, checkout)
		require.NoError(t, err)
		listed, err := importText(gitRepository+checkout["c.yaml"]+strings.TrimSuffix(root, "}\n")+status, nil)
		require.NoError(t, err)
		for _, result := range []*Result{built, listed} {
			assert.Equal(t, !isCovered, strings.Contains(strings.Join(result.Notices, "\n"), "apps/root: spec.healthChecks[0]: "), check)
		}
	}

	result, err := importText(gitRepository+kustomization("apps/root", "healthChecks: ["+web+"]"), nil)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(result.Notices, "\n"), `it is not known whether Deployment "web" is one of them`)

	result, err = importText(gitRepository+kustomization("apps/root", "wait: true, healthChecks: ["+web+"]"), nil)
	require.NoError(t, err)
	assert.Empty(t, result.Notices)
}
