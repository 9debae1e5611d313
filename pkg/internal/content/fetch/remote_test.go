package fetch

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/git"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestAuthenticationAndTLS(t *testing.T) {
	repo := newRepository(t)
	commit := repo.commit(map[string]string{"a": "1"})
	s := newServer(t, requirePassword(repo.backend()))
	s.StartTLS()
	url, ca := s.remote().URL, s.caBundle()
	withUser := func(user string) string { return strings.Replace(url, "://", "://"+user+"@", 1) }
	const denied = "authentication failed: the credentials are missing or wrong (HTTP 401)"

	for name, test := range map[string]struct {
		remote  upstream.Remote
		wantErr string
	}{
		"a password and a CA are used":           {remote: upstream.Remote{URL: url + "/", Username: "ann", Password: password, CABundle: ca}},
		"the URL can contain the password":       {remote: upstream.Remote{URL: withUser("ann:" + password), CABundle: ca}},
		"verification can be skipped":            {remote: upstream.Remote{URL: url, Username: "ann", Password: password, InsecureSkipVerify: true}},
		"a missing password is rejected":         {upstream.Remote{URL: url, CABundle: ca}, denied},
		"a wrong password is not quoted":         {upstream.Remote{URL: withUser("bob:" + password), CABundle: ca}, denied},
		"an unknown CA is rejected":              {upstream.Remote{URL: url}, "the server's certificate is signed by an unknown authority"},
		"a CA bundle must contain a certificate": {upstream.Remote{URL: url, CABundle: "text"}, "the CA bundle contains no PEM certificate"},
		"a malformed URL is not quoted":          {upstream.Remote{URL: withUser("ann:%zz" + password)}, upstream.ErrURL.Error()},
		"a local path is rejected":               {upstream.Remote{URL: repo.dir}, upstream.ErrURL.Error()},
		"a file URL is rejected":                 {upstream.Remote{URL: "file://" + repo.dir}, upstream.ErrURL.Error()},
		"a missing repository is an error":       {upstream.Remote{URL: withUser("ann:"+password) + "x", CABundle: ca}, "not found on the server (HTTP 404)"},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t)
			test.remote.Kind = upstream.GitRepository
			_, listErr := client.List(t.Context(), test.remote)
			_, readErr := readFiles(t.Context(), client, test.remote, atCommit(commit), ".")
			for _, err := range []error{listErr, readErr} {
				if test.wantErr == "" {
					require.NoError(t, err)
					continue
				}
				require.ErrorContains(t, err, test.wantErr)
				assert.NotContains(t, err.Error(), password)
			}
		})
	}
}

func TestErrorsContainNoTextFromTheServerOrTheNetwork(t *testing.T) {
	page := func(contentType string, code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(code)
			_, _ = io.WriteString(w, "<html>request 123</html>")
		}
	}
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"an error page":                {page("text/html", http.StatusBadGateway), "the server returned an error (HTTP 502)"},
		"a login page":                 {page("text/html", http.StatusOK), git.ErrNotGit.Error()},
		"HTML with Git's content type": {page("application/x-git-upload-pack-advertisement", http.StatusOK), "the server's response is incomplete or not valid"},
		"a dropped connection":         {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, upstream.ErrClosed.Error()},
		"endless redirects": {
			func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) },
			"the server redirects in a loop, from https to http, or to a page that is not a repository",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newClient(t).List(t.Context(), serve(t, test.handler).remote())
			require.EqualError(t, err, "listing the repository: "+test.want)
		})
	}

	t.Run("a server that has stopped", func(t *testing.T) {
		s := serve(t, http.NotFoundHandler())
		s.Close()
		_, err := newClient(t).List(t.Context(), s.remote())
		require.EqualError(t, err, "listing the repository: connection refused")
	})
}

func TestCredentialsFollowARedirectWithinTheHostOnly(t *testing.T) {
	repo := newRepository(t)
	commit, backend := repo.commit(nil), repo.backend()
	var leaked atomic.Bool
	other := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			leaked.Store(true)
		}
		backend.ServeHTTP(w, r)
	}))
	const listing = "/repo/info/refs?service=git-upload-pack"
	mux := http.NewServeMux()
	mux.Handle("/repo/", backend)
	mux.Handle("/renamed/", http.RedirectHandler(listing, http.StatusMovedPermanently))
	mux.Handle("/moved/", http.RedirectHandler(other.URL+listing, http.StatusMovedPermanently))
	s := serve(t, requirePassword(mux))

	for _, path := range []string{"/renamed", "/moved"} {
		_, err := readFiles(t.Context(), newClient(t), upstream.Remote{Kind: upstream.GitRepository, URL: s.URL + path, Username: "ann", Password: password}, atCommit(commit), ".")
		require.NoError(t, err, path)
	}
	assert.EqualValues(t, 1, other.fetches.Load())
	assert.False(t, leaked.Load())
}
