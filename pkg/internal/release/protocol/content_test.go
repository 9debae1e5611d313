package protocol

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestDefaultContent(t *testing.T) {
	for name, test := range map[string]struct {
		oldType       core.ContentType
		content, want string
	}{
		"helm":                {"", "{type: helm}", "{type: helm, helm: {}}"},
		"manifests":           {"", "{type: manifests}", "{type: manifests, manifests: {}}"},
		"kustomize":           {"", "{type: kustomize}", "{type: kustomize, kustomize: {}}"},
		"plugin":              {"", "{type: plugin}", "{type: plugin, plugin: {}}"},
		"auto needs no block": {"", "{type: auto}", "{type: auto}"},
		"a block is kept":     {"helm", "{type: helm, helm: {path: a}}", "{type: helm, helm: {path: a}}"},
		"the empty block of the old type is dropped": {"helm", "{type: auto, helm: {}}", "{type: auto}"},
		"settings of the old type are left to fail":  {"helm", "{type: auto, helm: {path: a}}", "{type: auto, helm: {path: a}}"},
		"the block of another type is left to fail":  {"auto", "{type: auto, helm: {}}", "{type: auto, helm: {}}"},
	} {
		t.Run(name, func(t *testing.T) {
			var content, want core.Content
			require.NoError(t, yaml.Unmarshal([]byte(test.content), &content))
			require.NoError(t, yaml.Unmarshal([]byte(test.want), &want))
			DefaultContent(&content, test.oldType)
			assert.Equal(t, want, content)
		})
	}
}
