package fetch

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

func asGitHubApp(s *fetchtest.Server, github *fetchtest.GitHub) upstream.Remote {
	return upstream.Remote{Kind: upstream.GitRepository, URL: s.URL + "/repo", CABundle: s.CA(), GitHubApp: upstream.GitHubApp{
		AppID: fetchtest.AppID, InstallationID: fetchtest.InstallationID, PrivateKey: github.PrivateKey, BaseURL: s.URL + "/api/v3/",
	}}
}

// eventuallyLists waits until a source can be listed. A credential is not replaced within its first second.
func eventuallyLists(t *testing.T, client *Client, remote upstream.Remote, wanted ...upstream.Selector) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := client.List(t.Context(), remote, wanted...)
		assert.NoError(c, err)
	}, time.Minute, 50*time.Millisecond)
}

func TestTheTokenOfAGitHubAppIsReusedAndReplaced(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	commit := repo.commit(map[string]string{"a": "1"})
	github := fetchtest.NewGitHub(t, "repo", password, repo.backend())
	s, client := fetchtest.ServeTLS(t, github), newClient(t)
	remote := asGitHubApp(s, github)
	remote.GitHubApp.PrivateKey = "\ufeff" + strings.ReplaceAll(github.PrivateKey, "\n", "\r\n")
	read := func() {
		files, err := readFiles(t.Context(), client, remote, atCommit(commit), ".")
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"a": "1"}, texts(files))
	}
	eventuallyLists(t, client, remote)
	read()
	assert.Len(t, s.Requests("access_tokens"), 1)

	github.SetLifetime(6 * time.Second)
	github.Revoke()
	eventuallyLists(t, client, remote)
	assert.Len(t, s.Requests("access_tokens"), 2, "a revoked token is replaced")

	polls := len(s.Requests("info/refs"))
	for len(s.Requests("access_tokens")) == 2 {
		_, err := client.List(t.Context(), remote)
		require.NoError(t, err)
		polls++
	}
	assert.Len(t, s.Requests("info/refs"), polls, "a token is renewed before the server rejects it")
	read()
	assert.Len(t, s.Requests("git-upload-pack"), 1, "a new token keeps the cached download")
}

func TestTheErrorsOfAGitHubAppSayWhatToCheck(t *testing.T) {
	github := fetchtest.NewGitHub(t, "repo", password, http.NotFoundHandler())
	for path, body := range map[string]string{"empty": "{}", "null": "null", "page": "<html>" + password} {
		github.HandleFunc("/"+path+"/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	github.Handle("/moved/", http.RedirectHandler("/redirected", http.StatusTemporaryRedirect))
	s := fetchtest.ServeTLS(t, github)
	api := func(path string) func(*upstream.Remote) {
		return func(r *upstream.Remote) { r.GitHubApp.BaseURL = s.URL + path }
	}
	for name, test := range map[string]struct {
		change        func(*upstream.Remote)
		want          string
		wantRejection bool
	}{
		"a key that is not PEM":    {func(r *upstream.Remote) { r.GitHubApp.PrivateKey = password }, "not a PEM-encoded RSA key", false},
		"another App":              {func(r *upstream.Remote) { r.GitHubApp.AppID++ }, "(HTTP 401); check appID", true},
		"another installation":     {func(r *upstream.Remote) { r.GitHubApp.InstallationID++ }, "(HTTP 404); check installationID", false},
		"another repository":       {func(r *upstream.Remote) { r.URL += "2.git" }, "(HTTP 422); check that the installation includes", false},
		"an unknown CA":            {func(r *upstream.Remote) { r.CABundle = "" }, "GitHub App 1234: the server's certificate", false},
		"a response with no token": {api("/empty"), "contains no token", false},
		"a response that is null":  {api("/null"), "not valid", false},
		"a web page":               {api("/page"), "not valid", false},
		"a redirect":               {api("/moved"), "(HTTP 307)", false},
	} {
		t.Run(name, func(t *testing.T) {
			remote := asGitHubApp(s, github)
			test.change(&remote)
			_, err := newClient(t).List(t.Context(), remote)
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), password)
			assert.Equal(t, test.wantRejection, upstream.IsRejection(err))
		})
	}
	assert.Empty(t, s.Requests("redirected"))
}

