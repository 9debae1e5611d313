package sources

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestABrokenSymlinkInAnArchiveFailsTheRender(t *testing.T) {
	a := newApp(t)
	charts, registry := fetchtest.NewChartRepository(t), fetchtest.NewRegistry(t)
	charts.Add("web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", files{"templates/a.yaml": configMapTemplate("1"), "templates/b.yaml": "-> ../moved.yaml"}))
	registry.PushBundle("web", "1.0.0", files{"a.yaml": harness.ConfigMap("a", "1"), "b.json": "-> moved.json"})
	putSource(a, "HelmRegistry", "charts", "url: %q", fetchtest.Serve(t, charts).URL)
	putSource(a, "OCIRegistry", "bundles", `url: "oci://%s", plainHTTP: true`, fetchtest.Serve(t, registry).Host())

	chart, bundle := a.Named("chart"), a.Named("bundle")
	create(chart, helmRegistrySpec("name: web", "chart"))
	create(bundle, "{source: {type: ociRegistry, ociRegistry: {name: bundles, artifact: {name: web}}}, content: {type: manifests, manifests: {}}}")
	for app, link := range map[*harness.App]string{chart: "templates/b.yaml", bundle: "b.json"} {
		render := app.Await("a render", func(release *core.Release) bool { return release.Status.Render != nil }).Status.Render
		require.NotNil(t, render.Failure, app.Name)
		assert.Equal(t, core.ReasonRenderFailed, render.Failure.Reason)
		assert.Contains(t, render.Failure.Message, `symlink "`+link+`"`)
	}
}
