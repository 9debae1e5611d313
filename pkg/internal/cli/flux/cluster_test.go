package flux

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

type fakeCluster map[key][]byte

func (c fakeCluster) Get(kind schema.GroupKind, namespace, name string) ([]byte, error) {
	return c[key{kind.Kind, namespace, name}], nil
}

func (c fakeCluster) List(kind schema.GroupKind, namespace string) (items [][]byte, _ error) {
	for k, data := range c {
		if k.kind == kind.Kind && k.namespace == namespace {
			items = append(items, data)
		}
	}
	return items, nil
}

// importApps imports the namespace apps of a cluster that contains the objects and their sources.
func importApps(t *testing.T, objects ...string) *Result {
	t.Helper()
	cluster := fakeCluster{}
	for _, text := range append(objects, gitRepository, helmRepository) {
		data, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		var o object
		require.NoError(t, json.Unmarshal(data, &o))
		cluster[o.key()] = data
	}
	result, err := Import(Input{Cluster: cluster, Namespace: "apps"})
	require.NoError(t, err)
	return result
}

// appliedBy adds the labels of a Kustomization in the namespace infra.
func appliedBy(parent, text string) string {
	return strings.Replace(text, "metadata: {", "metadata: {labels: {kustomize.toolkit.fluxcd.io/namespace: infra, kustomize.toolkit.fluxcd.io/name: "+parent+"}, ", 1)
}

func TestEachFieldThatMayContainASecretGetsAWarning(t *testing.T) {
	const decrypts, substitutes = "decryption: {provider: sops}", "postBuild: {substituteFrom: [{kind: Secret, name: a}]}"
	values := appliedBy("parent", helmRelease("apps/db", "values: {a: b}"))
	parent := func(spec string) string { return appliedBy("root", kustomization("infra/parent", spec)) }
	root := kustomization("infra/root", decrypts)
	for name, test := range map[string]struct {
		objects []string
		want    string
	}{
		"a parent that decrypts":       {[]string{values, parent(decrypts)}, "spec.values"},
		"a parent that substitutes":    {[]string{values, parent(substitutes)}, "spec.values"},
		"a parent that is not found":   {[]string{values}, "spec.values"},
		"a parent that passes them on": {[]string{values, parent("postBuild: {substitute: {a: b}}"), root}, "spec.values"},
		"a parent without secrets":     {[]string{values, parent(""), root}, ""},
		"a nested Kustomization":       {[]string{appliedBy("root", kustomization("apps/db", "postBuild: {substitute: {a: b}}")), root}, "spec.postBuild.substitute"},
	} {
		var fields []string
		for _, warning := range importApps(t, test.objects...).Warnings {
			if strings.Contains(warning, "may have put secret values here") {
				fields = append(fields, strings.Split(warning, ": ")[1])
			}
		}
		assert.Equal(t, test.want, strings.Join(fields, ","), name)
	}
}

func TestDependenciesAreInheritedFromAnotherNamespace(t *testing.T) {
	result := importApps(t, appliedBy("parent", helmRelease("apps/db", "")),
		appliedBy("root", kustomization("infra/parent", "dependsOn: [{name: storage}]")), kustomization("infra/root", "dependsOn: [{name: crds}]"))
	assertField(t, result, "Release", "spec.dependsOn", "[{name: crds, namespace: infra}, {name: storage, namespace: infra}]")
	assert.Contains(t, strings.Join(result.Warnings, "\n"), "Kustomization infra/storage is not part of this import")
}
