package renderer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestCopyRotatedKeys(t *testing.T) {
	secret := func(manager, content string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: v1, kind: Secret, `+content+`, metadata: {name: db,
			managedFields: [{manager: `+manager+`, fieldsV1: {"f:data": {"f:password": {}}}}]}}`), obj))
		return obj
	}
	// The values are "old" and "new" in base64.
	const old, rotated = "data: {password: b2xk}", "data: {password: bmV3}"
	for name, test := range map[string]struct{ seen, rendered, manager, want string }{
		"a rotation after the render is kept":       {old, old, "kubectl-patch", rotated},
		"it replaces a key of stringData":           {old, "stringData: {password: old, user: app}", "kubectl-patch", rotated + ", stringData: {user: app}"},
		"a value that the chart has seen is not":    {rotated, old, "kubectl-patch", old},
		"a value of another render is not":          {old, old, "convoy", old},
		"a key that the render does not have":       {old, "data: {user: YXBw}", "kubectl-patch", "data: {user: YXBw}"},
		"a render that has the live value is as is": {old, "stringData: {password: new}", "kubectl-patch", "stringData: {password: new}"},
	} {
		t.Run(name, func(t *testing.T) {
			rendered := secret("none", test.rendered)
			reads := revision.ClusterReads{OwnFields: summarizeObject(manifest.RefOf(rendered), secret("convoy", test.seen)).fields}
			assert.Equal(t, test.want != test.rendered, copyRotatedKeys(rendered, secret(test.manager, rotated), reads))
			assert.Equal(t, secret("none", test.want), rendered)
		})
	}
}
