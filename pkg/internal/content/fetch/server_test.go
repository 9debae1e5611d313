package fetch

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// repository is a real Git repository, served by git http-backend.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) *repository {
	r := &repository{t: t, dir: filepath.Join(t.TempDir(), "repo")}
	require.NoError(t, os.Mkdir(r.dir, 0o700))
	r.git("init", "--initial-branch=main")
	return r
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// commit adds files and returns the hash of the new commit. Content of the form "-> target" creates a symlink.
func (r *repository) commit(files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		name = filepath.Join(r.dir, name)
		require.NoError(r.t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			require.NoError(r.t, os.Symlink(target, name))
		} else {
			require.NoError(r.t, os.WriteFile(name, []byte(content), 0o600))
		}
	}
	r.git("add", ".")
	r.git("commit", "--allow-empty", "--message=Change")
	return r.git("rev-parse", "HEAD")
}

func (r *repository) backend() http.Handler {
	git, err := exec.LookPath("git")
	require.NoError(r.t, err)
	return &cgi.Handler{
		Path:   git,
		Args:   []string{"http-backend"},
		Env:    []string{"GIT_PROJECT_ROOT=" + filepath.Dir(r.dir), "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"},
		Stderr: io.Discard,
		Logger: log.New(io.Discard, "", 0),
	}
}

type server struct {
	*httptest.Server
	connections, fetches atomic.Int32
}

func newServer(t *testing.T, handler http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			s.fetches.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handler http.Handler) *server {
	s := newServer(t, handler)
	s.Start()
	return s
}

func (s *server) remote() upstream.Remote {
	return upstream.Remote{Kind: upstream.GitRepository, Key: s.URL, URL: s.URL + "/repo"}
}

func (s *server) caBundle() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

const password = "s3cret-marker"

func requirePassword(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "ann" || given != password {
			http.Error(w, "<html>wrong password "+given+"</html>", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func newClient(t *testing.T) *Client {
	client, err := NewClient(upstream.Options{Dir: filepath.Join(t.TempDir(), "cache")})
	require.NoError(t, err)
	return client
}

// snapshot contains the files and broken symlinks under some paths of a source.
type snapshot struct {
	*filetree.Download
	Files       map[string][]byte
	BrokenLinks []filetree.BrokenLink
}

// readFiles reads all files under the paths, and then releases the download to the cache.
func readFiles(ctx context.Context, c *Client, remote upstream.Remote, version upstream.Version, paths ...string) (*snapshot, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	download, err := c.Download(ctx, remote, version)
	if err != nil {
		return nil, err
	}
	read, reader := &snapshot{Download: download, Files: map[string][]byte{}}, download.NewReader()
	for _, path := range paths {
		contents, err := reader.List(ctx, path)
		if err != nil {
			return nil, err
		}
		read.BrokenLinks = append(read.BrokenLinks, contents.BrokenLinks...)
		for _, name := range contents.Files {
			var content bytes.Buffer
			if err := reader.Copy(&content, name); err != nil {
				return nil, err
			}
			read.Files[name] = content.Bytes()
		}
	}
	return read, nil
}

func texts(read *snapshot) map[string]string {
	files := map[string]string{}
	for name, content := range read.Files {
		files[name] = string(content)
	}
	return files
}

func atCommit(commit string) upstream.Version {
	return upstream.Version{Revision: commit}
}
