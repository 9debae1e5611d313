package sources

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
)

const resolving = "content: {type: helm, helm: {path: app, dependencyMode: resolve}}"

func dependency(name, version, repository string) string {
	return fmt.Sprintf("{name: %s, version: %q, repository: %q}", name, version, repository)
}

// umbrella is the chart app, which shows the versions of its dependencies.
func umbrella(dependencies ...string) files {
	return files{
		"app/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [" + strings.Join(dependencies, ", ") + "]}\n",
		"app/templates/a.yaml": `{{ $all := list }}{{ range .Subcharts }}{{ $all = append $all (print .Chart.Name "-" .Chart.Version) }}{{ end }}` + showing(`join " " $all`),
	}
}

func TestDependenciesComeFromEachKindOfRepositoryWithItsSourcesCredentials(t *testing.T) {
	a := newApp(t)
	charts, registry := fetchtest.NewChartRepository(t), fetchtest.NewRegistry(t)
	for _, name := range []string{"aliased", "open", "private"} {
		charts.Add(name, "1.0.0", fetchtest.Chart(t, name, "1.0.0", nil))
	}
	registry.PushChart("team/charts/pulled", "1.0.0", fetchtest.Chart(t, "pulled", "1.0.0", nil))
	open, private := fetchtest.Serve(t, charts), fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", marker, charts))
	holder := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", marker, registry))
	putSecret(a, "login", map[string]string{"secret": marker})
	putSource(a, "HelmRegistry", "charts", "url: %q, %s, %s", private.URL+"/", trust(a, private), asAnn)
	putSource(a, "OCIRegistry", "registry", `url: "oci://%s/team", %s, %s`, holder.Host(), trust(a, holder), asAnn)
	a.CommitQuietly(files{"lib/Chart.yaml": "{apiVersion: v2, name: local, version: 1.0.0}"})
	a.Commit(umbrella(dependency("aliased", "1.x", "@charts"), dependency("local", "1.x", "file://../lib"), dependency("open", "1.x", open.URL),
		dependency("private", "1.x", private.URL), dependency("pulled", "1.x", "oci://"+holder.Host()+"/team/charts")))
	create(a, resolving)
	a.AwaitReady(1)
	assert.Equal(t, "aliased-1.0.0 local-1.0.0 open-1.0.0 private-1.0.0 pulled-1.0.0", a.Value("app"))
	assert.Empty(t, open.Requests("index.yaml")[0].Header.Get("Authorization"))
	assertNoMarker(a)
}

func TestANewVersionOfADependencyWaitsForAChangeToTheChart(t *testing.T) {
	a := newApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("db", "1.0.0", fetchtest.Chart(t, "db", "1.0.0", nil))
	server := fetchtest.Serve(t, charts)
	a.Commit(umbrella(dependency("db", "1.x", server.URL)))
	create(a, resolving)
	a.AwaitReady(1)

	charts.Add("db", "1.1.0", fetchtest.Chart(t, "db", "1.1.0", nil))
	awaitNewOrigin(a, func() { a.Commit(files{"README": "unrelated"}) })
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, "db-1.0.0", a.Value("app"))
	assert.Len(t, server.Requests("index.yaml"), 1)

	a.Commit(files{"app/values.yaml": "changed: true"})
	awaitValue(a, "app", "db-1.1.0")
	a.Commit(files{"app/Chart.lock": "dependencies: [" + dependency("db", "1.0.0", server.URL) + "]"})
	awaitValue(a, "app", "db-1.0.0")
}

func TestADependencyMayNotNameAHostThatIsNotAllowed(t *testing.T) {
	a := newApp(t)
	server := fetchtest.Serve(t, fetchtest.NewChartRepository(t))
	a.Commit(umbrella(dependency("db", "1.x", strings.Replace(server.URL, "127.0.0.1", "ann:"+marker+"@localhost", 1))))
	create(a, resolving)
	awaitFailure(a, core.ReasonSourceNotReady, `dependency "db"`, "--allowed-source-hosts")
	assert.Empty(t, server.Requests(""))
	assertNoMarker(a)
}
