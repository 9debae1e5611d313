package render

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// valuesRequest returns a request for a chart that prints its values as JSON. external provides the ConfigMap, Secret or
// repository for each of the first three layers.
func valuesRequest(layers string, inChart files, external ExternalValues) request {
	r := chartRequest("values: ["+layers+"]", files{"templates/a.yaml": printAsName("{{ toJson .Values }}")}.with(inChart))
	r.values = map[int]ExternalValues{0: external, 1: external, 2: external}
	return r
}

func fileLayer(path string) string  { return "{type: file, file: {path: '" + path + "'}}," }
func setLayer(fields string) string { return "{type: set, set: {" + fields + "}}," }

func TestEachKindOfValues(t *testing.T) {
	inChart := files{
		"prod.yaml": "a: prod", "store.yaml": "a: store", "../../env/eu.yaml": "a: eu", "cert.pem": "x,y\r\n{z}\\\n",
		"two.yaml": "---\n# nothing\n---\na: 1\n---\nb: 2\n", "empty.yaml": "", "one.json": "{\n\t\"a\": \"\\/\\ud83d\\ude00\"\n}",
	}
	external := ExternalValues{Text: []byte("a: key"), Repository: files{"eu/1.yaml": "a: git\nb: 1", "eu/2.yaml": "b: 2", "motd": "hi"}.source()}
	for name, test := range map[string]struct{ layers, want string }{
		"a file is relative to the chart":             {fileLayer("prod.yaml"), `{"a":"prod"}`},
		"a file can be outside the chart":             {fileLayer("../../env/eu.yaml"), `{"a":"eu"}`},
		"a leading slash means the source's root":     {fileLayer("/env/eu.yaml"), `{"a":"eu"}`},
		"variables in a path are expanded":            {fileLayer("$ARGOCD_APP_NAME.yaml"), `{"a":"store"}`},
		"an optional file may be missing":             {"{type: file, file: {path: none.yaml, optional: true}}, {type: file, file: {path: 'no/*', optional: true}}", `{}`},
		"a file can have several documents or none":   {fileLayer("two.yaml") + fileLayer("empty.yaml"), `{"a":1,"b":2}`},
		"a file may be JSON":                          {fileLayer("one.json"), `{"a":"/😀"}`},
		"a ConfigMap":                                 {fileLayer("prod.yaml") + "{type: configMap, configMap: {name: c}}", `{"a":"key"}`},
		"a Secret":                                    {"{type: secret, secret: {name: s}}", `{"a":"key"}`},
		"a repository":                                {"{type: gitRepository, gitRepository: {name: r, paths: ['eu/*.yaml']}}", `{"a":"git","b":2}`},
		"an optional path of a repository":            {"{type: gitRepository, gitRepository: {name: r, paths: [us.yaml], optional: true}}", `{}`},
		"later layers win, regardless of type":        {setLayer("name: a, value: set") + fileLayer("prod.yaml"), `{"a":"prod"}`},
		"variables in inline values are not expanded": {"{type: inline, inline: {a: $ARGOCD_APP_NAME}}", `{"a":"$ARGOCD_APP_NAME"}`},
		"set infers types":                            {setLayer("name: a, value: '1'") + setLayer("name: b, value: 'true'") + setLayer("name: c, value: '01'"), `{"a":1,"b":true,"c":"01"}`},
		"set follows a path":                          {"{type: inline, inline: {a: [{b: 1}]}}," + setLayer(`name: 'a[0].c\.d', value: x`), `{"a":[{"b":1,"c.d":"x"}]}`},
		"set accepts a list":                          {setLayer("name: a, value: '{x,2}'"), `{"a":["x",2]}`},
		"set keeps text as it is":                     {setLayer(`name: a, value: '{x,b=\d pa$$word'`), `{"a":"{x,b=\\d pa$$word"}`},
		"set may be empty":                            {setLayer("name: a"), `{"a":""}`},
		"variables in set are expanded":               {setLayer("name: a, value: 'v-${ARGOCD_APP_REVISION_SHORT}'"), `{"a":"v-0123456"}`},
		"forceString infers no types":                 {setLayer("name: a, value: '1', forceString: true") + setLayer("name: b, value: '{x}', forceString: true"), `{"a":"1","b":"{x}"}`},
		"fromFile keeps each byte":                    {setLayer("name: a.b, fromFile: cert.pem"), `{"a":{"b":"x,y\r\n{z}\\\n"}}`},
		"fromFile reads another repository":           {setLayer("name: a, fromFile: motd, gitRepository: {name: r}"), `{"a":"hi"}`},
	} {
		t.Run(name, func(t *testing.T) {
			assert.JSONEq(t, test.want, valuesRequest(test.layers, inChart, external).names(t)[0])
		})
	}
}

