package render

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/jsonpath"
)

const workloads = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: own, labels: {tier: front}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "nginx:1"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, annotations: {owner: ops}}
`

// overlay returns a request for an overlay of a base. kustomization is appended to the overlay's kustomization.yaml, and options
// contains additional fields for the content's kustomize block.
func overlay(kustomization, options string, others files) request {
	return request{
		content: "{type: kustomize, kustomize: {path: prod, " + options + "}}",
		files: files{
			"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": workloads,
			"prod/kustomization.yaml": "bases: [../base]\n" + kustomization,
		}.with(others),
	}
}

// query runs a JSONPath template on the list of rendered objects. Maps are printed as JSON without the quotes.
func (r request) query(t *testing.T, template string) string {
	t.Helper()
	var list []any
	for _, object := range r.objects(t) {
		list = append(list, object.Object)
	}
	path, out := jsonpath.New("").AllowMissingKeys(true), &strings.Builder{}
	require.NoError(t, path.Parse(template))
	require.NoError(t, path.Execute(out, list))
	return strings.ReplaceAll(out.String(), `"`, "")
}

func TestEachKustomizeOption(t *testing.T) {
	const (
		allNames    = "{[*].metadata.name}"
		namespaces  = "{[*].metadata.namespace}"
		image       = "{..image}"
		labels      = "{[1].metadata.labels.team}/{..matchLabels.team}/{..template.metadata.labels.team}"
		annotations = "{[0].metadata.annotations.by}"
		renamed     = "images: [{name: nginx, newName: mirror/nginx, newTag: '2'}]"
		scale       = `'{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: own}, spec: {replicas: 7}}'`
	)
	others := files{
		"prod/scale.yaml":          strings.Trim(scale, "'"),
		"extra/kustomization.yaml": "kind: Component\nresources: [a.yaml]", "extra/a.yaml": configMap("extra"),
	}
	for name, test := range map[string]struct{ file, options, query, want string }{
		"no options":                             {"", "", allNames, "settings web"},
		"namePrefix replaces the file's":         {"namePrefix: a-", "namePrefix: b-", allNames, "b-settings b-web"},
		"nameSuffix replaces the file's":         {"nameSuffix: -a\nnamePrefix: p-", "nameSuffix: -b", allNames, "p-settings-b p-web-b"},
		"namespace replaces the file's":          {"namespace: a", "namespace: b", namespaces, "b b"},
		"targetNamespace applies to all objects": {"", "targetNamespace: b", namespaces, "b b"},
		"an image's tag":                         {"", "images: ['nginx:3']", image, "nginx:3"},
		"an image's digest":                      {"", "images: ['nginx@sha256:ab']", image, "nginx@sha256:ab"},
		"an image's name":                        {"", "images: ['nginx=host:5000/web']", image, "host:5000/web:1"},
		"an image with variables":                {"", "images: ['nginx=web:$ARGOCD_APP_REVISION_SHORT_8']", image, "web:01234567"},
		"an image replaces the file's entry":     {renamed, "images: ['nginx:3']", image, "nginx:3"},
		"* keeps a part of the file's entry":     {renamed, "images: ['nginx=*:3']", image, "mirror/nginx:3"},
		"another image keeps the file's entry":   {renamed, "images: ['redis:3']", image, "mirror/nginx:2"},
		"replicas replace the file's":            {"replicas: [{name: web, count: 2}]", "replicas: [{name: web, count: 0}]", "{..replicas}", "0"},
		"a count may be a string":                {"", "replicas: [{name: web, count: '3'}]", "{..replicas}", "3"},
		"commonLabels are added to selectors":    {"", "commonLabels: {team: $ARGOCD_APP_PROJECT_NAME}", labels, "retail/retail/retail"},
		"labelWithoutSelector":                   {"", "commonLabels: {team: a}, labelWithoutSelector: true", labels, "a//"},
		"labelIncludeTemplates":                  {"", "commonLabels: {team: a}, labelWithoutSelector: true, labelIncludeTemplates: true", labels, "a//a"},
		"forceCommonLabels":                      {"commonLabels: {team: a}", "commonLabels: {team: b}, forceCommonLabels: true", labels, "b/b/b"},
		"commonAnnotations are not expanded":     {"", "commonAnnotations: {by: $ARGOCD_APP_NAME}", annotations, "$ARGOCD_APP_NAME"},
		"commonAnnotationsEnvsubst":              {"", "commonAnnotations: {by: $ARGOCD_APP_NAME}, commonAnnotationsEnvsubst: true", annotations, "store"},
		"forceCommonAnnotations":                 {"commonAnnotations: {by: a}", "commonAnnotations: {by: b}, forceCommonAnnotations: true", annotations, "b"},
		"a patch comes after the file's":         {"patches: [{patch: " + strings.Replace(scale, "7", "5", 1) + "}]", "patches: [{patch: " + scale + "}]", "{..replicas}", "7"},
		"patchesStrategicMerge still works":      {"patchesStrategicMerge: [scale.yaml, \"kind: ConfigMap\\napiVersion: v1\\nmetadata: {name: settings}\\n$patch: delete\"]", "", "{[*].kind} {..replicas}", "Deployment 7"},
		"a patch in a file":                      {"", "patches: [{path: scale.yaml}]", "{..replicas}", "7"},
		"components":                             {"", "components: [../extra]", allNames, "extra settings web"},
		"a component that the file has":          {"components: [../extra]", "components: [../extra]", allNames, "extra settings web"},
		"a patch may not rename": {
			"", "patches: [{target: {kind: ConfigMap}, patch: '{kind: Other, metadata: {name: new}}'}]", "{[0].kind} {[0].metadata.name}", "ConfigMap settings",
		},
		"patch options allow a new name and kind": {
			"", "patches: [{target: {kind: ConfigMap}, patch: '{kind: Secret, metadata: {name: new}}', options: {allowNameChange: true, allowKindChange: true}}]",
			"{[0].kind} {[0].metadata.name}", "Secret new",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, overlay(test.file, test.options, others).query(t, test.query))
		})
	}
}

