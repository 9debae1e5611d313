package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestMutationsCanBeSetAddedAndRemoved(t *testing.T) {
	a := deployed(t, config("one"))
	assert.Equal(t, "[]\n", succeeds(a, "mutations get"))

	const replace = "--from-string={type: jsonPatch, patches: [{op: replace, path: /data/value, value: patched}]}"
	succeeds(a, "mutations set", replace, "--dry-run=server")
	assert.Empty(t, a.Release().Mutations)
	assert.Equal(t, "release/app mutations configured\n", succeeds(a, "mutations set", replace))
	assert.EqualValues(t, 2, a.AwaitReady(2).Generation)
	assert.Equal(t, "patched", a.ConfigMapValue("config"))

	succeeds(a, "mutations add", `--from-string=[{type: goTemplate, inline: ["data: {value: '{{ .object.data.value }} twice'}"]}]`)
	a.AwaitReady(3)
	assert.Equal(t, "patched twice", a.ConfigMapValue("config"))

	assert.Equal(t, "release/app mutations unchanged\n", succeeds(a, "mutations set", "--from-string="+succeeds(a, "mutations get")))
	assert.EqualValues(t, 3, a.Release().Generation)

	fails(a, "mutations[0].type", "mutations set", "--from-string={type: magic}")
	assert.Contains(t, succeeds(a, "mutations add", `--from-string={type: celTransform, inline: ["1 +"]}`), "Warning: mutations[2].inline[0] does not compile")
	succeeds(a, "mutations set", "--from-string=[]")
	a.AwaitReady(4)
	assert.Equal(t, "one", a.ConfigMapValue("config"))
}

func TestEquivalentJSONInAMutationDoesNotChangeTheGeneration(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	write := func(value string) *core.Release {
		_, err := a.KubectlWithInput(`{"apiVersion": "`+core.SchemeGroupVersion.String()+`", "kind": "Release", "metadata": {"name": "app"},
			"mutations": [{"type": "jsonPatch", "patches": [{"op": "add", "path": "/data", "value": `+value+`}]}]}`,
			"replace", "--raw=/apis/"+core.SchemeGroupVersion.String()+"/namespaces/"+a.Namespace+"/releases/app/mutations", "--filename=-")
		require.NoError(t, err)
		return a.Release()
	}
	assert.EqualValues(t, 2, write(`{"b": "2", "a": "1"}`).Generation)
	assert.EqualValues(t, 2, write(`{"a":"\u0031","b":"2"}`).Generation)
}
