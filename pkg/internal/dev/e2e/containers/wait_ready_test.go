package containers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestWaitForReadyDoesNotAcceptAContainerThatIsReadyBetweenCrashes(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/web.yaml": workloadOf("Deployment", "web", "", script("sleep 2; exit 3"))})
	release := app.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Automatic = false
	app.Create(release)
	defer app.Delete()
	output, err := app.Kubectl("convoy", "release", "sync", app.Name, "--wait-for=ready", "--timeout=25s")
	require.Error(t, err, output)
	assert.Contains(t, output, "timed out waiting for")
}