func TestNumbersHaveHelmsTypes(t *testing.T) {
	r := valuesRequest("{type: inline, inline: {a: 1}},"+fileLayer("b.yaml")+setLayer("name: c, value: '1'"),
		files{"b.yaml": "b: 1", "templates/a.yaml": printAsName("{{ range .Values }}{{ typeOf . }} {{ end }}")}, ExternalValues{})
	assert.Equal(t, []string{"float64 float64 int64 "}, r.names(t))
}

func TestArgoCDCompatibilityEscapesSetValuesLikeArgoCD(t *testing.T) {
	r := valuesRequest(setLayer(`name: a, value: 'x,y\,z\\'`)+setLayer("name: b, value: '{1,2}', forceString: true"), nil, ExternalValues{})
	r.content = asArgoCD(r.content)
	assert.JSONEq(t, `{"a":"x,y,z\\","b":["1","2"]}`, r.names(t)[0])
}

func TestTheOrderOfValuesFiles(t *testing.T) {
	inChart := files{"env/a.yaml": "", "env/m/b.yaml": "", "env/m/n/c.yaml": "", "env/z.yaml": "", "env/notes.txt": ""}
	for name, test := range map[string]struct{ layers, want string }{
		"* does not match subdirectories":               {fileLayer("env/*.yaml"), "a z"},
		"** matches subdirectories":                     {fileLayer("env/**/*.yaml"), "a z m/b m/n/c"},
		"a file named after a glob keeps its position":  {fileLayer("env/*.yaml") + fileLayer("env/a.yaml"), "z a"},
		"a file named before a glob keeps its position": {fileLayer("env/z.yaml") + fileLayer("env/*.yaml"), "z a"},
		"duplicates are dropped":                        {fileLayer("env/z*") + fileLayer("env/*.yaml") + fileLayer("env/m/b.yaml") + fileLayer("./env/m/b.yaml"), "z a m/b"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, layer := range valuesRequest(test.layers, inChart, ExternalValues{}).plan(t).renderSpec.Values {
				got = append(got, strings.TrimSuffix(strings.TrimPrefix(layer.Label, `values file "charts/shop/env/`), `.yaml"`))
			}
			assert.Equal(t, strings.Fields(test.want), got)
		})
	}
}

func TestValuesFileEncodings(t *testing.T) {
	for name, save := range fileEncodings {
		t.Run(name, func(t *testing.T) {
			r := valuesRequest(fileLayer("v.yaml"), files{"v.yaml": save("---\na: |\n  ü\n  x\n---\nb: 1\n")}, ExternalValues{})
			assert.JSONEq(t, `{"a":"ü\nx\n","b":1}`, r.names(t)[0])
		})
	}
}

