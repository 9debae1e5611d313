package argocd

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecodeErrorsContainNoGoTypes(t *testing.T) {
	const unquotedTemplate = "invalid YAML: a mapping or a list is used as a key; if a value starts with {{, put the value in quotes"
	for name, test := range map[string]struct{ input, want string }{
		"a document that is not an object": {"text", "apps.yaml, document 1: the value must be a mapping, but is a string"},
		"a kind of the wrong type":         {"kind: [Application]", "apps.yaml, document 1: kind must be a string, but is a list"},
		"a name of the wrong type": {
			"{kind: Application, metadata: {name: 1}}",
			`apps.yaml, document 1: Application "1": metadata.name must be a string, but is a number; put the value in quotes`,
		},
		"an unquoted template": {withSource("targetRevision: {{ .branch }}"), "apps.yaml: document 1: " + unquotedTemplate},
		"an unquoted template in Helm values": {
			withSource("helm: {values: 'tag: {{ .tag }}'}"),
			`apps.yaml, document 1: Application "shop": spec.source.helm.values: document 1: ` + unquotedTemplate,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := importText(test.input)
			assert.EqualError(t, err, test.want)
		})
	}
}
