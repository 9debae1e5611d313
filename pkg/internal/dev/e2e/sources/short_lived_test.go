package sources

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func gitHubAppAuth(keyField, baseURL string) string {
	return fmt.Sprintf("auth: {type: githubApp, githubApp: {appID: %d, installationID: %d, %s: {name: app, key: pem}, baseURL: %q}}",
		fetchtest.AppID, int64(fetchtest.InstallationID), keyField, baseURL)
}

func TestAGitHubAppReadsAPrivateRepository(t *testing.T) {
	t.Parallel()
	for _, keyField := range []string{"privateKeyRef", "privateKey"} {
		t.Run(keyField, func(t *testing.T) {
			a := newApp(t)
			a.CommitWithoutPoll(files{"app/a.yaml": harness.ConfigMap("app", "v1")})
			git, err := url.Parse(a.GitURL)
			require.NoError(t, err)
			github := fetchtest.NewGitHub(t, a.Namespace, secretMarker, httputil.NewSingleHostReverseProxy(git))
			server := fetchtest.ServeTLS(t, github)
			putSecret(a, "app", map[string]string{"pem": fetchtest.NewGitHub(t, "", "", nil).PrivateKey})
			putSource(a, "GitRepository", "github", "url: %q, %s, %s", server.URL+"/"+a.Namespace, trustCertificate(a, server), gitHubAppAuth(keyField, server.URL+"/api/v3"))
			create(a, "source: {type: gitRepository, gitRepository: {name: github}}")
			awaitFailure(a, core.ReasonSourceNotReady, `GitRepository "github"`, "check appID, the private key")

			putSecret(a, "app", map[string]string{"pem": github.PrivateKey})
			a.AwaitReady(1)
			github.Revoke()
			a.CommitWithoutPoll(files{"app/a.yaml": harness.ConfigMap("app", "v2")})
			a.Eventually("a poll with a new token", func() bool {
				a.RequestReconcile(&source.GitRepository{}, "github")
				return a.ConfigMapValue("app") == "v2"
			})
			assertSecretIsNotLeaked(a)
		})
	}
}

func TestACredentialPluginReadsAPrivateRegistry(t *testing.T) {
	a := newApp(t)
	registry := fetchtest.NewRegistry(t)
	registry.PushChart("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	server := fetchtest.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetchtest.RequirePassword("ann", secretMarker+"-"+r.Host, registry).ServeHTTP(w, r)
	}))
	usePlugin := func(name string) {
		putSource(a, "OCIRegistry", "charts", `url: "oci://%s", %s, auth: {type: plugin, plugin: {name: %s}}`, server.Host(), trustCertificate(a, server), name)
	}
	usePlugin("broken")
	create(a, "{source: {type: ociRegistry, ociRegistry: {name: charts, artifact: {name: web}}}, content: {type: helm, helm: {releaseName: app}}}")
	awaitFailure(a, core.ReasonSourceNotReady, `credential plugin "broken" failed (exit status 1)`)
	assertSecretIsNotLeaked(a)

	usePlugin("cloud")
	awaitValue(a, "app", "1.0.0")
	assertSecretIsNotLeaked(a)
}

func TestShortLivedCredentialsOutsideTheLimitsAreRejected(t *testing.T) {
	a := newApp(t)
	for _, test := range []struct{ kind, spec, want string }{
		{"GitRepository", `url: "https://127.0.0.1/a", ` + gitHubAppAuth("privateKeyRef", "https://localhost/api/v3"), `host "localhost" is not allowed`},
		{"GitRepository", `url: "https://127.0.0.1/a", auth: {type: githubApp, githubApp: {privateKey: ` + secretMarker + `}}`, "privateKey"},
		{"HelmRegistry", `url: "https://127.0.0.1", auth: {type: plugin, plugin: {name: reserved}}`, "may not be used in namespace"},
		{"OCIRegistry", `url: "oci://127.0.0.1", auth: {type: plugin, plugin: {name: unknown}}`, "is not installed"},
	} {
		output, err := a.KubectlWithInput("---\n"+sourceManifest(test.kind, "bad", test.spec), "create", "--dry-run=server", "--validate=false", "--filename=-")
		require.Error(t, err)
		assert.Contains(t, output, test.want)
		assert.NotContains(t, output, secretMarker)
	}
}
