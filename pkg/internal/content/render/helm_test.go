package render

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func chartYAML(name string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n"
}

// chartRequest returns a request for a chart named "shop" that has the given files. helm contains additional fields for the
// content's helm block, as YAML.
func chartRequest(helm string, inChart files) request {
	all := files{"charts/shop/Chart.yaml": chartYAML("shop")}
	for name, content := range inChart {
		all[path.Join("charts/shop", name)] = content
	}
	return request{
		content: "{type: helm, helm: {path: ./charts/shop/, " + helm + "}}", files: all,
		options: Options{Capabilities: engine.Capabilities{KubeVersion: "v1.34.3-eks.1", APIVersions: []string{"v1", "apps/v1", "apps/v1/Deployment"}}},
	}
}

// printAsName returns a template that renders one ConfigMap, whose name is the output of the given template text.
func printAsName(text string) string {
	return `{{ define "shown" }}` + text + "{{ end }}\n" + configMap(`{{ include "shown" . | toJson }}`)
}

func inline(layers ...string) string {
	return "values: [{type: inline, inline: " + strings.Join(layers, "}, {type: inline, inline: ") + "}]"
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

func TestHelmBuiltInObjects(t *testing.T) {
	const release = `{{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .Revision }} {{ .IsInstall }} {{ .IsUpgrade }}{{ end }}`
	for name, test := range map[string]struct {
		helm           string
		template, want string
	}{
		"the release name defaults to the chart's name": {"", release, "shop ns 1 true false"},
		"releaseName sets the release name":             {"releaseName: eu", release, "eu ns 1 true false"},
		"capabilities are the cluster's": {
			template: `{{ with .Capabilities }}{{ .KubeVersion.Minor }} {{ .APIVersions.Has "apps/v1/Deployment" }} {{ .APIVersions.Has "batch/v1" }}{{ end }}`,
			want:     "34 true false",
		},
		"values merge in order, and null removes": {
			inline(`{"a": {"p": 2, "r": 2}, "list": [2]}`, `{"a": {"r": 3, "q": null}}`),
			`{{ .Values }}`, "map[a:map[p:2 r:3] list:[2]]",
		},
		"lookup finds nothing":     {template: `{{ lookup "v1" "Secret" "ns" "a" | len }}`, want: "0"},
		"ignored files are hidden": {template: `{{ range $name, $_ := .Files.Glob "files/**" }}{{ $name }}={{ $.Files.Get $name }}{{ end }}`, want: "files/kept=1"},
	} {
		t.Run(name, func(t *testing.T) {
			objects := chartRequest(test.helm, map[string]string{
				"values.yaml":      "a: {p: 1, q: 1}\nlist: [1, 1]\n",
				".helmignore":      "*.bak\r\nprivate/\r\n",
				"files/kept":       "\ufeff1",
				"files/old.bak":    "1",
				"files/private/a":  "1",
				"templates/a.yaml": configMap("'" + test.template + "'"),
			}).objects(t)
			assert.Equal(t, []string{test.want}, names(objects))
		})
	}
}

func TestChartRendersCRDsSubchartsAndTemplates(t *testing.T) {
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
		helm string
		want []string
	}{
		"everything, by default":          {"", []string{"db-crd", "crd", "db", "sessions", "app", "port5432", "test"}},
		"no CRDs when skipped":            {"skipCRDs: true", []string{"db", "sessions", "app", "port5432", "test"}},
		"a condition disables a subchart": {inline(`{"db": {"enabled": false}}`), []string{"crd", "sessions", "app", "port", "test"}},
		"a tag disables a subchart":       {inline(`{"tags": {"extras": false}}`), []string{"db-crd", "crd", "db", "app", "port5432", "test"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects := chartRequest(test.helm, files).objects(t)
			require.Equal(t, test.want, names(objects))
			assert.Equal(t, map[string]string{"helm.sh/hook": "test"}, objects[len(objects)-1].GetAnnotations())
		})
	}
}

func TestChartErrorsDoNotQuoteValues(t *testing.T) {
	template := func(text string) files { return files{"templates/a.yaml": text} }
	const schema = `{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["port"], "properties": {"key": {"pattern": "^a$"}}}`
	for name, test := range map[string]struct {
		helm  string
		files files
		want  string
	}{
		"a missing dependency":             {files: files{"Chart.yaml": chartYAML("shop") + "dependencies: [{name: db, version: 1.x}]"}, want: "missing from its charts/ directory: db"},
		"a library":                        {files: files{"Chart.yaml": chartYAML("shop") + "type: library"}, want: "library chart"},
		"an older cluster":                 {files: files{"Chart.yaml": chartYAML("shop") + "kubeVersion: '>=1.40'"}, want: "requires kubeVersion >=1.40, but the cluster runs v1.34.3"},
		"broken values":                    {files: files{"values.yaml": "a: b: c"}, want: "cannot load values.yaml"},
		"a bad release name":               {helm: "releaseName: Shop", want: `release name "Shop"`},
		"inline values that are not a map": {helm: inline(`"` + marker + `"`), want: "values[0]: inline values must be a map"},
		"a broken template":                {files: template("{{ if }}"), want: "shop/templates/a.yaml:1"},
		"a required value":                 {files: template(`{{ required "set the port" .Values.port }}`), want: "set the port"},
		"the env function":                 {files: template(`{{ env "HOME" }}`), want: `"env" not defined`},
		"broken output":                    {files: template("a: b\nc: d: {{ .Values.key }}"), want: "shop/templates/a.yaml as rendered: near line 2: invalid YAML"},
		"a tpl that fails":                 {files: template(`{{ tpl (print .Values.key "{{ .a.b.c }}") . }}`), want: "error during tpl function execution"},
		"a tpl that is broken":             {files: template(`{{ tpl (print .Values.key "{{") . }}`), want: "unclosed action"},
		"a range over text":                {files: template(`{{ range .Values.key }}{{ end }}`), want: "range can't iterate"},
		"values that violate the schema": {
			files: files{"values.schema.json": schema},
			want:  "shop/values.schema.json: at '': missing property 'port'; at '/key': does not match the pattern ^a$",
		},
		"values that violate a subchart's schema": {
			files: files{"charts/db/Chart.yaml": chartYAML("db"), "charts/db/values.schema.json": schema},
			want:  "shop/charts/db/values.schema.json: at '': missing property 'port'",
		},
	} {
		t.Run(name, func(t *testing.T) {
			chartRequest(cmp.Or(test.helm, inline(`{"key": "`+marker+`"}`)), test.files).requireError(t, test.want)
		})
	}
}

func TestThePlanHasTheHelmReleaseName(t *testing.T) {
	archive := request{content: "{type: helm, helm: {path: a.tgz}}", files: files{"a.tgz": packaged(t, "packed", nil)}}
	for want, r := range map[string]request{"shop": chartRequest("", nil), "eu": chartRequest("releaseName: eu", nil), "packed": archive} {
		assert.Equal(t, want, r.plan(t).HelmReleaseName)
	}
}

func TestPathWithoutChartYAMLIsAnError(t *testing.T) {
	request := chartRequest("", nil)
	request.content = "{type: helm, helm: {path: charts}}"
	_, err := request.try(t)
	require.EqualError(t, err, `path "charts" is not a chart: it has no Chart.yaml`)
}

func TestUpgradeSetsIsUpgradeAndRevision(t *testing.T) {
	r := chartRequest("", files{"templates/a.yaml": printAsName("{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}")})
	r.options.IsUpgrade, r.options.Revision = true, 4
	assert.Equal(t, []string{"4 false true"}, r.names(t))
}