func TestValuesErrorsNameTheLayerAndDoNotQuoteIt(t *testing.T) {
	const secret = "{type: secret, secret: {name: s}},"
	for name, test := range map[string]struct{ layers, text, template, want string }{
		"a missing file":                  {layers: fileLayer("none.yaml"), want: `values file "none.yaml" does not exist`},
		"a glob with no match":            {layers: fileLayer("none/*.yaml"), want: `values file "none/*.yaml" does not exist`},
		"a file outside the source":       {layers: fileLayer("../../../a.yaml"), want: "is outside the source"},
		"a missing fromFile":              {layers: setLayer("name: a, fromFile: none"), want: `set "a": file "charts/shop/none" does not exist`},
		"a missing path in Git":           {layers: "{type: gitRepository, gitRepository: {name: r, paths: [a.yaml]}}", want: `"a.yaml" of GitRepository "r" does not exist`},
		"a malformed name":                {layers: setLayer("name: 'a[x]', value: " + marker), want: `set "a[x]": the name or the list is malformed`},
		"broken YAML":                     {layers: secret, text: "a: b\nc: d: " + marker, want: `key "values.yaml" of Secret "s": near line 2`},
		"an unquoted star":                {layers: secret, text: "a: *" + marker, want: "quote a value that begins with *"},
		"text that is not a map":          {layers: secret, text: marker, want: "the values must be a map"},
		"a function error with the value": {layers: secret, text: "a: pre-" + marker, template: `{{ mustDateModify .Values.a now }}`, want: "invalid duration"},
		"a fail call with the value":      {layers: secret, text: "a: |\n  x\n  " + marker, template: `{{ fail (printf "bad %q %s" .Values.a (b64enc .Values.a)) }}`, want: "bad"},
	} {
		t.Run(name, func(t *testing.T) {
			external := ExternalValues{Text: []byte(test.text), Repository: files{}.source()}
			valuesRequest(test.layers, files{"templates/b.yaml": test.template}, external).requireError(t, test.want)
		})
	}
}

func TestChartPlanContainsOnlyTheChartsInputs(t *testing.T) {
	inChart := files{"../../env/a.yaml": "", "../../env/b.txt": "", "../other/Chart.yaml": ""}
	plain := valuesRequest("{type: inline, inline: {a: <b>}}", inChart, ExternalValues{})
	plan := plain.plan(t)
	assert.ElementsMatch(t, []string{"charts/shop/Chart.yaml", "charts/shop/templates/a.yaml"}, plan.Files)
	assert.Equal(t, plain.input(t).Content, plan.Content)
	assert.Empty(t, plan.ExtraDigest)

	plan = valuesRequest(fileLayer("/env/*.yaml"), inChart, ExternalValues{}).plan(t)
	assert.Contains(t, plan.Files, "env/a.yaml")
	assert.Len(t, plan.Files, 3)

	extra := func(text, inGit, unrelated string) string {
		return valuesRequest("{type: secret, secret: {name: s}}, {type: gitRepository, gitRepository: {name: r, paths: ['*.yaml']}}", nil,
			ExternalValues{Text: []byte(text), Repository: files{"a.yaml": inGit, "README": unrelated}.source()}).plan(t).ExtraDigest
	}
	assert.Equal(t, extra("a", "b", "c"), extra("a", "b", "changed"))
	assert.NotEqual(t, extra("a", "b", "c"), extra("changed", "b", "c"))
	assert.NotEqual(t, extra("a", "b", "c"), extra("a", "changed", "c"))
}

func TestLookupAsksTheParent(t *testing.T) {
	errDenied := errors.New("denied")
	lookup := func(_ context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		switch name {
		case "none":
			return nil, nil
		case "denied":
			return nil, errDenied
		}
		return map[string]any{"asked": apiVersion + kind + namespace + name, "count": int64(1), "data": map[string]any{"key": "czNjcmV0"}}, nil
	}
	withLookup := func(text string) request {
		r := templateRequest(printAsName(text))
		r.options.Lookup = lookup
		return r
	}
	r := withLookup(`{{ with lookup "v1" "Pod" "ns" "a" }}{{ .asked }} {{ typeOf .count }}{{ end }} {{ lookup "v1" "Pod" "ns" "none" | toJson }}`)
	assert.Equal(t, []string{"v1Podnsa int64 {}"}, r.names(t))

	_, err := withLookup(`{{ lookup "v1" "Pod" "ns" "denied" }}`).try(t)
	require.ErrorIs(t, err, errDenied)
	withLookup(`{{ (lookup "v1" "Secret" "ns" "a").data.key | b64dec | print "found " | fail }}`).requireError(t, "found ***")
}
