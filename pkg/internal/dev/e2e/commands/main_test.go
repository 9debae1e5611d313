// Package commands runs the plugin's commands through the real kubectl, and tests the subresources that those commands use.
package commands

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=simulated")
}

func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return sandbox.NewApp(t)
}

func config(value string) harness.Files {
	return harness.Files{"app/config.yaml": harness.ConfigMap("config", value)}
}

// deployed makes the test parallel, creates a Release from the files, and waits until its first sync is Ready.
func deployed(t *testing.T, files harness.Files, changes ...func(*core.Release)) *harness.App {
	a := newApp(t)
	a.Commit(files)
	release := a.NewRelease(core.ReleaseLifecycle{})
	for _, change := range changes {
		change(release)
	}
	a.Create(release)
	if !release.Spec.SyncPolicy.Automatic {
		a.Sync()
	}
	a.AwaitReady(1)
	return a
}

func manualSync(release *core.Release) { release.Spec.SyncPolicy.Automatic = false }

// commitAndRender commits the files and waits until they are rendered. It is for a Release that does not sync automatically.
func commitAndRender(a *harness.App, files harness.Files) {
	a.T.Helper()
	commit := a.Commit(files)
	a.Await("the commit to be rendered", func(release *core.Release) bool { return release.Status.Render.Revision == commit })
}

// plugin runs "kubectl convoy release COMMAND NAME FLAGS", and returns its output and its exit status.
func plugin(a *harness.App, command string, flags ...string) (string, int) {
	a.T.Helper()
	output, err := a.Kubectl(append(strings.Fields("convoy release "+command+" "+a.Name), flags...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return output, exit.ExitCode()
	}
	require.NoError(a.T, err)
	return output, 0
}

// exits runs a command as plugin does, requires the given exit status, and returns the output.
func exits(a *harness.App, want int, command string, flags ...string) string {
	a.T.Helper()
	output, got := plugin(a, command, flags...)
	require.Equal(a.T, want, got, output)
	return output
}

func succeeds(a *harness.App, command string, flags ...string) string {
	a.T.Helper()
	return exits(a, 0, command, flags...)
}

// fails runs a command as plugin does, requires exit status 1, and asserts that the output contains the message.
func fails(a *harness.App, message, command string, flags ...string) {
	a.T.Helper()
	assert.Contains(a.T, exits(a, 1, command, flags...), message)
}

// viewOf reads a subresource as JSON.
func viewOf[T any](a *harness.App, subresource string) (view T) {
	a.T.Helper()
	require.NoError(a.T, json.Unmarshal([]byte(a.MustKubectl("get", "release", a.Name, "--subresource="+subresource, "--output=json")), &view))
	return view
}

// collapseSpaces replaces each sequence of white space with one space, so that a comparison does not depend on column widths.
func collapseSpaces(table string) string {
	return strings.Join(strings.Fields(table), " ")
}
