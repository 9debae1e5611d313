package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These cases run the real libraries, so they fail if an upgrade changes a message that package errtext matches on.
func TestErrorsContainNoGoTypes(t *testing.T) {
	override := func(text string) request {
		return request{content: autoInApp, files: files{"app/.argocd-source.yaml": text}}
	}
	kustomization := func(text, file string) request { return overlay(text, "", files{"prod/a.yaml": file}) }
	template := func(text string) request {
		return chartRequest(inline(`{"text": "a", "number": 1, "map": {"a": 1}}`), files{"templates/a.yaml": text})
	}
	for name, test := range map[string]struct {
		request request
		want    string
	}{
		"a string for a list in an override": {
			override("helm: {parameters: a}"), `helm: wrong type in field "parameters": expected a list, got a string`,
		},
		"a number for a string in an override": {
			override("helm: {parameters: [{name: a, value: 1}]}"), `wrong type in field "parameters.value": expected a string, got a number`,
		},
		"a fraction for an integer in an override": {
			override("kustomize: {replicas: [{name: a, count: 1.5}]}"), `wrong type in field "replicas.count": expected a 32-bit integer, got a number`,
		},
		"a field of an embedded struct in a kustomization": {
			kustomization("configMapGenerator: [{name: a, literals: {a: b}}]", ""),
			`wrong type in field "configMapGenerator.literals": expected a list, got a map`,
		},
		"a field with a named type in a kustomization": {
			kustomization("images: [a]", ""), `wrong type in field "images": a string is not allowed here`,
		},
		"the configuration of a Kustomize plugin": {
			kustomization("transformers: [a.yaml]", "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}, labels: [a]}"),
			`fails configuration: wrong type in field "labels": expected a map, got a list`,
		},
		"a Kustomize resource without a name": {
			kustomization("resources: [a.yaml]", "{apiVersion: v1, kind: Service}"), "missing metadata.name in an object of kind Service",
		},
		"a name for an index in a Kustomize patch": {
			kustomization("patches: [{path: a.yaml, target: {name: web}}]", "- {op: remove, path: /spec/template/spec/containers/main}"),
			`"main" is not a list index`,
		},
		"a field of Chart.yaml": {
			chartRequest("", files{"Chart.yaml": chartYAML("shop") + "dependencies: a"}),
			`cannot load Chart.yaml: wrong type in field "dependencies": expected a list, got a string`,
		},
		"a list in values.yaml": {chartRequest("", files{"values.yaml": "- a"}), "wrong type: expected a map, got a list"},
		"a template in values.yaml": {
			chartRequest("", files{"values.yaml": "a: {{ b }}"}), "a key is a map or a list; check for {{ }} from a template that was not rendered",
		},
		"a string for the values of a subchart": {
			chartRequest(inline(`{"db": "a"}`), files{"charts/db/Chart.yaml": chartYAML("db")}), `the values of subchart "db" must be a map`,
		},
		"a field of a missing value":    {template("{{ .Values.image.tag }}"), `cannot read the field "tag" of a value that is not set`},
		"a field of a string":           {template("{{ .Values.text.tag }}"), `the value has no field "tag"`},
		"an argument of the wrong type": {template("{{ upper .Values.map }}"), "wrong type: expected a string, got a map"},
		"a missing argument":            {template("{{ .Values.absent | upper }}"), "the value is not set; expected a string"},
		"a comparison of two types":     {template("{{ eq .Values.number 1 }}"), "cannot compare a floating-point number with an integer"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := test.request.try(t)
			require.ErrorContains(t, err, test.want)
			assert.NotRegexp(t, `interface \{\}|map\[|\[\]|struct|Go value|strconv|%!`, err.Error())
		})
	}
}
