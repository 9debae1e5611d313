package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func chartWith(helm string, templates files) request {
	return request{
		content: "{type: helm, helm: {" + helm + "}}",
		files:   files{"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "values.yaml": "{db: {user: chart, password: chart}}"}.with(templates),
	}
}

var printValues = files{"templates/a.yaml": configMap("a") + "data: {{ toJson .Values.db }}"}

func TestValuesObjectIsMergedLast(t *testing.T) {
	r := chartWith(`valuesObject: {db: {user: object}}, values: [{type: set, set: {name: db.user, value: set}}, {type: inline, inline: {db: {port: inline}}}]`, printValues)
	assert.Equal(t, map[string]any{"user": "object", "password": "chart", "port": "inline"}, r.objects(t)[0].Object["data"])
}

func TestAKeyCanSetASingleValue(t *testing.T) {
	for _, test := range []struct {
		options, text string
		want          any
	}{
		{"", "plain", "plain"}, {"", "12", int64(12)}, {"", `"12"`, "12"}, {"", `'12'`, "12"}, {"", `a\,b`, "a,b"}, {"", "", ""},
		{"literal: true", `"a,{b}\`, `"a,{b}\`},
	} {
		r := chartWith("values: [{type: secret, secret: {name: db, key: password, targetPath: db.password, "+test.options+"}}]", printValues)
		r.values = map[int]ExternalValues{0: {Text: []byte(test.text)}}
		assert.Equal(t, map[string]any{"user": "chart", "password": test.want}, r.objects(t)[0].Object["data"], test.text)
	}

	r := chartWith("values: [{type: secret, secret: {name: db, targetPath: db.password, optional: true}}]", printValues)
	assert.Equal(t, "chart", r.query(t, "{..password}"))

	r.files["templates/a.yaml"], r.values = "{{ fail .Values.db.password }}", map[int]ExternalValues{0: {Text: []byte("hunter2")}}
	_, err := r.try(t)
	require.ErrorContains(t, err, "***")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestPostRenderersRunInOrder(t *testing.T) {
	r := chartWith(`postRenderers: [
		{images: ["nginx=mirror/nginx"], patches: [{target: {labelSelector: tier=front}, patch: '- {op: replace, path: /spec/replicas, value: 2}'}]},
		{images: ["mirror/nginx:2"], patches: [{target: {kind: "Con.*|Cus.*"}, patch: '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}'}]}]`,
		files{"templates/all.yaml": workloads, "crds/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}}"})
	assert.Equal(t, "crd web 2 mirror/nginx:2", r.query(t, "{[*].metadata.name} {..replicas} {..image}"))

	chartWith(`postRenderers: [{patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: none}}'}]}]`, printValues).requireError(t, "postRenderers[0]")
	assert.Empty(t, chartWith(`postRenderers: [{images: ["a:1"]}]`, nil).names(t))
}
