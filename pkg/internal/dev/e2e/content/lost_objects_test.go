package content

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// symlink adds a symlink to the work tree of the App's repository.
func symlink(a *harness.App, name, target string) {
	a.T.Helper()
	require.NoError(a.T, os.Symlink(target, filepath.Join(a.Git("rev-parse", "--show-toplevel"), name)))
}

// awaitRenderFailure waits until a commit has been rendered, requires that the render failed, and returns the failure's message.
func awaitRenderFailure(a *harness.App, commit string) string {
	a.T.Helper()
	render := awaitRenderOf(a, commit)
	require.NotNil(a.T, render.Failure, "the render succeeded")
	assert.Equal(a.T, core.ReasonRenderFailed, render.Failure.Reason)
	return render.Failure.Message
}

// contentTypes contains two values of spec.content that both read the files in app/templates.
var contentTypes = map[string]string{
	"manifests": "{type: manifests, manifests: {paths: [app/templates]}}",
	"helm":      "{type: helm, helm: {path: app}}",
}

func TestASymlinkWhoseTargetWasMovedPrunesNothing(t *testing.T) {
	for name, content := range contentTypes {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": harness.ConfigMap("a", "1")})
			createRelease(a, content)
			a.AwaitReady(1)

			symlink(a, "app/templates/b.yaml", "../../common/b.yaml")
			a.Commit(harness.Files{"common/b.yaml": harness.ConfigMap("b", "1")})
			a.AwaitReady(2)

			// Without the symlink's target, the readable files are the same as in the first sync. The stored render of that sync must
			// not be reused.
			moved := a.Commit(harness.Files{"common/b.yaml": "", "moved/b.yaml": harness.ConfigMap("b", "1")})
			assert.Contains(t, awaitRenderFailure(a, moved), `symlink "app/templates/b.yaml" points to a path that does not exist`)
			assert.Equal(t, "1", a.ConfigMapValue("b"))
		})
	}
}

func TestABrokenSymlinkThatIsNotUsedChangesNothing(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "1")})
	createRelease(a, "{type: manifests, manifests: {paths: [app]}}")
	before := a.AwaitReady(1).Status.Render

	symlink(a, "app/README.md", "moved")
	symlink(a, "app/notes.txt", "../../outside")
	symlink(a, "app/up", "..")
	after := awaitRenderOf(a, a.Commit(nil))
	assert.Nil(t, after.Failure)
	assert.Equal(t, before.Inputs, after.Inputs)
}

func TestAMissingDocumentSeparatorPrunesNothing(t *testing.T) {
	const first, second = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {value: one}\n", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
	for name, content := range contentTypes {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/all.yaml": first + "kind: ConfigMap\n---\n" + second})
			createRelease(a, content)
			a.AwaitReady(1)

			message := awaitRenderFailure(a, a.Commit(harness.Files{"app/templates/all.yaml": first + second}))
			assert.Regexp(t, `templates/all.yaml.*: found two objects`, message)
			assert.Equal(t, "one", a.ConfigMapValue("a"))
		})
	}
}

func TestAManifestWhoseFileNameIsNotUTF8IsApplied(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/caf\xe9.yaml": harness.ConfigMap("a", "1")})
	createRelease(a, "{type: manifests, manifests: {paths: [app]}}")
	a.AwaitReady(1)
	assert.Equal(t, "1", a.ConfigMapValue("a"))
}
