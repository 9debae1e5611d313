package inputfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseRenderInputs(t *testing.T) {
	const release = "apiVersion: core.convoy.kumodo.io/v1alpha1\nkind: Release\nmetadata: {name: shop}\n"
	for name, test := range map[string]struct {
		text, wantErr string
		want          int
	}{
		"other kinds and empty documents are skipped": {text: "# Shop\n---\n" + release + "---\n{apiVersion: v1, kind: Service}\n---\n", want: 1},
		"a BOM and CRLF are accepted":                 {text: "\ufeffapiVersion: v1\r\nkind: Secret\r\n---\r\napiVersion: v1\r\nkind: ConfigMap\r\n", want: 2},
		"a List is unpacked":                          {text: `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret"}]}`, want: 1},
		"an unknown field is an error":                {text: release + "spec: {suspnd: true}", wantErr: `r.yaml, document 1: unknown field "spec.suspnd"`},
		"a duplicate key is an error":                 {text: release + "kind: Release", wantErr: "already defined"},
		"a document must be an object":                {text: release + "---\nreplicas: 1", wantErr: "document 2: apiVersion or kind is missing"},
		"a wrong version is an error":                 {text: "{apiVersion: core.convoy.kumodo.io/v1, kind: Release}", wantErr: "apiVersion must be"},
	} {
		objects, err := ParseRenderInputs("r.yaml", []byte(test.text))
		if test.wantErr != "" {
			require.ErrorContains(t, err, test.wantErr, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Len(t, objects, test.want, name)
	}
}
