package sops

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func TestAnEncryptedMutationIsDecryptedOrRejected(t *testing.T) {
	pool, patch, keys := newPool(t, decryptingChild), read(t, "secret.yaml"), keysOf(t, "test.agekey")
	mutate := func(text string, keys *engine.Keys) (*render.Prepared, error) {
		mutations := render.Mutations{Cluster: &core.Cluster{}, Texts: map[int]string{0: text}, Keys: keys, Release: &core.Release{Mutations: []core.Mutation{
			{Type: core.MutationGoTemplate, From: &core.MutationSource{Kind: core.MutationFromGitRepository, Path: "patch.yaml"}},
		}}}
		if _, err := pool.MutationInputs(t.Context(), mutations); err != nil {
			return nil, err
		}
		output := &engine.Output{Namespace: "team", Objects: [][]byte{[]byte(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}`)}}
		return pool.Prepare(t.Context(), []engine.Part{{Output: output}}, mutations, func(schema.GroupVersionKind) (bool, error) { return true, nil })
	}

	for _, text := range []string{patch, read(t, "secret.json"), "\ufeff" + strings.ReplaceAll(patch, "\n", "\r\n")} {
		prepared, err := mutate(text, keys)
		require.NoError(t, err)
		assert.Contains(t, bodiesOf(&prepared.Render), marker)
		assert.NotRegexp(t, `sops|ENC\[`, bodiesOf(&prepared.Render))
		assert.Contains(t, prepared.Render.Decrypted, marker)
	}

	prepared, err := mutate(patch, &engine.Keys{Withheld: true})
	require.NoError(t, err)
	assert.Contains(t, bodiesOf(&prepared.Render), "placeholder0")
	assert.True(t, prepared.HasPlaceholders)

	_, err = mutate(patch, nil)
	require.ErrorContains(t, err, `mutations[0].from: "patch.yaml" is encrypted with SOPS: to decrypt it, set the Release's spec.decryption`)
	_, err = mutate(strings.Replace(patch, "name: db", "name: x", 1), keys)
	require.ErrorContains(t, err, "its MAC does not match")
	_, err = mutate(read(t, "values.txt"), keys)
	require.ErrorContains(t, err, "only if it was encrypted as YAML or JSON")
}
