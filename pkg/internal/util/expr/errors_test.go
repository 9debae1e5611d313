package expr

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func valuesOfEachType(t *testing.T) map[string]any {
	t.Helper()
	values, err := DecodeJSON([]byte(`{"text": "a", "count": 3, "half": 0.5, "price": 1.50, "list": [1], "object": {"a": 1}, "none": null}`))
	require.NoError(t, err)
	return values.(map[string]any)
}

func TestTemplateErrorsContainNoGoTypes(t *testing.T) {
	for action, want := range map[string]string{
		`.text.key`:                     "at <.text.key>: cannot read a key from a value that is not a map",
		`.none.key`:                     "at <.none.key>: cannot read a key from null",
		`upper .object`:                 "at <.object>: expected a string, but got a map",
		`upper .price`:                  "at <.price>: expected a string, but got a number that is kept as text",
		`upper .none`:                   "at <.none>: expected a string, but got null",
		`.list | upper`:                 "at <upper>: expected a string, but got a list",
		`.none | upper`:                 "at <upper>: expected a string, but got null",
		`ternary 1 2 .half`:             "at <.half>: expected a boolean, but got a decimal number",
		`trunc .half "abc"`:             `at <trunc .half "abc">: error calling trunc: expected an integer, but got a decimal number`,
		`repeat .none "abc"`:            `at <repeat .none "abc">: error calling repeat: expected an integer, but got null`,
		`eq .count "3"`:                 `at <eq (.count) ("3")>: error calling eq: cannot compare an integer with a string`,
		`eq .list .list`:                "at <eq (.list) (.list)>: error calling eq: cannot compare maps or lists",
		`eq .object .list`:              "at <eq (.object) (.list)>: error calling eq: cannot compare maps or lists",
		`len .count`:                    "at <len .count>: error calling len: an integer has no length",
		`len .none`:                     "at <len .none>: error calling len: null has no length",
		`slice .object 1`:               "at <slice .object 1>: error calling slice: cannot slice a map",
		`slice .list "a"`:               `at <slice .list "a">: error calling slice: the index must be an integer, but is a string`,
		`call .object`:                  "at <call .object>: error calling call: a map is not a function",
		`index .list "a"`:               `at <index .list "a">: error calling index: cannot index a list with a string`,
		`keys .none`:                    "at <keys .none>: error calling keys: expected a map, but got null",
		`first .object`:                 "at <first .object>: error calling first: expected a list, but got a map",
		`first .none`:                   "at <first .none>: error calling first: an argument is null",
		`div 1 0`:                       "at <div 1 0>: error calling div: integer divide by zero",
		`template "x"`:                  `at <{{template "x"}}>: template "x" not defined`,
		`template "x" .text`:            `at <{{template "x" .text}}>: template "x" not defined`,
		`range .text }}{{ end`:          "range can't iterate over a",
		`range $i, $x := 3 }}{{ end`:    "range can't use 3 to iterate over more than one variable",
		`fail "count must be an int64"`: `at <fail "count must be an int64">: error calling fail: count must be an int64`,
	} {
		t.Run(action, func(t *testing.T) {
			_, err := Expand("{{ "+action+" }}", valuesOfEachType(t))
			assert.EqualError(t, err, "template line 1: "+want)
		})
	}
}

func TestCELErrorsContainNoGoTypes(t *testing.T) {
	for expression, want := range map[string]string{
		`object[dyn([1])] == 1`:  "a key or an index must be a string, a number or a bool",
		`"a".indexOf(half) == 0`: "indexOf and lastIndexOf can only search for a string",
		`half.all(x, x)`:         "cannot iterate over a value that is not a list or a map",
		`object.matches("a")`:    "no such overload: matches(map, string)",
	} {
		t.Run(expression, func(t *testing.T) {
			values := valuesOfEachType(t)
			_, err := Bool(expression, map[string]any{"object": values["object"], "half": values["half"]})
			assert.EqualError(t, err, want)
		})
	}
}
