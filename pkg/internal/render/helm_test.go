package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func chartYAML(name string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n"
}

// chartRequest puts files into a chart named shop.
func chartRequest(helm Helm, files map[string]string) Request {
	all := map[string]string{"charts/shop/Chart.yaml": chartYAML("shop")}
	for name, content := range files {
		all["charts/shop/"+name] = content
	}
	helm.Path = "./charts/shop/"
	helm.Capabilities = Capabilities{KubeVersion: "v1.34.3-eks.1", APIVersions: []string{"v1", "apps/v1", "apps/v1/Deployment"}}
	return Request{Files: asBytes(all), Helm: &helm}
}

func values(layers ...string) []json.RawMessage {
	var raw []json.RawMessage
	for _, layer := range layers {
		raw = append(raw, json.RawMessage(layer))
	}
	return raw
}

func packaged(t *testing.T, name string, files map[string]string) string {
	tree := fstest.MapFS{name + "/Chart.yaml": {Data: []byte(chartYAML(name))}}
	for file, content := range files {
		tree[name+"/"+file] = &fstest.MapFile{Data: []byte(content)}
	}
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	require.NoError(t, archive.AddFS(tree))
	require.NoError(t, archive.Close())
	require.NoError(t, compressed.Close())
	return out.String()
}

func TestWhatTemplatesSee(t *testing.T) {
	const release = `{{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .Revision }} {{ .IsInstall }} {{ .IsUpgrade }}{{ end }}`
	for name, test := range map[string]struct {
		helm           Helm
		template, want string
	}{
		"an install is named after the chart": {Helm{Namespace: "ns"}, release, "shop ns 1 true false"},
		"an upgrade says so":                  {Helm{ReleaseName: "eu", Namespace: "ns", IsUpgrade: true, Revision: 4}, release, "eu ns 4 false true"},
		"capabilities are the cluster's": {
			template: `{{ with .Capabilities }}{{ .KubeVersion.Minor }} {{ .APIVersions.Has "apps/v1/Deployment" }} {{ .APIVersions.Has "batch/v1" }}{{ end }}`,
			want:     "34 true false",
		},
		"values merge in order, and null removes": {
			Helm{Values: values(`{"a": {"p": 2, "r": 2}, "list": [2]}`, `{"a": {"r": 3, "q": null}}`, `null`)},
			`{{ .Values }}`, "map[a:map[p:2 r:3] list:[2]]",
		},
		"lookup finds nothing":     {template: `{{ lookup "v1" "Secret" "ns" "a" | len }}`, want: "0"},
		"ignored files are hidden": {template: `{{ range $name, $_ := .Files.Glob "files/**" }}{{ $name }}={{ $.Files.Get $name }}{{ end }}`, want: "files/kept=1"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Render(chartRequest(test.helm, map[string]string{
				"values.yaml":      "a: {p: 1, q: 1}\nlist: [1, 1]\n",
				".helmignore":      "*.bak\r\nprivate/\r\n",
				"files/kept":       "\ufeff1",
				"files/old.bak":    "1",
				"files/private/a":  "1",
				"templates/a.yaml": configMap("'" + test.template + "'"),
			}))
			require.NoError(t, err)
			assert.Equal(t, []string{test.want}, names(objects))
		})
	}
}

func TestWhatAChartRenders(t *testing.T) {
	files := map[string]string{
		"Chart.yaml": chartYAML("shop") + `kubeVersion: ">=1.30.0"
dependencies:
- {name: db, version: 1.x, condition: db.enabled, import-values: [{child: port, parent: dbPort}]}
- {name: cache, version: 1.x, alias: sessions, tags: [extras]}
`,
		"crds/a.yaml":                   configMap("crd"),
		"crds/README.md":                "text",
		"templates/NOTES.txt":           "not: yaml: at all",
		"templates/_helpers.tpl":        "not: yaml: at all",
		"templates/.swap":               "{{",
		"templates/app.yaml":            "\n  " + configMap("app") + "---\n{{- if true -}}\n" + configMap("port{{ (.Values.dbPort).number }}") + "{{ end }}",
		"templates/off.yaml":            "# nothing\n{{ if false }}a{{ end }}",
		"templates/tests/test.yaml":     configMap("test") + "  annotations: {helm.sh/hook: test}\n",
		"charts/db/Chart.yaml":          chartYAML("db"),
		"charts/db/values.yaml":         "port: {number: 5432}",
		"charts/db/crds/a.yaml":         configMap("db-crd"),
		"charts/db/templates/a.yaml":    configMap("db"),
		"charts/db/templates/NOTES.txt": "not: yaml: at all",
		"charts/cache-1.0.0.tgz":        packaged(t, "cache", map[string]string{"templates/a.yaml": configMap("{{ .Chart.Name }}")}),
	}
	for name, test := range map[string]struct {
		helm Helm
		want []string
	}{
		"everything, by default":       {Helm{}, []string{"db-crd", "crd", "db", "sessions", "app", "port5432", "test"}},
		"no CRDs when skipped":         {Helm{SkipCRDs: true}, []string{"db", "sessions", "app", "port5432", "test"}},
		"no subchart on its condition": {Helm{Values: values(`{"db": {"enabled": false}}`)}, []string{"crd", "sessions", "app", "port", "test"}},
		"no subchart on its tag":       {Helm{Values: values(`{"tags": {"extras": false}}`)}, []string{"db-crd", "crd", "db", "app", "port5432", "test"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Render(chartRequest(test.helm, files))
			require.NoError(t, err)
			require.Equal(t, test.want, names(objects))
			assert.Equal(t, map[string]string{"helm.sh/hook": "test"}, objects[len(objects)-1].GetAnnotations())
		})
	}
}

