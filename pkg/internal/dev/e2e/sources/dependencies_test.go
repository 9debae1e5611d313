package sources

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
)

const resolvingContent = "content: {type: helm, helm: {path: app, dependencyMode: resolve}}"

func dependency(name, version, repository string) string {
	return fmt.Sprintf("{name: %s, version: %q, repository: %q}", name, version, repository)
}

// parentChart returns the files of the chart "app", which renders the versions of its dependencies into a ConfigMap.
func parentChart(dependencies ...string) files {
	return files{
		"app/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [" + strings.Join(dependencies, ", ") + "]}\n",
		"app/templates/a.yaml": `{{ $all := list }}{{ range .Subcharts }}{{ $all = append $all (print .Chart.Name "-" .Chart.Version) }}{{ end }}` + configMapTemplate(`join " " $all`),
	}
}

func TestDependenciesAreFetchedWithTheCredentialsOfTheMatchingSource(t *testing.T) {
	a := newApp(t)
	charts, registry := fetchtest.NewChartRepository(t), fetchtest.NewRegistry(t)
	for _, name := range []string{"aliased", "open", "private"} {
		charts.Add(name, "1.0.0", fetchtest.Chart(t, name, "1.0.0", nil))
	}
	registry.PushChart("team/charts/pulled", "1.0.0", fetchtest.Chart(t, "pulled", "1.0.0", nil))
	open, private := fetchtest.Serve(t, charts), fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", secretMarker, charts))
	registryServer := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", secretMarker, registry))
	putSecret(a, "login", map[string]string{"secret": secretMarker})
	putSource(a, "HelmRegistry", "charts", "url: %q, %s, %s", private.URL+"/", trustCertificate(a, private), basicAuth)
	putSource(a, "OCIRegistry", "registry", `url: "oci://%s/team", %s, %s`, registryServer.Host(), trustCertificate(a, registryServer), basicAuth)
	a.CommitWithoutPoll(files{"lib/Chart.yaml": "{apiVersion: v2, name: local, version: 1.0.0}"})
	a.Commit(parentChart(dependency("aliased", "1.x", "@charts"), dependency("local", "1.x", "file://../lib"), dependency("open", "1.x", open.URL),
		dependency("private", "1.x", private.URL), dependency("pulled", "1.x", "oci://"+registryServer.Host()+"/team/charts")))
	create(a, resolvingContent)
	a.AwaitReady(1)
	assert.Equal(t, "aliased-1.0.0 local-1.0.0 open-1.0.0 private-1.0.0 pulled-1.0.0", a.ConfigMapValue("app"))
	assert.Empty(t, open.Requests("index.yaml")[0].Header.Get("Authorization"))
	assertSecretIsNotLeaked(a)
}

func TestANewVersionOfADependencyIsUsedOnlyAfterTheChartChanges(t *testing.T) {
	a := newApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("db", "1.0.0", fetchtest.Chart(t, "db", "1.0.0", nil))
	server := fetchtest.Serve(t, charts)
	a.Commit(parentChart(dependency("db", "1.x", server.URL)))
	create(a, resolvingContent)
	a.AwaitReady(1)

	charts.Add("db", "1.1.0", fetchtest.Chart(t, "db", "1.1.0", nil))
	awaitNewOrigin(a, func() { a.Commit(files{"README": "unrelated"}) })
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, "db-1.0.0", a.ConfigMapValue("app"))
	assert.Len(t, server.Requests("index.yaml"), 1)

	a.Commit(files{"app/values.yaml": "changed: true"})
	awaitValue(a, "app", "db-1.1.0")
	a.Commit(files{"app/Chart.lock": "dependencies: [" + dependency("db", "1.0.0", server.URL) + "]"})
	awaitValue(a, "app", "db-1.0.0")
}

func TestADependencyIsNotFetchedFromAHostThatIsNotAllowed(t *testing.T) {
	a := newApp(t)
	server := fetchtest.Serve(t, fetchtest.NewChartRepository(t))
	a.Commit(parentChart(dependency("db", "1.x", strings.Replace(server.URL, "127.0.0.1", "ann:"+secretMarker+"@localhost", 1))))
	create(a, resolvingContent)
	awaitFailure(a, core.ReasonSourceNotReady, `dependency "db"`, "--allowed-source-hosts")
	assert.Empty(t, server.Requests(""))
	assertSecretIsNotLeaked(a)
}
