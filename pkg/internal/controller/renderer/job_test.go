package renderer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// If this digest changes, upgrading convoy renders every Release again, which regenerates random values and runs hooks. Fix the
// code, not the test.
func TestTheDigestOfARendersInputsNeverChanges(t *testing.T) {
	release := &core.Release{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {namespace: team}
mutations: [{type: syncWave, target: {kind: Service}, waveStrategy: {wave: 1}}]
spec:
  content: {type: helm, helm: {path: chart, values: [{type: inline, inline: {replicas: 2}}]}}
`), release))
	plan := &renderPlan{parts: []*part{{namespace: protocol.TargetNamespace(release), plan: &render.Plan{Content: release.Spec.Content, Digest: "sha256:files"}}}}
	assert.Equal(t, "sha256:34a494376daf724087b3d736611b44593bcb8d01fb2427462b68dd139c2c7923", plan.inputs(release))
}
