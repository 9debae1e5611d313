package provider

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

const token = "token-secret"

func connectForge(t *testing.T, f forge, server *providertest.Server) (Provider, *providertest.Server) {
	p, err := newStatuses(f, StatusConfig{Address: server.URL, Token: token + "\n", SourceHosts: []string{"git.example.com"}}, &http.Client{})
	require.NoError(t, err)
	return p, server
}

func connectGitHub(t *testing.T) (Provider, *providertest.Server) {
	return connectForge(t, gitHub, providertest.NewGitHub(t, token))
}

func connectGitLab(t *testing.T) (Provider, *providertest.Server) {
	return connectForge(t, gitLab, providertest.NewGitLab(t, token))
}

func connectGitea(t *testing.T) (Provider, *providertest.Server) {
	return connectForge(t, gitea, providertest.NewGitea(t, token))
}

func requireError(t *testing.T, err error, kind Kind, message string) {
	t.Helper()
	var failure *Error
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, kind, failure.Kind)
	assert.Contains(t, failure.Message, message)
	assert.NotContains(t, failure.Message, "secret")
}

func TestAStatusFollowsTheRelease(t *testing.T) {
	for name, test := range map[string]struct {
		connect connectFunc
		states  []string
		limit   int
	}{
		"github": {connectGitHub, []string{"pending", "pending", "failure", "success"}, 140},
		"gitlab": {connectGitLab, []string{"pending", "failed", "success"}, 255},
		"gitea":  {connectGitea, []string{"pending", "pending", "failure", "success"}, 255},
	} {
		t.Run(name, func(t *testing.T) {
			p, server := test.connect(t)
			m := sample()
			for _, m.Outcome = range []notification.Outcome{notification.Pending, notification.Pending, notification.Failure, notification.Success} {
				require.NoError(t, p.Send(t.Context(), m, ""))
			}
			var states []string
			for _, got := range server.Received() {
				states = append(states, got.State)
				assert.Equal(t, []string{"acme/shop", hash, "convoy/shop/web"}, []string{got.Repository, got.Commit, got.Context})
			}
			assert.Equal(t, test.states, states)
			assert.Equal(t, "a b web", send(t, p, server, m, "a\nb {{ .release.name }}").Text)

			m.Cause, m.Release.Name = strings.Repeat("é🚀\n", 500), strings.Repeat("n", 253)
			long := send(t, p, server, m, "")
			assert.Equal(t, test.limit, utf8.RuneCountInString(long.Text))
			m.Release.Name = m.Release.Name[:252] + "m"
			assert.NotEqual(t, long.Context, send(t, p, server, m, "").Context)

			m.Sources[0].Revision = providertest.UnknownCommit
			requireError(t, p.Send(t.Context(), m, ""), Rejected, "the repository does not have this commit")
		})
	}
}

func TestGitHubsLimitOfStatusesIsPermanent(t *testing.T) {
	p, _ := connectGitHub(t)
	for range 1000 {
		require.NoError(t, p.Send(t.Context(), sample(), ""))
	}
	requireError(t, p.Send(t.Context(), sample(), ""), Rejected, "limit of 1,000 statuses")
}

func TestOnlyCommitsOnTheServerGetAStatus(t *testing.T) {
	p, server := connectGitLab(t)
	m := sample()
	m.Sources = []notification.Source{
		{Kind: "GitRepository", URL: "https://other.example.com/a/b", Revision: hash},
		{Kind: "HelmRepository", URL: "https://git.example.com/a/b", Revision: hash},
		{Kind: "GitRepository", URL: "https://git.example.com/a/b"},
	}
	require.ErrorIs(t, p.Send(t.Context(), m, ""), ErrNoCommit)
	assert.Zero(t, server.Attempts())

	for _, url := range []string{"git@git.example.com:a/one.git", "https://git.example.com/a/one", server.URL + "/a/two", server.URL + "/a/b/three"} {
		m.Sources = append(m.Sources, notification.Source{Kind: "GitRepository", URL: url, Revision: hash})
	}
	server.FailNext(providertest.Response{Status: http.StatusBadRequest}, providertest.Response{Status: http.StatusBadGateway})
	requireError(t, p.Send(t.Context(), m, ""), Temporary, "setting the status of commit 4f2a9c1 in a/two: GitLab responded with HTTP 502")
	require.Len(t, server.Received(), 1)
	assert.Equal(t, "a/b/three", server.Received()[0].Repository)

	server.FailNext(providertest.Response{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "5"}})
	requireError(t, p.Send(t.Context(), m, ""), Temporary, "limiting requests")
	assert.Equal(t, 4, server.Attempts(), "a rate limit stops the requests for the other commits")
}

