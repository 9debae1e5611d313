package sources

import (
	"errors"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// assertDiff compares a version both with and without restrictions. The output has to contain want.
func assertDiff(a *harness.App, revision string, wantStatus int, want string) {
	a.T.Helper()
	for _, user := range []string{"--as=", "--as=ci"} {
		output, err := a.Kubectl("convoy", "release", "diff", a.Name, "--revision="+revision, "--output=markdown", user)
		var status int
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			status = exit.ExitCode()
		} else {
			require.NoError(a.T, err)
		}
		assert.Equal(a.T, wantStatus, status, "%s %s: %s", revision, user, output)
		assert.Contains(a.T, output, want, "%s %s", revision, user)
	}
}

func TestTheDiffOfAnotherVersionInAChartRepository(t *testing.T) {
	a := newApp(t)
	a.Grant("ci", harness.Rule(core.GroupName, "releases/diffrequest", "create"))
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1h", fetchtest.Serve(t, charts).URL)
	create(a, helmRegistrySpec("name: web, version: 1.0.x", "app"))
	a.AwaitReady(1)
	// No poll has seen this version.
	charts.Add("web", "2.1.0", versionedChart(t, "web", "2.1.0"))

	assertDiff(a, "2.1.0", 1, "-  value: 1.0.0\n+  value: 2.1.0\n")
	assertDiff(a, "2.x", 1, "with `version 2.1.0`")
	assertDiff(a, "1.0.0", 0, "No changes.")
	assertDiff(a, "3.0.0", 2, "3.0.0")
	assert.Equal(t, "1.0.0", a.ConfigMapValue("app"))
}

func TestTheDiffOfAnotherVersionInARegistry(t *testing.T) {
	a := newApp(t)
	a.Grant("ci", harness.Rule(core.GroupName, "releases/diffrequest", "create"))
	registry := fetchtest.NewRegistry(t)
	bundleOf := func(value string) files { return files{"app/a.yaml": harness.ConfigMap("config", value)} }
	registry.PushChart("team/web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	registry.PushChart("team/web", "2.0.0", versionedChart(t, "web", "2.0.0"))
	first := registry.PushBundle("team/config", "latest", bundleOf("one"))
	server := fetchtest.ServeTLS(t, registry)
	putSource(a, "OCIRegistry", "registry", `url: "oci://%s/team", interval: 1h, %s`, server.Host(), trustCertificate(a, server))
	bundle := a.Named("bundle")
	create(a, "{source: {type: ociRegistry, ociRegistry: {name: registry, artifact: {name: web, version: 1.0.0}}}, content: {type: helm, helm: {}}}")
	create(bundle, "source: {type: ociRegistry, ociRegistry: {name: registry, artifact: {name: config, version: latest}}}")
	a.AwaitReady(1)
	bundle.AwaitReady(1)
	assertDiff(a, "2.0.0", 1, "-  value: 1.0.0\n+  value: 2.0.0\n")
	assertDiff(a, "absent", 2, `tag "absent" was not found`)

	// The deployed side must stay at its digest, although its tag has moved.
	bundle.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Automatic = false })
	second := registry.PushBundle("team/config", "latest", bundleOf("two"))
	require.NotEqual(t, first, second)
	assertDiff(bundle, "latest", 1, "-  value: one\n+  value: two\n")
	assertDiff(bundle, second, 1, "-  value: one\n+  value: two\n")
}