func TestKustomizePatchTargets(t *testing.T) {
	for target, want := range map[string]string{
		"group: apps": "web", "version: v1": "settings web", "version: v2": "", "kind: Config.*": "settings", "name: w.b": "web", "name: we": "",
		"namespace: own": "web", "labelSelector: tier=front": "web", "annotationSelector: owner=ops": "settings", "kind: ConfigMap, name: web": "",
	} {
		t.Run(target, func(t *testing.T) {
			r := overlay("", "patches: [{target: {"+target+`}, patch: '[{"op": "add", "path": "/hit", "value": true}]'}]`, nil)
			assert.Equal(t, want, r.query(t, "{[?(@.hit)].metadata.name}"))
		})
	}
}

func TestKustomizePlanContainsOnlyTheFilesThatAreRead(t *testing.T) {
	plan := overlay("", "", files{"base/unused.yaml": "", "prod/README.md": "", "dev/kustomization.yaml": ""}).plan(t)
	assert.Equal(t, []string{"base/all.yaml", "base/kustomization.yaml", "prod/kustomization.yaml"}, plan.Files)
}

func TestKustomizeRejectsRemoteReferences(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a URL was fetched") }))
	defer server.Close()
	builtin := func(kind, rest string) string {
		return `"apiVersion: builtin\nkind: ` + kind + `\nmetadata: {name: a}\n` + rest + `"`
	}
	for _, line := range []string{
		"resources: ['URL']", "components: ['URL']", "crds: ['URL']", "configurations: ['URL']", "openapi: {path: 'URL'}",
		"generators: ['URL']", "transformers: ['URL']", "validators: ['URL']", "replacements: [{path: 'URL'}]",
		"patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']", "patchesJson6902: [{path: 'URL', target: {name: web}}]",
		"configMapGenerator: [{name: a, files: ['key=URL']}]", "secretGenerator: [{name: a, envs: ['URL']}]",
		"resources: ['file:///nowhere/repo']", "resources: ['git@127.0.0.1:repo']", "resources: ['git::URL']", "resources: ['ssh://127.0.0.1/repo']",
		"transformers: [" + builtin("PatchTransformer", "path: URL") + "]", "generators: [" + builtin("ConfigMapGenerator", "envs: ['URL']") + "]",
		"transformers: [../patched]",
	} {
		t.Run(line, func(t *testing.T) {
			url := server.URL + "/a?token=" + marker
			overlay(strings.ReplaceAll(line, "URL", url), "", files{
				"patched/a.yaml":             "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: a.yaml}",
				"patched/kustomization.yaml": `{resources: [a.yaml], patches: [{target: {name: a}, patch: '[{"op": "add", "path": "/path", "value": "` + url + `"}]'}]}`,
			}).requireError(t, "URLs and remote bases are not supported")
		})
	}
}