func TestRepositoryOf(t *testing.T) {
	const prefixed = "https://example.com/gitlab/"
	for _, test := range []struct {
		forge                        forge
		address, alias, source, want string
	}{
		{gitHub, "", "", "https://GitHub.com/acme/shop.git/", "acme/shop"},
		{gitHub, "", "", "git@github.com:acme/.github.git", "acme/.github"},
		{gitHub, "", "", "ssh://git@ssh.github.com:443/acme/shop", "acme/shop"},
		{gitHub, "https://api.github.com", "", "https://github.com:443/acme/shop", "acme/shop"},
		{gitHub, "", "", "https://github.com.example.com/acme/shop", ""},
		{gitHub, "", "", "https://github.com/acme/shop/more", ""},
		{gitHub, "", "", "https://github.com/../user", ""},
		{gitHub, "", "", "https://github.com/acme/shop%3Fa", ""},
		{gitHub, "", "", "https://github.com/acme", ""},
		{gitHub, "", "", "/srv/git/shop", ""},
		{gitHub, "https://ghe.example.com", "", "https://github.com/acme/shop", ""},
		{gitLab, "", "", "git@gitlab.com:a/b/c/d.git", "a/b/c/d"},
		{gitLab, prefixed, "", "https://example.com/gitlab/a/b/c.git", "a/b/c"},
		{gitLab, prefixed, "", "ssh://git@example.com:2222/gitlab/b.git", "gitlab/b"},
		{gitLab, prefixed, "", "https://example.com/gitlab2/a/b", ""},
		{gitLab, prefixed, "", "https://example.com:8443/gitlab/a/b", ""},
		{gitLab, prefixed, "*.internal", "http://git.internal/gitlab/a/b", "a/b"},
		{gitLab, prefixed, "mirror:81", "http://mirror:81/a/b", "a/b"},
		{gitLab, prefixed, "mirror:81", "http://mirror/a/b", ""},
		{gitea, "http://[::1]:3000/api/v1", "", "http://[::1]:3000/a/b.git", "a/b"},
	} {
		server, err := newGitServer(test.forge, StatusConfig{Address: test.address, SourceHosts: []string{test.alias}})
		require.NoError(t, err)
		assert.Equal(t, test.want, server.repositoryOf(test.source), "%s on %q", test.source, test.address)
	}
}

func TestTheAddressOfTheAPI(t *testing.T) {
	for address, want := range map[string]string{
		"":                                "https://api.github.com",
		"https://api.github.com/":         "https://api.github.com",
		"https://acme.ghe.com":            "https://api.acme.ghe.com",
		"https://api.example.com":         "https://api.example.com/api/v3",
		"https://ghe.example.com/api/v3/": "https://ghe.example.com/api/v3",
	} {
		server, err := newGitServer(gitHub, StatusConfig{Address: address})
		require.NoError(t, err)
		assert.Equal(t, want, server.api)
	}
}

func TestAWrongConfigurationIsAnError(t *testing.T) {
	for want, config := range map[string]StatusConfig{
		"token is empty":            {Token: "\n"},
		"token contains a space":    {Token: "Bearer secret"},
		"not a valid URL":           {Token: token, Address: "secret.example.com"},
		"must not have a user name": {Token: token, Address: "https://secret@example.com"},
		"invalid host pattern":      {Token: token, SourceHosts: []string{"a/b"}},
		"remove one of them":        {Token: token, App: &GitHubApp{}},
		"not a PEM-encoded RSA key": {App: &GitHubApp{PrivateKey: "secret"}},
	} {
		_, err := NewGitHub(config, &http.Client{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
	_, err := NewGitea(StatusConfig{Token: token}, &http.Client{})
	require.EqualError(t, err, "the address of the Gitea server is required")
	_, err = NewGitLab(StatusConfig{App: &GitHubApp{}}, &http.Client{})
	require.EqualError(t, err, "GitLab does not accept a GitHub App; use a token")
}

func TestAGitHubAppSetsStatuses(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	app := &GitHubApp{AppID: 1, InstallationID: 2, PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))}
	connect := func() (Provider, *providertest.Server) {
		server := providertest.NewGitHub(t, token)
		p, err := NewGitHub(StatusConfig{Address: server.URL, App: app, SourceHosts: []string{"git.example.com"}}, &http.Client{})
		require.NoError(t, err)
		return p, server
	}
	p, server := connect()
	send(t, p, server, sample(), "")
	send(t, p, server, sample(), "")
	assert.Equal(t, 3, server.Attempts(), "the token is requested once")

	p, server = connect()
	server.FailAll(providertest.Response{Status: http.StatusUnprocessableEntity})
	requireError(t, p.Send(t.Context(), sample(), ""), Misconfigured, "that the App may write its commit statuses")

	p, server = connect()
	other := providertest.NewGitHub(t, token)
	server.FailAll(providertest.Response{Status: http.StatusTemporaryRedirect, Header: map[string]string{"Location": other.URL}})
	requireError(t, p.Send(t.Context(), sample(), ""), Misconfigured, "HTTP 307")
	assert.Zero(t, other.Attempts())
}
