package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const autoInApp = "{type: auto, auto: {path: app}}"

func asArgoCD(content string) string {
	return "{compatibility: ArgoCD, " + content[1:]
}

func TestAutoDetectsTheContentType(t *testing.T) {
	plain := files{"app/a.yaml": configMap("plain"), "app/sub/Chart.yaml": chartYAML("sub")}
	chart := plain.with(files{"app/Chart.yaml": chartYAML("shop"), "app/templates/a.yaml": configMap("{{ .Release.Name }}")})
	for want, source := range map[string]files{
		"plain": plain, "store": chart, "k-plain": chart.with(files{"app/Kustomization": "resources: [a.yaml]\nnamePrefix: k-"}),
	} {
		assert.Equal(t, []string{want}, request{content: autoInApp, files: source}.names(t))
	}
	assert.Equal(t, core.DependenciesResolve, request{content: autoInApp, files: chart}.plan(t).Content.Helm.DependencyMode)
	assert.Equal(t, []string{"root"}, request{content: "{type: auto}", files: files{"a.yml": configMap("root")}}.names(t))
	request{content: autoInApp, files: files{"apple/a.yaml": ""}}.requireError(t, `path "app" does not exist`)
	request{content: autoInApp, files: files{"app": ""}}.requireError(t, `path "app" is not a directory in the source`)
}

func TestArgoCDCompatibilitySelectsTheSameFilesAsArgoCD(t *testing.T) {
	r := request{content: asArgoCD("{type: manifests, manifests: {recurse: true}}"), files: files{
		"a.yaml": configMap("second"), "a/z.yaml": configMap("first"), "b.jsonnet": configMapJSON("third"), "c.YAML": configMap("upper"),
		"skipped.yaml": "# +argocd:skip-file-rendering\n" + configMap("{{"), "skipped.jsonnet": "// +argocd:skip-file-rendering", "values.yaml": "replicas: 1", "list.yml": "- a", "text.yaml": "a: b: c",
	}}
	output, err := r.try(t)
	require.NoError(t, err)
	assert.Equal(t, []string{"first", "second", "third"}, names(output.Objects))
	assert.Equal(t, []string{"c.YAML is ignored, because Argo CD reads only files with a lower-case extension"}, output.Warnings)

	source := r.files
	for want, broken := range map[string]files{
		"bad.yaml: near line 5":        {"bad.yaml": configMap("a") + "b: c: d"},
		"bad.yaml: document at line 2": {"bad.yaml": configMapJSON("a") + "\n---  a: b"},
		"package.json":                 {"package.json": `{"name": "a"}`},
	} {
		r.files = source.with(broken)
		r.requireError(t, want)
	}
}

func TestArgoCDCompatibilityKeepsTheLastDuplicateObject(t *testing.T) {
	const unnamed = "{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-}}\n---\n"
	r := oneFile(configMap("a") + "---\n" + unnamed + unnamed + configMap("a") + "  namespace: other\n---\n" + configMap("a") + "  namespace: ns\n")
	assert.Len(t, r.objects(t), 5)

	r.content = asArgoCD(r.content)
	output, err := r.try(t)
	require.NoError(t, err)
	require.Equal(t, []string{"", "", "a", "a"}, names(output.Objects))
	assert.Equal(t, "ns", output.Objects[3].GetNamespace())
	assert.Equal(t, []string{`ConfigMap "a" is rendered more than once; the last one is used`}, output.Warnings)
}