func TestKustomizeErrorsDoNotQuoteSecrets(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nstringData: {key: " + marker + "}\n"
	const named, local = secret + "metadata: {name: a}\n", "resources: [a.yaml]\n"
	function := "kind: Fn\napiVersion: example.com/v1\nmetadata:\n  name: a\n  annotations: {config.kubernetes.io/function: 'exec: {path: /bin/false}'}"
	for name, test := range map[string]struct{ file, options, a, want string }{
		"a base outside the source":         {file: "resources: [../../etc]", want: `prod/kustomization.yaml: resources: path "../../etc" is outside the source`},
		"an absolute path":                  {file: "resources: [/etc/hostname]", want: "is outside the source"},
		"a file above its directory":        {file: "patches: [{path: ../base/all.yaml}]", want: "'base/all.yaml' is not in or below 'prod'"},
		"a missing file":                    {file: "resources: [b.yaml]", want: `path "prod/b.yaml" does not exist`},
		"a missing component":               {options: "components: [../none]", want: `components: path "none" does not exist`},
		"a cycle":                           {file: "resources: [.]", want: "cycle detected"},
		"an unknown field":                  {file: "resourcez: []", want: `prod/kustomization.yaml: invalid Kustomization: json: unknown field "resourcez"`},
		"helmCharts":                        {file: "helmCharts: [{name: a}]", want: "helmCharts is not supported"},
		"Helm as a generator":               {file: "generators: [a.yaml]", a: "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: a}", want: "helmCharts is not supported"},
		"a function":                        {file: "transformers: [a.yaml]", a: function, want: "exec and function plugins are not supported"},
		"a label that is already set":       {file: "commonLabels: {a: b}", options: "commonLabels: {a: c}", want: `sets the label "a"; set forceCommonLabels`},
		"an annotation that is already set": {file: "commonAnnotations: {a: b}", options: "commonAnnotations: {a: c}", want: "set forceCommonAnnotations"},
		"replicas for an unknown workload":  {options: "replicas: [{name: none, count: 1}]", want: "none"},
		"a broken kustomization":            {file: "secretGenerator: a: " + marker, want: "prod/kustomization.yaml: near line 2"},
		"a broken resource":                 {file: local, a: named + "data: *" + marker, want: "prod/a.yaml: document at line 1"},
		"a Secret with no name":             {file: local, a: secret, want: "missing metadata.name"},
		"a Secret with no kind":             {file: local, a: "stringData: {key: " + marker + "}", want: "missing"},
		"a Secret with a key twice":         {file: local, a: named + "stringData: {b: c}", want: "already defined"},
		"a replacement from a missing field": {
			file: local + "replacements: [{source: {kind: Secret, fieldPath: data.x.y}, targets: [{select: {name: web}}]}]",
			a:    named, want: "data.x.y",
		},
		"a literal with no key":          {file: "secretGenerator: [{name: a, literals: [a=b, " + marker + "]}]", want: "invalid literal source"},
		"an env file with invalid UTF-8": {file: "secretGenerator: [{name: a, envs: [a.yaml]}]", a: "a=" + marker + "\xff", want: "invalid utf8"},
		"a patch that matches no object": {file: "patches: [{path: a.yaml}]", a: named, want: "failed to find unique target for patch"},
		"a patch with no name":           {file: "patches: [{path: a.yaml}]", a: secret, want: "unable to parse"},
		"a JSON patch without a target":  {options: `patches: [{patch: '[{"op": "add", "path": "/data/a", "value": "` + marker + `"}]'}]`, want: "must specify a target"},
	} {
		t.Run(name, func(t *testing.T) {
			r := overlay(test.file, test.options, files{"prod/a.yaml": test.a})
			r.requireError(t, test.want)
		})
	}
	request{content: "{type: kustomize, kustomize: {}}", files: files{"a.yaml": ""}}.requireError(t, `path "." has no kustomization.yaml`)
}

