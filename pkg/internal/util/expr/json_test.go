package expr

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestEachJSONStringIsASeparateTemplate(t *testing.T) {
	event, err := DecodeJSON([]byte(`{"n": 1234567, "price": 1.50, "wide": 1234567.5, "half": 0.5, "huge": 123456789012345678901234,
		"text": "a\", \"b\": \"{{ .x }}", "list": [1, true], "key": "$patch", "same": "a"}`))
	require.NoError(t, err)
	for name, test := range map[string]struct{ given, want, wantErr string }{
		"output cannot add a field, and is not expanded again": {given: `{"a": "{{ .e.text }}"}`, want: `{"a":"a\", \"b\": \"{{ .x }}"}`},
		"numbers print as written":                             {given: `"{{ .e.n }} {{ .e.price }} {{ .e.wide }} {{ .e.huge }}"`, want: `"1234567 1.50 1234567.5 123456789012345678901234"`},
		"numbers can be compared":                              {given: `"{{ gt .e.n 5 }} {{ lt .e.half 0.6 }}"`, want: `"true true"`},
		"a single action that ends in toJson keeps its type":   {given: `["{{ .e.n | toJson }}", "{{ toJson .e.list }}\n", "{{ .e.huge | toJson }}"]`, want: `[1234567,[1,true],123456789012345678901234]`},
		"any other use of toJson produces a string":            {given: `["x{{ toJson .e.n }}", "{{ toJson .e.n | trim }}", "{{ toJson 1 }}{{ toJson 2 }}"]`, want: `["x1234567","1234567","12"]`},
		"keys are templates":                                   {given: `{"{{ .e.n | toJson }}": null, "$patch": "replace"}`, want: `{"$patch":"replace","1234567":null}`},
		"a key cannot become a directive":                      {given: `{"{{ .e.key }}": "delete"}`, wantErr: "leading $"},
		"a key cannot replace another":                         {given: `{"{{ .e.same }}": 1, "a": 2}`, wantErr: `two keys expand to "a"`},
		"the error for a missing key has the field path":       {given: `{"a": [1, "{{ .e.none }}"]}`, wantErr: "merge.a[1]: template line 1"},
		"all strings share one budget":                         {given: `["{{ repeat 600000 \"x\" }}", "{{ repeat 600000 \"x\" }}"]`, wantErr: "limit of 1 MiB"},
		"a number with a huge exponent is rejected":            {given: `1e-99999999`, wantErr: "out of range"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := NewDocument(map[string]any{"e": event}).JSON([]byte(test.given), field.NewPath("merge"))
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, string(got))
		})
	}
}
