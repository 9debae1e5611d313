package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestValuesThatPostBuildHides(t *testing.T) {
	variables := Variables{
		values:     map[string]string{"host": "db", "password": "hunter2", "quoted": `"1234"`, "flag": "true", "unused": "other"},
		fromSecret: sets.New("password", "quoted", "flag", "unused"),
	}
	assert.Contains(t, variables.expandedForms([]string{"postgres://app:Hunter2Secret@${host}/db"}), "postgres://app:Hunter2Secret@db/db")
	assert.Contains(t, variables.expandedForms([]string{"pa$${ss}word"}), "pa${ss}word")
	assert.Empty(t, variables.expandedForms([]string{"plain", "broken${"}))

	for text, want := range map[string][]string{
		"${host}": nil, "${flag}": nil, "k-${password}": {"hunter2"}, "${password^^}": {"HUNTER2", "hunter2"}, "${quoted}": {`"1234"`, "1234"},
	} {
		object := &unstructured.Unstructured{Object: map[string]any{"value": text}}
		result, err := variables.Substitute(object)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, sets.List(sets.New(variables.secretsIn(object, result.Used)...)), text)
	}
}

func TestADecryptedValueStaysHiddenAfterPostBuild(t *testing.T) {
	const value = "postgres://app:Hunter2${Secret}@${host}/db"
	files := MemorySource{"kustomization.yaml": []byte("resources: [a.yaml]"), "a.yaml": []byte("{a: 'ENC[AES256_GCM,', sops: {mac: a}}")}
	request := func(r Request) Response {
		data, _ := files.Read(r.Path)
		kind := files.Stat(r.Path)
		return Response{Found: kind != PathMissing, IsDir: kind == PathDirectory, Data: data, Contents: files.List(r.Path)}
	}
	decrypt := func(*Keys, Format, []byte) (Plaintext, error) {
		return Plaintext{[]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {url: '" + value + "'}}"), []string{value}}, nil
	}
	content := core.Content{Type: core.ContentKustomize, Kustomize: &core.KustomizeContent{PostBuild: &core.PostBuild{Substitute: map[string]string{"host": "db"}}}}
	result := (&Job{Plan: &PlanJob{Content: JSONContent{Content: content}}, Keys: &Keys{}, Limits: DefaultLimits}).run(request, decrypt)
	require.Empty(t, result.Error)
	assert.Contains(t, result.Decrypted, "postgres://app:Hunter2@db/db")
	assert.Equal(t, []string{`ConfigMap "a" uses a variable that is not defined, which was replaced with an empty string`}, result.RenderSpec.Warnings)
}
