package sops

import (
	"bytes"
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	manifests = "{type: manifests, manifests: {}}"
	kustomize = "{type: kustomize, kustomize: {}}"
	helm      = "{type: helm, helm: {path: chart}}"
)

type files map[string]string

// chart returns a chart with one ConfigMap, and other files.
func chart(value string, others files) files {
	others["chart/Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
	others["chart/templates/a.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {value: " + value + "}}"
	return others
}

func withValues(layer string) string {
	return "{type: helm, helm: {path: chart, values: [" + layer + "]}}"
}

func newPool(t *testing.T, child string) *render.Pool {
	pool := render.NewPool([]string{os.Args[0], child}, 1, engine.DefaultLimits)
	t.Cleanup(pool.Close)
	return pool
}

// renderAll runs all steps of a render. A layer of values from a Secret contains testdata/values.yaml.
func renderAll(t *testing.T, pool *render.Pool, keys *engine.Keys, content string, source files) (*manifest.Render, error) {
	inMemory := map[string][]byte{}
	for name, file := range source {
		inMemory[name] = []byte(file)
	}
	input := render.Input{
		Source: render.InMemory(inMemory), App: engine.App{Name: "app", Namespace: "team"}, Keys: keys,
		Values: map[int]render.ExternalValues{0: {Text: []byte(read(t, "values.yaml")), Repository: render.InMemory(inMemory)}},
	}
	require.NoError(t, yaml.UnmarshalStrict([]byte(content), &input.Content))
	plan, err := pool.Plan(t.Context(), input)
	if err != nil {
		return nil, err
	}
	output, err := pool.Render(t.Context(), plan, render.Options{})
	if err != nil {
		return nil, err
	}
	prepared, err := pool.Prepare(t.Context(), []engine.Part{{Output: output}}, render.Mutations{Release: &core.Release{}, Cluster: &core.Cluster{}},
		func(schema.GroupVersionKind) (bool, error) { return true, nil })
	if err != nil {
		return nil, err
	}
	return &prepared.Render, nil
}

func bodiesOf(rendered *manifest.Render) string {
	var all bytes.Buffer
	for _, object := range rendered.Objects {
		all.Write(object.JSON)
	}
	return all.String()
}

func TestEachEngineDecrypts(t *testing.T) {
	secret, values, password := read(t, "secret.yaml"), read(t, "values.yaml"), "{{ .Values.password }}"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret)
	require.NoError(t, err)
	generator := func(source string) string { return "configMapGenerator: [{name: a, " + source + "}]" }
	pool, withoutDecrypter := newPool(t, decryptingChild), newPool(t, plainChild)
	for name, test := range map[string]struct {
		content string
		files   files
	}{
		"a manifest next to the configuration of SOPS": {manifests, files{"a.yaml": secret, ".sops.yaml": "creation_rules: []"}},
		"a manifest in JSON":                           {manifests, files{"a.json": read(t, "secret.json")}},
		"a manifest with two documents":                {manifests, files{"a.yaml": read(t, "two.yaml")}},
		"a manifest with a BOM and CRLF":               {manifests, files{"a.yaml": "\ufeff" + strings.ReplaceAll(secret, "\n", "\r\n")}},
		"a manifest in UTF-16":                         {manifests, files{"a.yaml": utf16}},
		"a manifest of Argo CD":                        {"{type: auto, auto: {}}", files{"a.yaml": secret, "skipped.yaml": strings.Replace(values, "mac: ", "mac: x", 1)}},
		"a resource that Kustomize renames":            {kustomize, files{"kustomization.yaml": "{resources: [a.yaml], namePrefix: x-}", "a.yaml": secret}},
		"a patch": {kustomize, files{
			"kustomization.yaml": "{resources: [a.yaml], patches: [{path: p.yaml}]}", "p.yaml": secret, "a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}}",
		}},
		"the env file of a generator":    {kustomize, files{"kustomization.yaml": generator("envs: [a.env]"), "a.env": read(t, "app.env")}},
		"an INI file of a generator":     {kustomize, files{"kustomization.yaml": generator("files: [a.ini]"), "a.ini": read(t, "app.ini")}},
		"a binary file of a generator":   {kustomize, files{"kustomization.yaml": generator("files: [key=a]"), "a": read(t, "values.txt")}},
		"an import of Jsonnet":           {"{type: jsonnet, jsonnet: {path: a.jsonnet}}", files{"a.jsonnet": "import 'a.json'", "a.json": read(t, "secret.json")}},
		"the default values of a chart":  {helm, chart(password, files{"chart/values.yaml": values})},
		"a values file":                  {withValues("{type: file, file: {path: /v.yaml}}"), chart(password, files{"v.yaml": values})},
		"a values file in binary format": {withValues("{type: file, file: {path: /v.txt}}"), chart(password, files{"v.txt": read(t, "values.txt")})},
		"values from another repository": {withValues("{type: gitRepository, gitRepository: {name: b, paths: [v.yaml]}}"), chart(password, files{"v.yaml": values})},
		"values from a Secret":           {withValues("{type: secret, secret: {name: b}}"), chart(password, files{})},
		"a value from a file": {
			withValues("{type: set, set: {name: password, fromFile: /v}}"), chart("{{ quote .Values.password }}", files{"v": read(t, "values.txt")}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			rendered, err := renderAll(t, pool, keysOf(t, "test.agekey"), test.content, test.files)
			require.NoError(t, err)
			assert.Contains(t, bodiesOf(rendered), marker)
			assert.NotContains(t, bodiesOf(rendered), "sops")
			assert.Equal(t, "a *** b", text.NewSecrets(rendered.Decrypted).Redact("a "+marker+" b"))

			_, err = renderAll(t, pool, nil, test.content, test.files)
			require.ErrorContains(t, err, "is encrypted with SOPS: to decrypt it, set the Release's spec.decryption")
			_, err = renderAll(t, pool, keysOf(t, "other.agekey"), test.content, test.files)
			require.ErrorContains(t, err, `is encrypted with SOPS: the keys in Secret "keys" cannot decrypt it`)
			_, err = renderAll(t, withoutDecrypter, keysOf(t, "test.agekey"), test.content, test.files)
			require.ErrorContains(t, err, "is encrypted with SOPS: only the controller manager has the keys")

			rendered, err = renderAll(t, withoutDecrypter, &engine.Keys{Withheld: true}, test.content, test.files)
			switch name {
			case "a manifest in JSON", "a manifest with two documents", "an import of Jsonnet":
				require.ErrorContains(t, err, "cannot use a placeholder for the apiVersion or the kind")
				return
			case "a values file in binary format":
				require.ErrorContains(t, err, "uses placeholders for the encrypted values in")
				return
			}
			require.NoError(t, err)
			assert.Contains(t, bodiesOf(rendered), "placeholder0")
			assert.NotRegexp(t, `sops|ENC\[`, bodiesOf(rendered))
		})
	}
}

func TestWhatStaysEncrypted(t *testing.T) {
	operator, values := read(t, "operator.yaml"), read(t, "values.yaml")
	embedded := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  file: |\n    " + strings.ReplaceAll(values, "\n", "\n    ")
	pool := newPool(t, decryptingChild)
	for name, test := range map[string]struct {
		content string
		files   files
	}{
		"a SopsSecret":                    {manifests, files{"a.yaml": operator}},
		"a SopsSecret in a kustomization": {kustomize, files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": operator}},
		"a SopsSecret in a chart":         {helm, chart("a", files{"chart/templates/b.yaml": operator})},
		"a file within a ConfigMap":       {manifests, files{"a.yaml": embedded}},
		"another file of a chart":         {helm, chart(`{{ .Files.Get "prod/values.yaml" | quote }}`, files{"chart/prod/values.yaml": values})},
	} {
		t.Run(name, func(t *testing.T) {
			for _, keys := range []*engine.Keys{nil, keysOf(t, "test.agekey")} {
				rendered, err := renderAll(t, pool, keys, test.content, test.files)
				require.NoError(t, err)
				assert.Contains(t, bodiesOf(rendered), "ENC[AES256_GCM,")
				assert.NotContains(t, bodiesOf(rendered), marker)
				assert.Empty(t, rendered.Decrypted)
			}
		})
	}
}

func TestErrorsShowNoDecryptedValue(t *testing.T) {
	secret, values := read(t, "secret.yaml"), read(t, "values.yaml")
	pool := newPool(t, decryptingChild)
	for name, test := range map[string]struct {
		content string
		files   files
		want    string
	}{
		"a chart that fails": {helm, chart(`{{ fail (print "bad " .Values.password " " (b64enc .Values.password)) }}`, files{"chart/values.yaml": values}), "bad ***"},
		"a value at the end of a long error": {
			withValues("{type: secret, secret: {name: b}}"), chart(`{{ fail (print "bad " (repeat 500 .Values.password)) }}`, files{}), "bad ***",
		},
		"an error of Jsonnet": {
			"{type: jsonnet, jsonnet: {path: a.jsonnet}}",
			files{"a.jsonnet": "error 'bad ' + (import 'a.json').stringData.password", "a.json": read(t, "secret.json")}, "bad ***",
		},
		"an invalid annotation": {helm, chart("a", files{
			"chart/values.yaml":      values,
			"chart/templates/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, annotations: {argocd.argoproj.io/sync-wave: {{ .Values.password }} }}}",
		}), "***"},
		"a changed file": {manifests, files{"a.yaml": strings.Replace(secret, "name: db", "name: x", 1)}, "a.yaml is encrypted with SOPS: it was changed"},
		"a merge conflict": {
			kustomize, files{"kustomization.yaml": "configMapGenerator: [{name: a, files: [v.yaml]}]", "v.yaml": "<<<<<<< HEAD\n" + values},
			"v.yaml is encrypted with SOPS: its syntax",
		},
		"an encrypted template": {helm, chart("a", files{"chart/templates/b.yaml": secret}), "convoy decrypts only files"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := renderAll(t, pool, keysOf(t, "test.agekey"), test.content, test.files)
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), marker[:4])
			assert.NotContains(t, err.Error(), base64.StdEncoding.EncodeToString([]byte(marker)))
		})
	}
}

func TestTheNamesOfObjectsAreNotHidden(t *testing.T) {
	rendered, err := renderAll(t, newPool(t, decryptingChild), keysOf(t, "test.agekey"), manifests, files{"a.yaml": read(t, "two.yaml")})
	require.NoError(t, err)
	assert.Equal(t, []string{"5432", marker, "yes"}, rendered.Decrypted)
}
