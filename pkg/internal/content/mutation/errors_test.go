package mutation

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These cases run the real libraries, so they fail if an upgrade changes a message that package errtext matches on.
func TestErrorsContainNoGoTypes(t *testing.T) {
	for name, test := range map[string]struct{ mutations, want string }{
		"a list item without its merge key": {
			strategic("spec: {containers: [{image: a}]}"), `a list item has no "name" field, which is the list's merge key`,
		},
		"a list item of the wrong type": {strategic("spec: {containers: [a]}"), "the items of a list have different types"},
		"an unknown directive":          {strategic("spec: {$patch: drop}"), `unknown $patch directive "drop"`},
		"an order that is not a list": {
			strategic("spec: {$setElementOrder/containers: a}"), "wrong type: expected a list, got a string",
		},
		"an order that does not match": {
			strategic("spec: {$setElementOrder/containers: [{name: z}], containers: [{name: a}, {name: b}]}"),
			"the order of a list does not match its $setElementOrder",
		},
		"a map as a key":            {template("a: { {b: 1} }"), "a key is a map or a list"},
		"a name for an index":       {patch("{op: add, path: /spec/containers/app, value: 1}"), `'/spec/containers/app': "app" is not a list index`},
		"a list as the root":        {patch("{op: replace, path: '', value: [1]}"), "wrong type: expected a map, got a list"},
		"a plain value as the root": {patch("{op: replace, path: '', value: 1}"), "value must be object or array"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mutate(t, pod+"spec: {containers: [{name: a}]}", test.mutations, "")
			require.ErrorContains(t, err, test.want)
			assert.NotRegexp(t, `interface \{\}|map\[|\[\]|Go value|strconv|%!`, err.Error())
		})
	}
}