func TestABadChartIsRefusedWithoutQuotingValues(t *testing.T) {
	const marker = "s3cret"
	type files = map[string]string
	template := func(text string) files { return files{"templates/a.yaml": text} }
	const schema = `{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["port"], "properties": {"key": {"pattern": "^a$"}}}`
	for name, test := range map[string]struct {
		helm  Helm
		files files
		want  string
	}{
		"a missing dependency": {files: files{"Chart.yaml": chartYAML("shop") + "dependencies: [{name: db, version: 1.x}]"}, want: "missing from its charts/ directory: db"},
		"a library":            {files: files{"Chart.yaml": chartYAML("shop") + "type: library"}, want: "library chart"},
		"an older cluster":     {files: files{"Chart.yaml": chartYAML("shop") + "kubeVersion: '>=1.40'"}, want: "requires kubeVersion >=1.40, but the cluster runs v1.34.3"},
		"broken values":        {files: files{"values.yaml": "a: b: c"}, want: "cannot load values.yaml"},
		"a bad release name":   {helm: Helm{ReleaseName: "Shop"}, want: `release name "Shop"`},
		"values of no object":  {helm: Helm{Values: values(`"` + marker + `"`)}, want: "values[0] is not a JSON object"},
		"a broken template":    {files: template("{{ if }}"), want: "shop/templates/a.yaml:1"},
		"a required value":     {files: template(`{{ required "set the port" .Values.port }}`), want: "set the port"},
		"the environment":      {files: template(`{{ env "HOME" }}`), want: `"env" not defined`},
		"broken output":        {files: template("a: b\nc: d: {{ .Values.key }}"), want: "shop/templates/a.yaml as rendered: near line 2: invalid YAML"},
		"a tpl that fails":     {files: template(`{{ tpl (print .Values.key "{{ .a.b.c }}") . }}`), want: "error during tpl function execution"},
		"a tpl that is broken": {files: template(`{{ tpl (print .Values.key "{{") . }}`), want: "unclosed action"},
		"a schema not met": {
			files: files{"values.schema.json": schema},
			want:  "shop/values.schema.json: at '': missing property 'port'; at '/key': does not match the pattern ^a$",
		},
		"a subchart's schema not met": {
			files: files{"charts/db/Chart.yaml": chartYAML("db"), "charts/db/values.schema.json": schema},
			want:  "shop/charts/db/values.schema.json: at '': missing property 'port'",
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.helm.Values = append(test.helm.Values, values(`{"key": "`+marker+`"}`)...)
			objects, err := Render(chartRequest(test.helm, test.files))
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), marker)
			assert.NotContains(t, err.Error(), "\n")
			assert.Nil(t, objects)
		})
	}
}

func TestAPathThatIsNoChartIsNamed(t *testing.T) {
	request := chartRequest(Helm{}, nil)
	request.Helm.Path = "charts"
	_, err := Render(request)
	require.EqualError(t, err, `path "charts" is not a chart: it holds no Chart.yaml`)
}

func TestASchemaReachesNeitherNetworkNorDisk(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))

	for _, ref := range []string{server.URL, "file://" + file, file} {
		_, err := Render(chartRequest(Helm{}, map[string]string{"values.schema.json": `{"$ref": "` + ref + `"}`}))
		require.ErrorContains(t, err, "may not refer to another file or to a URL", ref)
	}
}
