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

func TestParseMutationsAcceptsEveryForm(t *testing.T) {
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
		"":                                     "the input is empty",
		"# nothing":                            "the input is empty",
		"{}":                                   "the input is empty",
		"mutations:":                           "has no value",
		"kind: Release":                        "mutations is missing",
		"mutation: []":                         `unknown field "mutation"`,
		"- {type: syncWave, wave: 1}":          `unknown field "[0].wave"`,
		"just text":                            "expected a list",
		"[]\n---\n[]":                          "several YAML documents",
		"{kind: Release, metadata: {name: x}}": `metadata.name is "x"`,
	} {
		_, err := ParseMutations([]byte(text), prodShop)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestParseSyncRequestAcceptsTheObjectOrItsSpec(t *testing.T) {
	for _, text := range []string{"revision: v2", "spec: {revision: v2}", "{kind: SyncRequest, metadata: {name: shop}, spec: {revision: v2}}"} {
		got, err := ParseSyncRequest([]byte(text), prodShop)
		require.NoError(t, err)
		assert.Equal(t, core.SyncRequestSpec{Revision: "v2"}, got)
	}
	for text, want := range map[string]string{"": "the input is empty", "dryrun: true": `unknown field "dryrun"`, "kind: Release": "kind must be SyncRequest", "[]": "expected a mapping"} {
		_, err := ParseSyncRequest([]byte(text), prodShop)
		assert.ErrorContains(t, err, want)
	}
}

func TestParseResourceAcceptsKubectlAndArgoCDSyntax(t *testing.T) {
	for arg, want := range map[string]core.ResourceSelector{
		"Deployment/web":                     {Group: "*", Kind: "Deployment", Name: "web"},
		"Ingress.networking.k8s.io/prod/web": {Group: "networking.k8s.io", Kind: "Ingress", Namespace: "prod", Name: "web"},
		"ClusterRole/system:shop:reader":     {Group: "*", Kind: "ClusterRole", Name: "system:shop:reader"},
		":Service:web":                       {Kind: "Service", Name: "web"},
		"apps:Deployment:prod/web":           {Group: "apps", Kind: "Deployment", Namespace: "prod", Name: "web"},
	} {
		got, err := ParseResource(arg)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, arg := range []string{"", "web", "Service/", "/web", "Service:web", "a/b/c/d"} {
		_, err := ParseResource(arg)
		assert.Error(t, err, arg)
	}
}

func TestReadManifestsDecodesFilesAndSkipsOtherFiles(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"app/a.yaml": "\ufeffa: é", "app/below/b.yml": "\xff\xfeb\x00", "app/README.md": "no", "app/.git/c.json": "no",
		"empty/a.yaml": "\n", "latin1.txt": "caf\xe9",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	texts, err := ReadManifests(filepath.Join(root, "app"))
	require.NoError(t, err)
	assert.Equal(t, []string{"a: é", "b"}, texts)

	for name, want := range map[string]string{"empty": "no manifests found", "latin1.txt": "neither UTF-8", "absent": "no such file"} {
		_, err := ReadManifests(filepath.Join(root, name))
		assert.ErrorContains(t, err, want)
	}
}
