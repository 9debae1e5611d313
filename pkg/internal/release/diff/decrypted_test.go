package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestDecryptedValuesAreMaskedInEveryKind(t *testing.T) {
	widget := func(spec string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: v1, kind: Widget, metadata: {name: v1}, spec: "+spec+"}"), obj))
		return obj
	}
	for name, test := range map[string]struct{ before, after, wantBefore, wantAfter string }{
		"a field that contains a value is masked completely": {
			"{url: 'db://u:hunter-two@host', image: a}", "{url: 'db://u:hunter-two@host', image: b}", "{url: '***', image: a}", "{url: '***', image: b}",
		},
		"the other version of the field is masked too": {"{a: by-hand}", "{a: hunter-two}", "{a: '*** (before)'}", "{a: '*** (after)'}"},
		"a field that is removed":                      {"{a: hunter-two}", "{}", "{a: '***'}", "{}"},
		"the items of a list": {
			"{args: [a, old]}", "{args: [a, hunter-two, {b: hunter-two}, hunter-two]}",
			"{args: [a, '*** (before)']}", "{args: [a, '*** (after)', {b: '***'}, '***']}",
		},
		"a field that changes its type": {"{a: [hunter-two]}", "{a: {b: hunter-two}}", "{a: ['***']}", "{a: {b: '***'}}"},
		"a number":                      {"{pin: 42, port: 420}", "{}", "{pin: '***', port: 420}", "{}"},
		"a key":                         {"{hunter-two: a}", "{hunter-two: b}", "{'*** (key 1)': a}", "{'*** (key 1)': b}"},
		"a short value hides no key":    {"{port: port}", "{}", "{port: '***'}", "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := widget(test.before), widget(test.after)
			NewMasker([]string{"hunter-two", "42", "port", "v1"}).maskObjects(before.Object, after.Object)
			assert.Equal(t, widget(test.wantBefore), before)
			assert.Equal(t, widget(test.wantAfter), after)
		})
	}
}
