package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestNotesAreOnlyForThoseWhoMayReadTheRenderedSecrets(t *testing.T) {
	a := deployed(t, harness.Files{
		"app/Chart.yaml":                     harness.ChartYAML,
		"app/templates/config.yaml":          harness.ConfigMap("config", "1"),
		"app/templates/NOTES.txt":            "\nThe password of {{ .Release.Name }} is hunter2.\r\n\x1b[2J\n",
		"app/charts/sub/Chart.yaml":          "{apiVersion: v2, name: sub, version: 1.0.0}",
		"app/charts/sub/templates/NOTES.txt": "Notes of a subchart",
	}, func(release *core.Release) { release.Spec.Content = harness.Chart() })
	assert.Equal(t, "The password of app is hunter2.\n\\x1b[2J\n", succeeds(a, "notes"))

	public := a.MustKubectl("get", "releases,events", "--output=yaml")
	for _, view := range []string{"preview", "diff", "health", "history"} {
		public += succeeds(a, view, "--output=yaml")
	}
	assert.NotContains(t, public, "hunter2")
	a.Grant("viewer", harness.Rule(core.SchemeGroupVersion.Group, "releases", "get"))
	fails(a, `cannot get resource "releaserevisions"`, "notes", "--as=viewer")

	// Notes are not part of the render's digest, so a change of the notes alone starts no sync.
	before := a.Release().Status.Render
	commitAndRender(a, harness.Files{"app/templates/NOTES.txt": "Other notes"})
	after := a.Release().Status.Render
	assert.NotEqual(t, before.Inputs, after.Inputs)
	assert.Equal(t, before.RenderRef, after.RenderRef)
	assert.Equal(t, before.Number, after.Number)
}
