package sources

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const basicAuth = "auth: {type: basic, basic: {username: ann, passwordRef: {name: login, key: secret}}}"

func helmRegistrySpec(chart, releaseName string) string {
	return fmt.Sprintf("{source: {type: helmRegistry, helmRegistry: {name: charts, chart: {%s}}}, content: {type: helm, helm: {releaseName: %s}}}", chart, releaseName)
}

func TestGitIsReadOverSSHAtAnAbbreviatedHash(t *testing.T) {
	a := newApp(t)
	old := a.CommitWithoutPoll(files{"app/a.yaml": harness.ConfigMap("app", "old")})
	a.CommitWithoutPoll(files{"app/a.yaml": harness.ConfigMap("app", "new")})
	server := fetchtest.ServeSSH(t, filepath.Join(a.Dir, "git"))
	putSecret(a, "login", map[string]string{"secret": secretMarker})
	putConfigMap(a, "hosts", map[string]string{"known_hosts": server.KnownHosts})
	putSource(a, "GitRepository", "ssh", `url: "ssh://git@%s/~/%s", auth: {type: sshKey,
		sshKey: {sshKeyRef: {name: login, key: secret}, knownHostsRef: {name: hosts, key: known_hosts}}}`, server.Host, a.Namespace)
	create(a, fmt.Sprintf("source: {type: gitRepository, gitRepository: {name: ssh, ref: {revision: %q}}}", old[:7]))
	awaitFailure(a, core.ReasonSourceNotReady, `GitRepository "ssh"`, "not a private key")

	putSecret(a, "login", map[string]string{"secret": server.Key})
	a.RequestReconcile(&source.GitRepository{}, "ssh")
	assert.Equal(t, old, a.AwaitReady(1).Status.LastSuccessful.Revision)
	assert.Equal(t, "old", a.ConfigMapValue("app"))
	assertSecretIsNotLeaked(a)
}

func TestAVersionRangeFollowsAPrivateChartRepository(t *testing.T) {
	a := newApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	server := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", secretMarker+"-right", charts))
	putSource(a, "HelmRegistry", "charts", `url: "https://ann:%s@%s", %s`, secretMarker+"-wrong", server.Host(), trustCertificate(a, server))
	create(a, helmRegistrySpec("name: web, version: 1.x", "app"))
	awaitFailure(a, core.ReasonSourceNotReady, `HelmRegistry "charts"`, "authentication failed")
	assertSecretIsNotLeaked(a)

	putSecret(a, "login", map[string]string{"secret": secretMarker + "-right\n"})
	putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1s, %s, %s", server.URL, trustCertificate(a, server), basicAuth)
	a.AwaitReady(1)
	charts.Add("web", "2.0.0", versionedChart(t, "web", "2.0.0"))
	charts.Add("web", "1.1.0", versionedChart(t, "web", "1.1.0"))
	assert.Equal(t, "1.1.0", a.AwaitReady(2).Status.LastSuccessful.Revision)
	assert.Equal(t, "1.1.0", a.ConfigMapValue("app"))
	assert.Regexp(t, `^NAME URL READY AGE charts https://\S+ True \w+$`, strings.Join(strings.Fields(a.MustKubectl("get", "helmregistries")), " "))
	assertSecretIsNotLeaked(a)
}

func TestPassCredentialsAllowsDownloadingAChartFromAnotherHost(t *testing.T) {
	a := newApp(t)
	archives, index := fetchtest.NewChartRepository(t), fetchtest.NewChartRepository(t)
	chart := versionedChart(t, "web", "1.0.0")
	archives.Add("web", "1.0.0", chart)
	other := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", secretMarker, archives))
	index.Add("web", "1.0.0", chart, func(entry *fetchtest.Entry) { entry.URLs = []string{other.URL + "/web-1.0.0.tgz"} })
	server := fetchtest.ServeTLS(t, index)
	putSecret(a, "login", map[string]string{"secret": secretMarker})
	spec := fmt.Sprintf("url: %q, %s, %s", server.URL, trustCertificate(a, server), basicAuth)
	putSource(a, "HelmRegistry", "charts", "%s", spec)
	create(a, helmRegistrySpec("name: web", "app"))
	a.Eventually("a download", func() bool { return len(other.Requests(".tgz")) > 0 })
	assert.Empty(t, other.Requests(".tgz")[0].Header.Get("Authorization"))

	putSource(a, "HelmRegistry", "charts", "%s, passCredentials: true", spec)
	awaitValue(a, "app", "1.0.0")
}