func TestKustomizeFileEncodings(t *testing.T) {
	clean := overlay("patches: [{path: patch.yaml}]\nconfigMapGenerator: [{name: env, envs: [a.env]}]\n", "", files{
		"prod/patch.yaml": configMap("settings") + "data:\n  a: |\n    ü\n    b\n  z: last\n", "prod/a.env": "A=ü\nB=2\n",
	})
	want := clean.objects(t)
	forms := maps.Clone(fileEncodings)
	forms["empty documents"] = func(text string) string {
		if !strings.Contains(text, ":") {
			return text
		}
		return "---\n# nothing\n---\n" + text + "---\n"
	}
	for name, save := range forms {
		t.Run(name, func(t *testing.T) {
			saved := request{content: clean.content, files: files{}}
			for file, text := range clean.files {
				saved.files[file] = save(text)
			}
			assert.Equal(t, want, saved.objects(t))
		})
	}
}

func TestKustomizeReadsJSONAndLists(t *testing.T) {
	for name, text := range map[string]string{
		"a stream": configMapJSON("a") + "\n\t" + configMapJSON("b"),
		"a List":   `{"apiVersion": "v1", "kind": "List", "items": [` + configMapJSON("a") + "," + configMapJSON("b") + "]}",
	} {
		r := request{content: "{type: kustomize, kustomize: {}}", files: files{"Kustomization": "resources: [a.json]", "a.json": text}}
		assert.Equal(t, []string{"a", "b"}, r.names(t), name)
	}
}

func TestGeneratorFilesAreNotNormalized(t *testing.T) {
	const text = "\ufeffa: 1\r\nb: ü\r\n"
	objects := overlay("configMapGenerator: [{name: a, files: [a.yaml]}]", "", files{"prod/a.yaml": text}).objects(t)
	assert.Equal(t, map[string]any{"a.yaml": text}, objects[0].Object["data"])
}

func TestKustomizationWithoutResourcesRendersNothing(t *testing.T) {
	assert.Empty(t, request{content: "{type: kustomize, kustomize: {}}", files: files{"kustomization.yml": "resources: []"}}.objects(t))
	request{content: "{type: kustomize, kustomize: {}}", files: files{"kustomization.yml": "# nothing"}}.requireError(t, "is empty")
}

func TestOpenAPISchemaDoesNotAffectTheNextBuild(t *testing.T) {
	const sidecar = "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: own}, spec: {template: {spec: {containers: [{name: side}]}}}}'}]\n"
	for _, schema := range []string{`{"definitions": {}}`, `{"definitions": 1}`} {
		_, err := overlay(sidecar+"openapi: {path: schema.json}", "", files{"prod/schema.json": schema}).try(t)
		assert.Equal(t, strings.Contains(schema, "1"), err != nil, err)
		assert.Equal(t, "side main", overlay(sidecar, "", nil).query(t, "{..containers[*].name}"))
	}
}
