package manual

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestThePromotionGuideCanBeFollowed(t *testing.T) {
	const page = "docs/promotion.md"
	shown, _ := checkShownFiles(t, page)
	assert.Equal(t, []string{"artifacts/examples/promotion/clusters.yaml", "artifacts/examples/promotion/fleet.yaml"}, shown)

	var own harness.Sandbox
	own.StartForTest(t, "--node=simulated")
	commands := commandsOf(blocksOf(t, page))
	require.Greater(t, len(commands), 20)
	follow(t, &own, commands, false)
}