func TestAChartAndAMovingTagAreReadFromARegistryWithTokenAuth(t *testing.T) {
	a := newApp(t)
	registry := fetchtest.NewRegistry(t)
	registry.PushChart("team/web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	registry.PushBundle("team/config", "latest", files{"app/a.yaml": harness.ConfigMap("config", "one")})
	realm := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", secretMarker, fetchtest.GiveToken(secretMarker+"-token")))
	server := fetchtest.ServeTLS(t, fetchtest.RequireToken(secretMarker+"-token", realm.URL, registry))
	putSecret(a, "login", map[string]string{"secret": fmt.Sprintf(`{"auths": {%q: {"username": "ann", "password": %q}}}`, server.Host(), secretMarker)})
	// convoy must look up the artifact of the second Release immediately, even though minSyncInterval has not passed.
	putSource(a, "OCIRegistry", "registry", `url: "oci://%s/team", minSyncInterval: 1h, %s,
		auth: {type: dockerConfig, dockerConfig: {secretRef: {name: login, key: secret}}}`, server.Host(), trustCertificate(a, server))
	a.MustKubectl("wait", "--for=condition=Ready", "--timeout="+harness.WaitTimeout.String(), "ociregistry/registry")

	create(a, "{source: {type: ociRegistry, ociRegistry: {name: registry, artifact: {name: web}}}, content: {type: helm, helm: {}}}")
	a.AwaitReady(1)
	assert.Equal(t, "1.0.0", a.ConfigMapValue("web"))
	bundle, missing := a.Named("bundle"), a.Named("missing")
	create(missing, "source: {type: ociRegistry, ociRegistry: {name: registry, artifact: {name: config, version: stable}}}")
	awaitFailure(missing, core.ReasonSourceNotReady, `tag "stable" was not found`)
	create(bundle, "source: {type: ociRegistry, ociRegistry: {name: registry, artifact: {name: config, version: latest}}}")
	bundle.AwaitReady(1)

	digest := registry.PushBundle("team/config", "latest", files{"app/a.yaml": harness.ConfigMap("config", "two")})
	a.RequestReconcile(&source.OCIRegistry{}, "registry")
	assert.Equal(t, "latest@"+digest, bundle.AwaitReady(2).Status.LastSuccessful.Revision)
	assert.Equal(t, "two", a.ConfigMapValue("config"))
	assertSecretIsNotLeaked(a)
}

func TestReleasesShareADownloadAndIdlePollsWriteNothing(t *testing.T) {
	a := newApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	server := fetchtest.Serve(t, charts)
	putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1s", server.URL)
	names := []string{"one", "two", "three"}
	for _, name := range names {
		create(a.Named(name), helmRegistrySpec("name: web", name))
	}
	for _, name := range names {
		a.Named(name).AwaitReady(1)
		a.Named(name).AwaitExecutor()
	}
	a.MustKubectl("wait", "--for=condition=Ready", "--timeout="+harness.WaitTimeout.String(), "helmregistry/charts")
	versions := func() string {
		return a.MustKubectl("get", "releases,helmregistries", "--output=jsonpath={.items[*].metadata.resourceVersion}")
	}
	before, polls := versions(), len(server.Requests("index.yaml"))
	charts.Add("unrelated", "1.0.0", versionedChart(t, "unrelated", "1.0.0"))
	a.Eventually("three more polls", func() bool { return len(server.Requests("index.yaml")) >= polls+3 })
	assert.Equal(t, before, versions())
	assert.Len(t, server.Requests(".tgz"), 1)
}

func TestDownloadsAreNotSharedBetweenNamespaces(t *testing.T) {
	a, other := newApp(t), sandbox.NewApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	mux := http.NewServeMux()
	mux.Handle("/index.yaml", charts)
	mux.Handle("/", fetchtest.RequirePassword("ann", secretMarker, charts))
	server := fetchtest.Serve(t, mux)
	putSecret(a, "login", map[string]string{"secret": secretMarker})
	putSource(a, "HelmRegistry", "charts", "url: %q, %s", server.URL, basicAuth)
	create(a, helmRegistrySpec("name: web", "app"))
	a.AwaitReady(1)

	putSource(other, "HelmRegistry", "charts", "url: %q", server.URL)
	create(other, helmRegistrySpec("name: web", "app"))
	awaitFailure(other, core.ReasonSourceNotReady, "authentication failed")
	dependent := other.Named("depending")
	other.MustKubectl("delete", "helmregistry", "charts")
	other.Commit(parentChart(dependency("web", "1.0.0", server.URL)))
	create(dependent, resolvingContent)
	awaitFailure(dependent, core.ReasonSourceNotReady, `dependency "web"`, "authentication failed")
}

func TestSourcesThatHangOrAreTooLargeBlockOnlyTheirOwnReleases(t *testing.T) {
	a := newApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	charts.Add("bomb", "1.0.0", fetchtest.Chart(t, "bomb", "1.0.0", files{"padding": strings.Repeat("0", 5<<20)}))
	charts.Add("slow", "1.0.0", versionedChart(t, "slow", "1.0.0"))
	resume := make(chan struct{})
	server := fetchtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "slow") || strings.HasPrefix(r.URL.Path, "/v2/") {
			select {
			case <-resume:
			case <-t.Context().Done():
			}
		}
		charts.ServeHTTP(w, r)
	}))
	putSource(a, "HelmRegistry", "charts", "url: %q", server.URL)
	putSource(a, "OCIRegistry", "silent", `url: "oci://%s", plainHTTP: true`, server.Host())
	// There are more of these Releases than render workers.
	for i := range 5 {
		name := fmt.Sprint("slow", i)
		create(a.Named(name), helmRegistrySpec("name: slow", name))
	}
	create(a.Named("silent"), "source: {type: ociRegistry, ociRegistry: {name: silent, artifact: {name: web}}}")
	a.Eventually("the requests to both sources to hang", func() bool { return len(server.Requests("slow")) > 0 && len(server.Requests("/v2/")) > 0 })

	create(a.Named("bomb"), helmRegistrySpec("name: bomb", "bomb"))
	awaitFailure(a.Named("bomb"), core.ReasonSourceNotReady, "exceeds the limit of 4 MiB unpacked")
	create(a, helmRegistrySpec("name: web", "app"))
	a.AwaitReady(1)
	require.False(t, a.Exists("slow0", &corev1.ConfigMap{}))
	close(resume)
	a.Named("slow0").AwaitReady(1)
}