func TestTheAllowedHostsApplyToTheBaseURL(t *testing.T) {
	github := fetchtest.NewGitHub(t, "repo", password, http.NotFoundHandler())
	s, api := fetchtest.ServeTLS(t, github), fetchtest.ServeTLS(t, github)
	options := upstream.Options{Dir: t.TempDir()}
	require.NoError(t, options.Hosts.Set(s.Host()))
	client, err := NewClient(options)
	require.NoError(t, err)
	remote := asGitHubApp(s, github)
	remote.GitHubApp.BaseURL = api.URL + "/api/v3"

	_, err = client.List(t.Context(), remote)
	require.ErrorContains(t, err, fmt.Sprintf("host %q is not allowed", api.Host()))
	assert.Empty(t, api.Requests(""))
}

// helper is a Docker credential helper that returns what a test has set.
type helper struct {
	*credential.Plugin
	t    *testing.T
	file string
}

func newHelper(t *testing.T, username, secret string) helper {
	h := helper{t: t, file: filepath.Join(t.TempDir(), "credential")}
	plugins, err := credential.Parse(fmt.Appendf(nil,
		`[{name: cloud, protocol: dockerCredentialHelper, command: sh, args: [-c, 'cat "$0"', %q], namespaces: [a], hosts: [127.0.0.1]}]`, h.file))
	require.NoError(t, err)
	h.Plugin = plugins[0]
	h.set(username, secret)
	return h
}

func (h helper) set(username, secret string) {
	require.NoError(h.t, os.WriteFile(h.file, fmt.Appendf(nil, `{"Username": %q, "Secret": %q}`, username, secret), 0o600))
}

func TestAPluginsPasswordIsReplacedWhenARegistryRejectsIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		content http.Handler
		remote  func(*fetchtest.Server) upstream.Remote
		status  int
	}{
		"an OCI registry":                {newWebRegistry(t), registryAt, http.StatusUnauthorized},
		"an OCI registry that sends 403": {newWebRegistry(t), registryAt, http.StatusForbidden},
		"a chart repository":             {newWebChartRepository(t), func(s *fetchtest.Server) upstream.Remote { return chartsAt(s.URL) }, http.StatusUnauthorized},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var valid atomic.Value
			valid.Store("first")
			s := fetchtest.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, given, ok := r.BasicAuth(); ok && given != valid.Load() {
					w.WriteHeader(test.status)
					return
				}
				fetchtest.RequirePassword("AWS", valid.Load().(string), test.content).ServeHTTP(w, r)
			}))
			plugin, client, remote := newHelper(t, "AWS", "first"), newClient(t), test.remote(s)
			remote.Plugin = plugin.Plugin
			_, err := listAndRead(t, client, remote, webVersion1)
			require.NoError(t, err)

			valid.Store("second")
			_, err = client.List(t.Context(), remote, webVersion1)
			assert.True(t, upstream.IsRejection(err), "%v", err)
			plugin.set("AWS", "second")
			eventuallyLists(t, client, remote, webVersion1)
		})
	}
}

func TestAPluginsIdentityTokenIsExchangedAtTheTokenServer(t *testing.T) {
	mux := http.NewServeMux()
	s := fetchtest.ServeTLS(t, mux)
	mux.Handle("/v2/", fetchtest.RequireToken("access", s.URL+"/oauth2/token", newWebRegistry(t)))
	mux.HandleFunc("POST /oauth2/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("grant_type") != "refresh_token" || r.FormValue("refresh_token") != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"access_token": "access"}`)
	})
	registry, charts := registryAt(s), chartsAt(s.URL)
	registry.Plugin = newHelper(t, "<token>", password).Plugin
	charts.Plugin = registry.Plugin

	_, err := listAndRead(t, newClient(t), registry, webVersion1)
	require.NoError(t, err)
	_, err = newClient(t).List(t.Context(), charts)
	assert.ErrorContains(t, err, "only an OCI registry accepts")
}

func TestAPluginsPasswordIsNotSentToTheHostOfAChart(t *testing.T) {
	other := fetchtest.ServeTLS(t, newWebChartRepository(t))
	remote := chartsAt(fetchtest.ServeTLS(t, redirectCharts(newWebChartRepository(t), other.URL)).URL)
	remote.Plugin = newHelper(t, "ann", password).Plugin
	_, err := listAndRead(t, newClient(t), remote, webVersion1)
	require.NoError(t, err)
	require.Len(t, other.Requests(".tgz"), 1)
	assert.Empty(t, other.Requests(".tgz")[0].Header.Get("Authorization"))
}

func TestAFailingPluginIsReported(t *testing.T) {
	s := fetchtest.ServeTLS(t, newWebRegistry(t))
	remote := registryAt(s)
	remote.Plugin = newHelper(t, "", password).Plugin
	_, err := newClient(t).List(t.Context(), remote, webVersion1)
	require.ErrorContains(t, err, `reaching the registry: credential plugin "cloud" did not print`)
	assert.Empty(t, s.Requests(""))
}
