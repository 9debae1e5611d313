package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// These digests cover the field names and labels of values layers, and the field names of a plugin. If one of the digests
// changed, an upgrade of convoy would render the affected Releases again, and charts would generate new random values.
func TestDigestsOfExternalInputsAreStable(t *testing.T) {
	external := ExternalValues{Text: []byte("a: 1"), Repository: files{"a.yaml": "a: 2"}.source()}
	values := func(layer string) request { return valuesRequest(layer, nil, external) }
	for name, test := range map[string]struct {
		request request
		want    string
	}{
		"values from a ConfigMap":     {values("{type: configMap, configMap: {name: c}}"), "sha256:2dcfce87f25d52810becd8d66b74b019e61f20e6b68f50aa9ece1daedf24b20d"},
		"values from a Secret":        {values("{type: secret, secret: {name: s, key: k}}"), "sha256:5be9fa80ed1c6103a75dcf21a4909a7f8fffc8bb025803e367661b92d56d7bac"},
		"values from a GitRepository": {values("{type: gitRepository, gitRepository: {name: r, paths: [a.yaml]}}"), "sha256:44848b61104bbad9ad7fe12aee89f986c02659419d1b2298ac45cf6eaa1d3732"},
		"a file from a GitRepository": {values(setLayer("name: a, fromFile: a.yaml, gitRepository: {name: r}")), "sha256:62a487f8f985ddedb9100df783833c220e0a416c5c720d7801fb296c3b3518a3"},
		"a plugin":                    {pluginRequest(t, engine.Limits{}, "generate: {command: [cat], args: [a.txt]}"), "sha256:bf1a8be5f9dede0ff04064b3db8953ea7b6cb3c2d7aea724f9ec8ae62f829c60"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, test.request.plan(t).ExtraDigest)
		})
	}
}
