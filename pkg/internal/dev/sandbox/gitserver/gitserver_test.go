package gitserver

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "no_proxy=127.0.0.1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// serve creates and serves the repositories "app" and "bare.git", which have two commits. It returns the server's URL and the
// hash of the older commit.
func serve(t *testing.T) (url, older string) {
	t.Helper()
	root := t.TempDir()
	app := filepath.Join(root, "app")
	git(t, root, "init", "app")
	git(t, app, "commit", "--allow-empty", "-m", "older")
	older = git(t, app, "rev-parse", "HEAD")
	git(t, app, "commit", "--allow-empty", "-m", "newer")
	git(t, root, "clone", "--bare", "app", "bare.git")

	handler, err := NewHandler(root, io.Discard)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL, older
}

func TestShallowFetchOfABranchAndOfACommit(t *testing.T) {
	url, older := serve(t)
	for _, name := range []string{"app", "bare", "bare.git"} {
		for _, protocol := range []string{"protocol.version=0", "protocol.version=2"} {
			t.Run(name+" with "+protocol, func(t *testing.T) {
				dir := t.TempDir()

				git(t, dir, "-c", protocol, "clone", "--depth=1", url+"/"+name, ".")
				assert.Equal(t, "newer", git(t, dir, "log", "--format=%s"))

				git(t, dir, "-c", protocol, "fetch", "--depth=1", "origin", older)
				assert.Equal(t, "older", git(t, dir, "log", "--format=%s", "FETCH_HEAD"))
			})
		}
	}
}

func TestStatusCodes(t *testing.T) {
	url, older := serve(t)
	want := fmt.Sprintf("0032want %s\n00000009done\n", older)
	for name, test := range map[string]struct {
		method, path string
		body         io.Reader
		want         int
	}{
		"a request of unknown length is served": {"POST", "/app/git-upload-pack", io.MultiReader(strings.NewReader(want)), 200},
		"an unknown repository is not found":    {"GET", "/other/info/refs?service=git-upload-pack", nil, 404},
		"a push is rejected":                    {"GET", "/app/info/refs?service=git-receive-pack", nil, 403},
	} {
		t.Run(name, func(t *testing.T) {
			request, err := http.NewRequestWithContext(t.Context(), test.method, url+test.path, test.body)
			require.NoError(t, err)
			request.Header.Set("Content-Type", "application/x-git-upload-pack-request")

			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()

			assert.Equal(t, test.want, response.StatusCode)
		})
	}
}

func TestOnlyTheFilesOfAChartRepositoryAreServedAsTheyAre(t *testing.T) {
	parent := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(parent, "root", "charts"), 0o755))
	for _, name := range []string{"root/charts/index.yaml", "root/charts/app-1.0.0.tgz", "root/charts/values.yaml", "outside.tgz"} {
		require.NoError(t, os.WriteFile(filepath.Join(parent, name), []byte(name), 0o644))
	}
	handler, err := NewHandler(filepath.Join(parent, "root"), io.Discard)
	require.NoError(t, err)

	for path, want := range map[string]int{
		"/charts/index.yaml":    200,
		"/charts/app-1.0.0.tgz": 200,
		"/charts/app-2.0.0.tgz": 404,
		"/charts/values.yaml":   404,
		"/charts/":              404,
		"/../outside.tgz":       404,
	} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))

		if assert.Equal(t, want, response.Code, path) && want == 200 {
			assert.Equal(t, "root"+path, response.Body.String())
		}
	}
}
