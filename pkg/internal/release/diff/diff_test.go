package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &obj.Object))
	return obj
}

func TestOutputHasTheFormatOfKubectlDiff(t *testing.T) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: %d}}`
	before, after := object(t, fmt.Sprintf(deployment, 1)), object(t, fmt.Sprintf(deployment, 2000000))

	got, differs := Objects(before, after)
	require.True(t, differs)
	assert.Equal(t, core.ObjectChange{
		ObjectReference: core.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"},
		Change:          core.ChangeUpdate,
	}, got.ObjectChange)
	assert.Equal(t, `diff live/apps.v1.Deployment.shop.web merged/apps.v1.Deployment.shop.web
--- live/apps.v1.Deployment.shop.web
+++ merged/apps.v1.Deployment.shop.web
@@ -4,4 +4,4 @@
   name: web
   namespace: shop
 spec:
-  replicas: 1
+  replicas: 2000000
`, got.Diff)

	created, _ := Objects(nil, after)
	assert.Equal(t, core.ChangeCreate, created.Change)
	assert.Contains(t, created.Diff, "@@ -0,0 +1,7 @@\n+apiVersion: apps/v1\n")
	deleted, _ := Objects(before, nil)
	assert.Equal(t, core.ChangeDelete, deleted.Change)
	assert.Contains(t, deleted.Diff, "@@ -1,7 +0,0 @@\n-apiVersion: apps/v1\n")
}

func TestFieldsSetByTheServerAndConvoyAreIgnored(t *testing.T) {
	live := object(t, `
apiVersion: v1
kind: Service
metadata:
  name: web
  uid: "1"
  resourceVersion: "2"
  generation: 3
  managedFields: [{manager: convoy}]
  labels: {convoy.kumodo.io/owner-uid: "4"}
  annotations: {convoy.kumodo.io/owner: shop/web, kubectl.kubernetes.io/last-applied-configuration: "{}"}
status: {loadBalancer: {}}`)
	untouched := live.DeepCopy()

	_, differs := Objects(live, object(t, `{apiVersion: v1, kind: Service, metadata: {name: web}}`))
	assert.False(t, differs)
	assert.Equal(t, untouched, live)
	_, differs = Objects(nil, nil)
	assert.False(t, differs)
}

func TestASecretShowsWhichKeysChange(t *testing.T) {
	got, _ := Objects(
		object(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {changed: YQ==, kept: Yg==, removed: Yw==}}`),
		object(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {added: ZA==, changed: ZQ==, kept: Yg==}}`))
	assert.Contains(t, got.Diff, ` data:
-  changed: '*** (before)'
+  added: '***'
+  changed: '*** (after)'
   kept: '***'
-  removed: '***'
`)
}

func TestMalformedAndNestedSecretsAreMasked(t *testing.T) {
	const head = "apiVersion: v1, kind: Secret, metadata: {name: s}"
	for name, text := range map[string]string{
		"data":                       `{` + head + `, data: {key: MARKER}}`,
		"stringData":                 `{` + head + `, stringData: {key: MARKER}}`,
		"data that is text":          `{` + head + `, data: MARKER}`,
		"data that is a list":        `{` + head + `, data: [{key: MARKER}]}`,
		"a value that is a map":      `{` + head + `, stringData: {key: {MARKER: MARKER}}}`,
		"a value within its key":     `{` + head + `, stringData: {key=MARKER}}`,
		"a misspelled field":         `{` + head + `, stringdata: {key: MARKER}}`,
		"a key that is not indented": `{` + head + `, stringData: null, key: MARKER}`,
		"data under metadata":        `{apiVersion: v1, kind: Secret, metadata: {name: s, data: {key: MARKER}}}`,
		"data under annotations":     `{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {data: {key: MARKER}}}}`,
		"annotations that are text":  `{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: MARKER}}`,
		"a wrong version and case":   `{apiVersion: core/v1, kind: secret, metadata: {name: s}, data: {key: MARKER}}`,
		"another tool's copy":        `{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {original: '{"data":{"key":"MARKER"}}'}}}`,
		"a List":                     `{apiVersion: v1, kind: List, items: [{` + head + `, data: {key: MARKER}}]}`,
		"a SecretList":               `{apiVersion: v1, kind: SecretList, items: [{data: {key: MARKER}}]}`,
		"a custom resource":          `{apiVersion: example.com/v1, kind: Copy, spec: {of: {` + head + `, data: {key: MARKER}}}}`,
		"kubectl's copy, in a List": `{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret,
			metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: MARKER}}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			secret, changed := object(t, text), object(t, strings.ReplaceAll(text, "MARKER", "MARKER2"))
			valid := object(t, `{`+head+`, data: {key: YQ==}}`)
			for _, pair := range [][2]*unstructured.Unstructured{{secret, changed}, {nil, secret}, {secret, nil}, {valid, secret}, {secret, valid}} {
				got, differs := Objects(pair[0], pair[1])
				assert.True(t, differs)
				assert.NotContains(t, got.Diff, "MARKER")
			}
			_, differs := Objects(secret, secret)
			assert.False(t, differs)

			Mask(secret)
			assert.NotContains(t, fmt.Sprint(secret.Object), "MARKER")
		})
	}
}

func TestSecretReferencesAndCustomResourcesAreNotMasked(t *testing.T) {
	obj := object(t, `{apiVersion: vault.example.com/v1, kind: Secret, metadata: {name: s}, spec: {ref: {kind: Secret, name: tls}}}`)
	untouched := obj.DeepCopy()
	Mask(obj)
	assert.Equal(t, untouched, obj)
}

func TestALargeObjectShowsOnlyWhatChanged(t *testing.T) {
	if testing.Short() {
		t.Skip("reaching the limit takes too long with the race detector")
	}
	schema := func(changedType string) *unstructured.Unstructured {
		properties := map[string]any{}
		for i := range 20000 {
			properties[fmt.Sprint("field", i)] = map[string]any{"type": "string", "description": "The same words."}
		}
		properties["field777"] = map[string]any{"type": changedType, "description": "The same words."}
		return &unstructured.Unstructured{Object: map[string]any{"kind": "CustomResourceDefinition", "spec": properties}}
	}
	got, _ := Objects(schema("string"), schema("integer"))
	assert.Contains(t, got.Diff, "   field777:\n     description: The same words.\n-    type: string\n+    type: integer\n")
	assert.Equal(t, 12, strings.Count(got.Diff, "\n"))
}
