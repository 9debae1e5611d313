package containers

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheLogsOfAChartsTests(t *testing.T) {
	app := newApp(t)
	hook := func(name, policy, script string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {helm.sh/hook: test, %s}}, "+
			"spec: {restartPolicy: Never, containers: [{name: main, image: %q, command: [sh, -c, %q]}]}}", name, policy, harness.Image, script)
	}
	app.Commit(harness.Files{
		"app/Chart.yaml":            harness.ChartYAML,
		"app/templates/config.yaml": harness.ConfigMap("config", "v1"),
		"app/templates/a.yaml":      hook("a-connects", "helm.sh/hook-delete-policy: hook-succeeded", "printf connected"),
		"app/templates/b.yaml":      hook("b-queries", "", "echo no such table; exit 4"),
	})
	release := app.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = harness.Chart()
	app.Create(release)
	app.AwaitReady(1)

	output, err := app.Kubectl("convoy", "release", "test", app.Name, "--logs")
	require.Error(t, err, output)
	assert.Regexp(t, `--- logs of \S*a-connects\nconnected\n--- logs of \S*b-queries\nno such table\nError: `, output)
}