func TestHelmOverrides(t *testing.T) {
	layers := fileLayer("a.yaml") + "{type: inline, inline: {i: 1, j: 1}}, {type: secret, secret: {name: s}}," + setLayer("name: p, value: '1'")
	for override, want := range map[string]string{
		"# nothing":  `store {"f":"a","i":1,"j":1,"p":1,"s":1}`,
		"helm: {}":   `store {"f":"a","i":1,"j":1,"p":1,"s":1}`,
		"path: else": `store {"f":"a","i":1,"j":1,"p":1,"s":1}`,
		"helm: {releaseName: eu, version: v3, passCredentials: false}":              `eu {"f":"a","i":1,"j":1,"p":1,"s":1}`,
		"helm: {valueFiles: [b.yaml, none.yaml], ignoreMissingValueFiles: true}":    `store {"g":"b","i":1,"j":1,"p":1,"s":1}`,
		"helm: {valuesObject: {i: 2, j: null, p: 2}}":                               `store {"f":"a","i":2,"p":1,"s":1}`,
		"helm: {values: 'f: 2'}":                                                    `store {"f":2,"p":1,"s":1}`,
		"helm: {parameters: [{name: i, value: '2', forcestring: true}, {name: i}]}": `store {"f":"a","i":"2","j":1,"s":1}`,
		"helm: {parameters: null, fileParameters: [{name: i, path: a.yaml}]}":       `store {"f":"a","i":"f: a","j":1,"s":1}`,
	} {
		t.Run(override, func(t *testing.T) {
			r := valuesRequest(layers, files{
				"a.yaml": "f: a", "b.yaml": "g: b\ni: 0", ".argocd-source.yaml": override,
				"templates/a.yaml": printAsName("{{ .Release.Name }} {{ toJson .Values }}"),
			}, ExternalValues{})
			r.values[2] = ExternalValues{Text: []byte("s: 1")}
			assert.Equal(t, []string{`shop {"f":"a","i":1,"j":1,"p":1,"s":1}`}, r.names(t), "without Argo CD compatibility")
			r.content = asArgoCD(r.content)
			assert.Equal(t, []string{want}, r.names(t))
		})
	}
}

func TestReleaseSpecificOverrideIsAppliedLast(t *testing.T) {
	r := overlay("", "namePrefix: a-, nameSuffix: -a, commonLabels: {a: a}", files{
		"prod/.argocd-source.yaml":       "kustomize: {namePrefix: b-, images: ['nginx:2'], commonLabels: {b: b}}",
		"prod/.argocd-source-store.yaml": "\ufeffkustomize:\r\n  images: ['nginx:3']\r\n",
		"prod/.argocd-source-other.yaml": "kustomize: {namePrefix: c-}",
	})
	r.content = asArgoCD(r.content)
	assert.Equal(t, "b-web-a nginx:3 {a:a,b:b}", r.query(t, "{[1].metadata.name} {..image} {[0].metadata.labels}"))
}

func TestOverrideDeterminesTheContentType(t *testing.T) {
	r := request{content: autoInApp, files: files{
		"app/Chart.yaml": chartYAML("shop"), "app/sub/a.jsonnet": jsonnetPrelude + "function(name) cm(name)",
		"app/.argocd-source.yaml": "directory: {recurse: true, jsonnet: {tlas: [{name: name, value: $ARGOCD_APP_SOURCE_PATH}]}}",
	}}
	assert.Equal(t, []string{"app"}, r.names(t))
}

func TestUnsupportedOverrideIsAnError(t *testing.T) {
	for override, want := range map[string]string{
		"ref: a":                                   `the key "ref" is not supported`,
		"- a":                                      "the file must contain a map",
		"helm: a: " + marker:                       "document at line 1: invalid YAML",
		"helm: {kubeVersion: '1.30'}":              `helm: the key "kubeVersion" is not supported`,
		"helm: {version: v2}":                      `helm: the key "version"`,
		"helm: {passCredentials: true}":            `helm: the key "passCredentials"`,
		"helm: {valueFiles: [$values/a.yaml]}":     "helm: valueFiles: a URL or a $ref path",
		"kustomize: {version: v4}":                 `kustomize: the key "version"`,
		"kustomize: {path: /}":                     `kustomize: the key "path"`,
		"kustomize: {replicas: [{nome: a}]}":       `kustomize: the key "replicas[0].nome"`,
		"{helm: {skipCrds: true}, plugin: {a: b}}": "plugin: this block cannot override content of type helm",
	} {
		t.Run(strings.ReplaceAll(override, "/", ""), func(t *testing.T) {
			request{content: autoInApp, files: files{"app/.argocd-source.yaml": override}}.requireError(t, "app/.argocd-source.yaml: "+want)
		})
	}
}
