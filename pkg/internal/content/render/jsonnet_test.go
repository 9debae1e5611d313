package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const jsonnetPrelude = "local cm(name) = {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}};\n"

func jsonnetRequest(code, options string) request {
	return request{
		content: "{type: jsonnet, jsonnet: {path: app/main.jsonnet, " + options + "}}",
		files: files{
			"app/main.jsonnet": jsonnetPrelude + code, "app/near.libsonnet": "'near'", "app/note.txt": "a\r\n", "app/broken.libsonnet": "{a: 1 '" + marker + "'}",
			"vendor/lib.libsonnet": "import 'inner/name.libsonnet'", "vendor/inner/name.libsonnet": "'vendored'", "patched/lib.libsonnet": "'patched'",
		},
	}
}

func TestJsonnetResultsOptionsAndImports(t *testing.T) {
	for name, test := range map[string]struct{ code, options, want string }{
		"an object":                    {"cm('a')", "", "a"},
		"an array":                     {"[cm('a'), null, [cm('b')]]", "", "a b"},
		"a List":                       {"{apiVersion: 'v1', kind: 'List', items: [cm('a'), cm('b')]}", "", "a b"},
		"nested maps":                  {"{z: cm('b'), a: {kind: cm('a')}, hidden:: cm('c')}", "", "a b"},
		"arguments":                    {"function(a, b) [cm(a), cm(b.name)]", `tla: [{name: a, value: '1'}, {name: b, value: '{name: "x" + 2}', code: true}]`, "1 x2"},
		"external variables":           {"[cm(std.extVar('a')), cm(std.extVar('b')[0])]", `extVars: [{name: a, value: '[1]'}, {name: b, value: '["x"]', code: true}]`, "[1] x"},
		"build variables":              {"function(a) cm(a + std.extVar('b'))", "tla: [{name: a, value: $ARGOCD_APP_NAMESPACE}], extVars: [{name: b, value: $ARGOCD_APP_SOURCE_TARGET_REVISION}]", "nsmain"},
		"imports":                      {"[cm(import 'near.libsonnet'), cm(import '../patched/lib.libsonnet')]", "", "near patched"},
		"libs":                         {"cm(import 'lib.libsonnet')", "libs: [vendor]", "vendored"},
		"the last lib first":           {"cm(import 'lib.libsonnet')", "libs: [vendor, patched]", "patched"},
		"importstr keeps line endings": {"cm('n' + std.length(importstr 'note.txt'))", "", "n3"},
	} {
		t.Run(name, func(t *testing.T) {
			r := jsonnetRequest(test.code, test.options)
			assert.Equal(t, strings.Fields(test.want), r.names(t))

			r.content = "{type: manifests, manifests: {paths: [app], jsonnet: {" + test.options + "}}}"
			assert.Equal(t, strings.Fields(test.want), r.names(t), "as a directory")
		})
	}
}

func TestJsonnetPlanContainsOnlyImportedFiles(t *testing.T) {
	plan := jsonnetRequest("cm(import 'lib.libsonnet')", "libs: [vendor]").plan(t)
	assert.Equal(t, []string{"app/main.jsonnet", "vendor/inner/name.libsonnet", "vendor/lib.libsonnet"}, plan.Files)
}

func TestJsonnetErrorsGiveThePositionAndDoNotQuoteCode(t *testing.T) {
	for code, want := range map[string]string{
		"importstr '/etc/hostname'":                        `import "/etc/hostname" was not found in the source`,
		"import '../../a.libsonnet'":                       "is outside the source",
		"import 'lib.libsonnet'":                           `app/main.jsonnet:2: import "lib.libsonnet" was not found in the source`,
		"import 'broken.libsonnet'":                        "app/broken.libsonnet:1",
		"{a: 1} '" + marker + "'":                          "app/main.jsonnet:2",
		"{a: '" + marker + "', b: error 'set the domain'}": "app/main.jsonnet:2: set the domain",
		"std.parseInt('" + marker + "')":                   "is not a base 10 integer",
		"std.assertEqual('" + marker + "', 1)":             "Assertion failed",
		"cm(std.extVar('domain'))":                         "Undefined external variable: domain",
		"function(domain) cm(domain)":                      "domain",
		"'" + marker + "'":                                 "result: expected a Kubernetes object",
		"{db: {password: '" + marker + "'}}":               "result.db.password: expected a Kubernetes object",
		"[{kind: 'Secret', data: '" + marker + "'}]":       "result[0]: apiVersion is missing",
		"{db: {metadata: {}}}":                             "result.db: apiVersion is missing",
		"local f(n) = f(n) + 1; f(1)":                      "max stack frames exceeded",
	} {
		t.Run(code, func(t *testing.T) {
			jsonnetRequest(code, "").requireError(t, want)
		})
	}
}

func TestJsonnetFileEncodings(t *testing.T) {
	for name, save := range fileEncodings {
		r := jsonnetRequest("cm(|||\n  ü\n|||) // remark\n", "")
		r.files["app/main.jsonnet"] = save(r.files["app/main.jsonnet"])
		assert.Equal(t, []string{"ü\n"}, r.names(t), name)
	}
}
