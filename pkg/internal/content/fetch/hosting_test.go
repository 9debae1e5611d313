package fetch

import (
	"bytes"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestAServerThatRequiresMultiAckIsRead(t *testing.T) {
	repo := newRepository(t)
	old, tip := repo.commit(map[string]string{"a": "old"}), repo.commit(map[string]string{"a": "new"})
	backend := repo.backend()
	azure := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "Clients must support multi-ack.", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		backend.ServeHTTP(w, r)
	}))
	// The abbreviated hash needs the full history, which is a different request.
	for revision, want := range map[string]string{tip: "new", old: "old", old[:7]: "old"} {
		read, err := readFiles(t.Context(), newClient(t), azure.remote(), atCommit(revision), ".")
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"a": want}, texts(read))
	}
}

func TestASignInPageWithStatus203IsAFailedLogin(t *testing.T) {
	azure := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNonAuthoritativeInfo) }))
	_, err := newClient(t).List(t.Context(), azure.remote())
	require.ErrorContains(t, err, "authentication failed")
}

func TestATokenIsSentWithTheUserThatBitbucketRequires(t *testing.T) {
	repo := newRepository(t)
	commit, backend := repo.commit(nil), repo.backend()
	const denied = "authentication failed: the credentials are missing or wrong (HTTP 401)"
	for name, test := range map[string]struct {
		realm, token, wantErr string
		wantUsers             []string
	}{
		"Bitbucket is recognized once":          {"Atlassian Bitbucket", password, "", []string{"oauth2", "x-token-auth", "x-token-auth", "x-token-auth"}},
		"a wrong token is still rejected":       {"Atlassian Bitbucket", "wrong", denied, []string{"oauth2", "x-token-auth", "x-token-auth"}},
		"another server gets no second attempt": {"GitLab", password, denied, []string{"oauth2", "oauth2"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fetchtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if user, given, _ := r.BasicAuth(); user != "x-token-auth" || given != password {
					w.Header().Set("WWW-Authenticate", `Basic realm="`+test.realm+`"`)
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				backend.ServeHTTP(w, r)
			}))
			client, remote := newClient(t), upstream.Remote{Kind: upstream.GitRepository, URL: s.URL + "/repo", Token: test.token}
			_, listErr := client.List(t.Context(), remote)
			_, readErr := readFiles(t.Context(), client, remote, atCommit(commit), ".")
			for _, err := range []error{listErr, readErr} {
				if test.wantErr == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, test.wantErr)
				}
			}
			var users []string
			for _, request := range s.Requests("") {
				user, _, _ := request.BasicAuth()
				users = append(users, user)
			}
			assert.Equal(t, test.wantUsers, users)
		})
	}
}

func TestASHA256RepositoryIsNamedAsSuch(t *testing.T) {
	repo := &repository{t: t, dir: t.TempDir()}
	repo.git("init", "--object-format=sha256", "repo")
	repo.dir = filepath.Join(repo.dir, "repo")
	repo.commit(map[string]string{"a": "1"})
	ssh := fetchtest.ServeSSH(t, filepath.Dir(repo.dir))
	for _, remote := range []upstream.Remote{
		serve(t, repo.backend()).remote(),
		{Kind: upstream.GitRepository, URL: "ssh://git@" + ssh.Host + "/~/repo", SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts},
	} {
		_, err := newClient(t).List(t.Context(), remote)
		assert.ErrorContains(t, err, "the repository uses Git's SHA-256 object format", remote.URL)
	}
}
