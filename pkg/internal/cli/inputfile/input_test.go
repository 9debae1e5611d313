package inputfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var prodShop = types.NamespacedName{Namespace: "prod", Name: "shop"}

func TestEachFormOfMutationsReadsAlike(t *testing.T) {
	for _, text := range []string{
		"- type: syncWave", "type: syncWave", `[{"type": "syncWave"}]`, "mutations: [{type: syncWave}]", "\ufeff---\r\n- type: syncWave\r\n",
		"{kind: Release, metadata: {name: shop}, spec: {suspend: true}, mutations: [{type: syncWave}]}",
	} {
		got, err := ParseMutations([]byte(text), prodShop)
		require.NoError(t, err, text)
		assert.Equal(t, []core.Mutation{{Type: core.MutationSyncWave}}, got, text)
	}
}

func TestOnlyAnEmptyListRemovesTheMutations(t *testing.T) {
	for _, text := range []string{"[]", "mutations: []"} {
		got, err := ParseMutations([]byte(text), prodShop)
		require.NoError(t, err)
		assert.Empty(t, got)
	}
	for text, want := range map[string]string{
		"":                                     "it is empty",
		"# nothing":                            "it is empty",
		"{}":                                   "it is empty",
		"mutations:":                           "nothing under it",
		"kind: Release":                        "mutations is missing",
		"mutation: []":                         `unknown field "mutation"`,
		"- {type: syncWave, wave: 1}":          `unknown field "[0].wave"`,
		"just text":                            "expected a list",
		"[]\n---\n[]":                          "several YAML documents",
		"{kind: Release, metadata: {name: x}}": `it is the Release "x"`,
	} {
		_, err := ParseMutations([]byte(text), prodShop)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestASyncRequestIsReadWholeOrAsItsSpec(t *testing.T) {
	for _, text := range []string{"revision: v2", "spec: {revision: v2}", "{kind: SyncRequest, metadata: {name: shop}, spec: {revision: v2}}"} {
		got, err := ParseSyncRequest([]byte(text), prodShop)
		require.NoError(t, err)
		assert.Equal(t, core.SyncRequestSpec{Revision: "v2"}, got)
	}
	for text, want := range map[string]string{"": "it is empty", "dryrun: true": `unknown field "dryrun"`, "kind: Release": "not SyncRequest", "[]": "expected a mapping"} {
		_, err := ParseSyncRequest([]byte(text), prodShop)
		assert.ErrorContains(t, err, want)
	}
}

func TestAResourceIsNamedAsInKubectlOrArgoCD(t *testing.T) {
	for typed, want := range map[string]core.ResourceSelector{
		"Deployment/web":                     {Group: "*", Kind: "Deployment", Name: "web"},
		"Ingress.networking.k8s.io/prod/web": {Group: "networking.k8s.io", Kind: "Ingress", Namespace: "prod", Name: "web"},
		"ClusterRole/system:shop:reader":     {Group: "*", Kind: "ClusterRole", Name: "system:shop:reader"},
		":Service:web":                       {Kind: "Service", Name: "web"},
		"apps:Deployment:prod/web":           {Group: "apps", Kind: "Deployment", Namespace: "prod", Name: "web"},
	} {
		got, err := ParseResource(typed)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, typed := range []string{"", "web", "Service/", "/web", "Service:web", "a/b/c/d"} {
		_, err := ParseResource(typed)
		assert.Error(t, err, typed)
	}
}

func TestLocalManifestsAreReadAsPeopleSaveThem(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"app/a.yaml": "\ufeffa: é", "app/below/b.yml": "\xff\xfeb\x00", "app/README.md": "no", "app/.git/c.json": "no",
		"blank/a.yaml": "\n", "latin1.txt": "caf\xe9",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	texts, err := ReadManifests(filepath.Join(root, "app"))
	require.NoError(t, err)
	assert.Equal(t, []string{"a: é", "b"}, texts)

	for name, want := range map[string]string{"blank": "holds no manifests", "latin1.txt": "neither UTF-8", "absent": "no such file"} {
		_, err := ReadManifests(filepath.Join(root, name))
		assert.ErrorContains(t, err, want)
	}
}
