package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func oneFile(content string) request {
	return request{content: "{type: manifests, manifests: {}}", files: files{"app.yaml": content}}
}

func TestWhichManifestsAreRead(t *testing.T) {
	source := files{
		"app/b.yml": configMap("b"), "app/a.yaml": configMap("a"), "app/c.JSON": configMapJSON("c"), "app/README.md": "text",
		"app/sub/d.yaml": configMap("d"), "apple/deep/e.yaml": configMap("e"), "docs/index.md": "text",
		"app/f.jsonnet": configMapJSON("f"), "app/g.libsonnet": configMapJSON("g"),
	}
	for name, test := range map[string]struct{ manifests, want, wantErr string }{
		"only the directory's own files are read": {manifests: "paths: [./app/]", want: "a b c"},
		"recurse reads subdirectories":            {manifests: "paths: [''], recurse: true", want: "a b c d e"},
		"a file named twice is read once":         {manifests: "paths: [app/b.yml, app]", want: "b a c"},
		"* in include matches slashes":            {manifests: "recurse: true, include: '*.yaml'", want: "a d e"},
		"include is relative to the directory":    {manifests: "paths: [app], recurse: true, include: '{sub/*,?.yml}'", want: "b d"},
		"include does not imply recurse":          {manifests: "paths: [app], include: '*.yaml'", want: "a"},
		"exclude skips files":                     {manifests: "paths: [app], recurse: true, exclude: '{sub/*,b.*}'", want: "a c"},
		"exclude wins over include":               {manifests: "recurse: true, include: '*.yaml', exclude: 'apple/*'", want: "a d"},
		"jsonnet adds its files":                  {manifests: "paths: [app], jsonnet: {}", want: "a b c f"},
		"include cannot add other extensions":     {manifests: "paths: [app], include: '*.md'", wantErr: "that matches include and does not match exclude"},
		"a malformed glob is an error":            {manifests: "paths: [app], include: '{a,b'", wantErr: "is not closed"},
		"a missing path is an error":              {manifests: "paths: [app, ap]", wantErr: `path "ap" does not exist`},
		"a directory must contain a manifest":     {manifests: "paths: [docs]", wantErr: `directory "docs" contains no .yaml`},
		"the error suggests recurse":              {manifests: "paths: [apple]", wantErr: "set recurse: true"},
		"a file must be a manifest":               {manifests: "paths: [app/README.md]", wantErr: "is not a .yaml"},
		"a path outside the source is an error":   {manifests: "paths: [../app]", wantErr: "is outside the source"},
	} {
		t.Run(name, func(t *testing.T) {
			r := request{content: "{type: manifests, manifests: {" + test.manifests + "}}", files: source}
			if test.wantErr != "" {
				r.requireError(t, test.wantErr)
				return
			}
			assert.Equal(t, strings.Fields(test.want), r.names(t))
		})
	}
}

func TestEncodingsAndStylesGiveTheSameObjects(t *testing.T) {
	a, b := configMap("a"), configMap("bü")
	clean := a + "---\n" + b
	items := configMapJSON("a") + ",\n\t" + configMapJSON(`b\u00fc`)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	want := oneFile(clean).objects(t)
	require.Equal(t, []string{"a", "bü"}, names(want))

	for name, content := range map[string]string{
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"a byte-order mark": "\ufeff---\n" + clean,
		"concatenated files with byte-order marks": "\ufeff" + a + "\ufeff---\n\ufeff" + b,
		"a comment with an end marker":             "# only a comment\n...\n---\n" + clean,
		"UTF-16":                                   utf16,
		"no final line break":                      strings.TrimSpace(clean),
		"empty documents":                          "---\n---\n# only a comment\n--- # remark\n" + clean + "---\nnull\n---",
		"end markers":                              a + "...\n---\n" + b + "...\n",
		"an indented document":                     "  " + strings.ReplaceAll(a, "\n", "\n  ") + "\n---\n" + b,
		"flow style":                               "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n" + b,
		"a stream of JSON":                         configMapJSON("a") + "\n" + configMapJSON("bü"),
		"a List":                                   `{"kind": "List", "items": [` + items + `]}`,
		"nested and empty Lists":                   "kind: List\n---\n" + `{"kind": "List", "items": [{"kind": "List", "items": [` + items + `]}]}`,
		"a typed list whose items have no kind":    "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n- metadata: {name: bü}\n",
		"null labels":                              a + "  labels:\n---\n" + b,
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, want, oneFile(content).objects(t))
		})
	}
}

func TestScalarValuesArePreserved(t *testing.T) {
	objects := oneFile(`apiVersion: example.com/v1
kind: AllowList
metadata: {generateName: a-, labels: {empty: null}}
spec:
  big: 9007199254740993
  ratio: 0.5
  day: 2024-01-02
  8080: port
  text: |
    ---
    <kept>
`).objects(t)
	require.Len(t, objects, 1)
	assert.Equal(t, map[string]string{"empty": ""}, objects[0].GetLabels())
	assert.Equal(t, map[string]any{
		"big": int64(9007199254740993), "ratio": 0.5, "day": "2024-01-02", "8080": "port", "text": "---\n<kept>\n",
	}, objects[0].Object["spec"])
}

func TestDocumentErrorsGiveThePositionAndDoNotQuoteText(t *testing.T) {
	secret := "apiVersion: v1\nkind: Secret\nstringData: {key: " + marker + "}\n"
	named := secret + "metadata:\n  name: a\n"
	for name, test := range map[string]struct{ content, want string }{
		"no apiVersion":          {"kind: Secret\ndata: " + marker, "document at line 6: apiVersion is missing"},
		"no kind":                {"apiVersion: v1\ndata: " + marker, "kind is missing"},
		"no name":                {secret, "metadata.name is missing"},
		"a numeric namespace":    {named + "  namespace: 12\n", "metadata.namespace must be a string"},
		"a numeric label":        {named + "  labels: {version: 1.0}\n", "metadata.labels[version] must be a string"},
		"a nested annotation":    {named + "  annotations: {a: [" + marker + "]}\n", "metadata.annotations[a] must be a string"},
		"labels as a list":       {named + "  labels: [" + marker + "]\n", "metadata.labels must be a map"},
		"plain text":             {marker, "expected a Kubernetes object"},
		"a bad item":             {"kind: List\nitems: [" + marker + "]", "items[0]: expected a Kubernetes object"},
		"broken YAML":            {named + "data: a: " + marker, "near line 11: invalid YAML: mapping values are not allowed"},
		"an unclosed list":       {named + "data: [" + marker + "\nb: c", "did not find expected ',' or ']'"},
		"an unquoted star":       {named + "data: *" + marker, "quote a value that begins with *"},
		"a wrong tag":            {named + "data: !!int " + marker, "does not match its tag"},
		"an unrendered template": {named + "data: {{ " + marker + " }}", "a template that was not rendered"},
		"a null key":             {named + "null: " + marker, "a key is null"},
		"infinity":               {named + "data: .inf", "JSON cannot express"},
		"invalid UTF-8":          {named + "data: \xff" + marker, "UTF-8"},
		"text after JSON":        {configMapJSON("a") + "\n{\"" + marker, "invalid YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := oneFile(configMap("good") + "---\n" + test.content).try(t)
			require.ErrorContains(t, err, test.want)
			assert.True(t, strings.HasPrefix(err.Error(), "app.yaml: "), err)
			assert.NotContains(t, err.Error(), marker)
			assert.Nil(t, objects)
		})
	}
}
