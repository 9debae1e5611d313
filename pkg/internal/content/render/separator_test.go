package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func TestMissingSeparatorIsAnError(t *testing.T) {
	a, secret := configMap("a"), "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: "+marker+"}\n"
	hook := "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}\n"
	list := func(name string) string { return "apiVersion: v1\nkind: List\nitems: [" + configMapJSON(name) + "]\n" }
	merged := strings.TrimSuffix(configMapJSON("a"), "}") + ", " + strings.TrimPrefix(configMapJSON("b"), "{")
	for name, test := range map[string]struct{ content, want string }{
		"two names":                {a + configMap("b"), `document at line 1: found two objects, and only the last would be kept; put a line with "---"`},
		"two kinds":                {configMap("b") + "---\n" + secret + a, "document at line 6: found two objects"},
		"two namespaces":           {a + a + "  namespace: other\n", "two objects"},
		"two API groups":           {a + strings.Replace(a, "v1", "example.com/v1", 1), "two objects"},
		"two generated names":      {hook + hook, "two objects"},
		"two Lists":                {list("a") + list("b"), "two objects"},
		"a List and an object":     {list("a") + configMap("b"), "two objects"},
		"a separator in a comment": {a + "# the end---\n" + configMap("b"), "two objects"},
		"CRLF":                     {strings.ReplaceAll(a+configMap("b"), "\n", "\r\n"), "two objects"},
		"flow style":               {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}", "<document start>"},
		"a missing dash in a List": {"apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(a+configMap("b"), "\n", "\n  "), "items[0]: found two objects"},
		"JSON":                     {merged, "in its own braces"},
		"a List in JSON":           {`{"apiVersion": "v1", "kind": "List", "items": [` + configMapJSON("c") + ", " + merged + "]}", "items[1]: found two objects"},
	} {
		t.Run(name, func(t *testing.T) {
			for file, r := range requestsForEachEngine(t, test.content) {
				r.requireError(t, file+": ")
				r.requireError(t, test.want)
			}
		})
	}
}

// requestsForEachEngine returns a request for each engine that reads objects from the text. The key is the name
// that the engine's errors use for the text.
func requestsForEachEngine(t *testing.T, text string) map[string]request {
	inApp := func(content string, others files) request {
		return request{content: content, files: files{"app/a.yaml": text}.with(others)}
	}
	return map[string]request{
		"app.yaml":                          oneFile(text),
		"shop/templates/a.yaml as rendered": templateRequest(text),
		"shop/crds/a.yaml":                  chartRequest("", files{"crds/a.yaml": text}),
		"app/a.yaml":                        inApp("{type: kustomize, kustomize: {path: app}}", files{"app/kustomization.yaml": "resources: [a.yaml]"}),
		"a.yaml":                            inApp("{type: auto, auto: {path: app}}", nil),
		`the output of plugin "tool"`:       inApp(pluginInApp, nil).on(newPoolWithPlugins(t, engine.Limits{}, "tool", "generate: "+shell("cat a.yaml"))),
	}
}

func TestMissingSeparatorInAFileThatJsonnetParsesIsAnError(t *testing.T) {
	r := request{content: "{type: jsonnet, jsonnet: {path: main.jsonnet}}", files: files{"a.yaml": configMap("a") + configMap("b")}}
	r.files["main.jsonnet"] = "std.parseYaml(importstr 'a.yaml')"
	r.requireError(t, "a.yaml: document at line 1: found two objects")

	r.files["main.jsonnet"] = configMapJSON("c") + "{data: {text: importstr 'a.yaml'}}"
	assert.Equal(t, []string{"c"}, r.names(t))
}

func TestOtherDuplicateKeysAreAccepted(t *testing.T) {
	a := configMap("a")
	for name, content := range map[string]string{
		"a label":                    a + "  labels: {app: a, app: b}\n",
		"a name within one metadata": configMap("b") + "  name: a\n",
		"data":                       a + "data: {a: b}\ndata: {c: d}\n",
		"the same kind":              a + "kind: ConfigMap\n",
		"another API version":        "apiVersion: v2\n" + a,
		"the same metadata":          a + "metadata: {name: a}\n",
		"metadata with more fields":  a + "metadata: {name: a, namespace: ns, labels: {a: b}}\n",
		"metadata without a name":    "metadata: {labels: {a: b}}\n" + a,
		"the same object twice":      a + a,
		"nested keys":                a + "spec: {kind: A, kind: B, metadata: {name: b}, metadata: {name: c}}\n",
		"items outside a List":       a + "items: [{kind: A, kind: B}]\n",
		"a merge key":                "base: &base {kind: Secret, metadata: {name: b}}\n<<: *base\n" + a,
		"JSON":                       `{"kind": "ConfigMap", "data": {"a": "b", "a": "c"}, ` + strings.TrimPrefix(configMapJSON("a"), "{"),
	} {
		t.Run(name, func(t *testing.T) {
			for _, r := range []request{oneFile(content), templateRequest(content)} {
				objects := r.objects(t)
				assert.Equal(t, []string{"a"}, names(objects))
				assert.Equal(t, "ConfigMap", objects[0].GetKind())
			}
		})
	}
}
