package fetch

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/git"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestRead(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	commit := repo.commit(map[string]string{
		"app/a.yaml": "a", "app/sub/b ü.yaml": "b", "app/empty": "", "apple/c": "c",
		"links/file": "-> ../apple/c", "links/dir": "-> ../app/sub", "links/dangling": "-> nowhere",
		"physical/up": "-> ../links/dir/../a.yaml",
		"escape/up":   "-> ../../outside", "absolute/link": "-> /outside",
		"loop/a": "-> b", "loop/b": "-> a", "cycle/sub/back": "-> ..", "ping/pong": "-> ../pong", "pong/ping": "-> ../ping",
	})
	remote := serve(t, repo.backend()).remote()
	none := map[string]string{}

	for name, test := range map[string]struct {
		paths      []string
		want       map[string]string
		wantBroken []filetree.BrokenLink
		wantErr    string
	}{
		"a directory is read recursively":             {paths: []string{"app"}, want: map[string]string{"app/a.yaml": "a", "app/sub/b ü.yaml": "b", "app/empty": ""}},
		"paths are normalized":                        {paths: []string{"./apple/", "apple/c", "/app/a.yaml"}, want: map[string]string{"apple/c": "c", "app/a.yaml": "a"}},
		"symlinks are followed, or listed as broken":  {paths: []string{"links"}, want: map[string]string{"links/file": "c", "links/dir/b ü.yaml": "b"}, wantBroken: []filetree.BrokenLink{{Name: "links/dangling", Problem: filetree.LinkDangles}}},
		"a path can pass through a symlink":           {paths: []string{"links/dir/b ü.yaml"}, want: map[string]string{"links/dir/b ü.yaml": "b"}},
		".. after a symlink means the real parent":    {paths: []string{"physical"}, want: map[string]string{"physical/up": "a"}},
		"a missing path is an error":                  {paths: []string{"app", "ap"}, wantErr: `path "ap" does not exist in commit ` + commit},
		"a path below a file does not exist":          {paths: []string{"apple/c/d"}, wantErr: `path "apple/c/d" does not exist`},
		"a path outside the source is an error":       {paths: []string{"../x"}, wantErr: `path "../x" is outside the source`},
		"a symlink out of the source is broken":       {paths: []string{"escape"}, want: none, wantBroken: []filetree.BrokenLink{{Name: "escape/up", Problem: filetree.LinkEscapes}}},
		"an absolute symlink is broken":               {paths: []string{"absolute"}, want: none, wantBroken: []filetree.BrokenLink{{Name: "absolute/link", Problem: filetree.LinkEscapes}}},
		"symlinks that form a loop are broken":        {paths: []string{"loop"}, want: none, wantBroken: []filetree.BrokenLink{{Name: "loop/a", Problem: filetree.LinkLoops}, {Name: "loop/b", Problem: filetree.LinkLoops}}},
		"a symlink to a parent directory is broken":   {paths: []string{"cycle"}, want: none, wantBroken: []filetree.BrokenLink{{Name: "cycle/sub/back", Problem: filetree.LinkLoops}}},
		"a loop between two directories is broken":    {paths: []string{"ping"}, want: none, wantBroken: []filetree.BrokenLink{{Name: "ping/pong/ping", Problem: filetree.LinkLoops}}},
		"reading a broken symlink is an error":        {paths: []string{"links/dangling"}, wantErr: `symlink "links/dangling" points to a path that does not exist`},
		"a path through a broken symlink is an error": {paths: []string{"escape/up/a"}, wantErr: `symlink "escape/up" points outside the source`},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot, err := readFiles(t.Context(), client, remote, atCommit(commit), test.paths...)
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, texts(snapshot))
			assert.Equal(t, test.wantBroken, snapshot.BrokenLinks)
		})
	}
}

func TestDigestDependsOnlyOnTheFilesThatAreRead(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	remote := serve(t, repo.backend()).remote()
	digest := func(files map[string]string) string {
		snapshot, err := readFiles(t.Context(), client, remote, atCommit(repo.commit(files)), "app")
		require.NoError(t, err)
		return filetree.Digest(snapshot.Files)
	}
	// If this digest changed, every Release would be rendered again after an upgrade of convoy.
	const golden = "sha256:4c33b8d1ffed33cc281b970eb8d4bd687d3b3ad5e3445a84ecc5cdc54f64c90d"
	assert.Equal(t, golden, digest(map[string]string{"app/a": "1", "app/b/c": "2"}))
	assert.Equal(t, golden, digest(map[string]string{"README": "unrelated"}))
	assert.NotEqual(t, golden, digest(map[string]string{"app/a": "2"}))
}

func TestSumsMatchTheContent(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	padding := strings.Repeat("so that Git stores a delta\n", 100)
	files := map[string]string{"a": padding + "a", "b": padding + "b", "empty": "", "same": padding + "a"}
	download, err := client.Download(t.Context(), serve(t, repo.backend()).remote(), atCommit(repo.commit(files)))
	require.NoError(t, err)
	for name, content := range files {
		sum, err := download.NewReader().Sum(name)
		require.NoError(t, err)
		assert.Equal(t, sha256.Sum256([]byte(content)), sum, name)
	}
}

func TestSubmodulesAreNotRead(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	repo.git("update-index", "--add", "--cacheinfo", "160000,"+repo.commit(map[string]string{"a": "1"})+",vendor")
	repo.git("commit", "--message=Add a submodule")
	commit, remote := repo.git("rev-parse", "HEAD"), serve(t, repo.backend()).remote()

	snapshot, err := readFiles(t.Context(), client, remote, atCommit(commit), "")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "1"}, texts(snapshot))
	_, err = readFiles(t.Context(), client, remote, atCommit(commit), "vendor")
	require.ErrorContains(t, err, "submodules are not supported")
}

// tipsOnly rejects requests for the given commit, like a server that serves only the commits that its refs point to.
func tipsOnly(commit string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("want "+commit)) {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
			_ = pktline.NewEncoder(w).EncodeString("ERR not our ref")
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func TestAnyCommitInTheHistoryCanBeRead(t *testing.T) {
	repo := newRepository(t)
	padding := strings.Repeat("so that Git stores a delta\n", 100)
	old := repo.commit(map[string]string{"a": padding + "old"})
	repo.commit(map[string]string{"a": padding + "newer"})

	for name, test := range map[string]struct {
		handler http.Handler
		fetches int32
	}{
		"the server sends the commit directly":   {repo.backend(), 1},
		"the server only sends the full history": {tipsOnly(old, repo.backend()), 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, test.handler)
			snapshot, err := readFiles(t.Context(), newClient(t), s.remote(), atCommit(old), ".")
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"a": padding + "old"}, texts(snapshot))
			assert.Equal(t, test.fetches, s.fetches.Load())
		})
	}
}

func TestErrorForMissingCommit(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	remote, missing := serve(t, repo.backend()).remote(), strings.Repeat("1", 40)
	check := func(when string) {
		_, err := readFiles(t.Context(), client, remote, atCommit(missing), ".")
		require.EqualError(t, err, "fetching commit "+missing+": "+git.ErrNoCommit.Error(), when)
	}
	check("in an empty repository")
	repo.commit(nil)
	check("after a search of the history")
	repo.git("config", "uploadpack.allowReachableSHA1InWant", "true")
	check("when the server allows any reachable commit and rejects the request")
}

func TestForcePushIsFollowed(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	remote := serve(t, repo.backend()).remote()
	for _, content := range []string{"before", "after"} {
		repo.git("update-ref", "-d", "refs/heads/main")
		repo.commit(map[string]string{"a": content})
		refs, err := client.List(t.Context(), remote)
		require.NoError(t, err)
		version, err := refs.Resolve(upstream.Selector{Ref: upstream.Ref{Branch: "main"}})
		require.NoError(t, err)
		snapshot, err := readFiles(t.Context(), client, remote, version, ".")
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"a": content}, texts(snapshot))
	}
}

func TestSourceOverTheSizeLimitIsRejected(t *testing.T) {
	part := strings.Repeat("x", 300<<10)
	similar, equal := map[string]string{}, map[string]string{}
	for i := range 4 {
		similar[fmt.Sprint("other/", i)] = fmt.Sprint(part, i)
		equal[fmt.Sprint("app/", i)] = part
	}
	for name, files := range map[string]map[string]string{
		"one large file":                       {"other/big": strings.Repeat(part, 4)},
		"files that pack as deltas":            similar,
		"identical files that Git stores once": equal,
	} {
		t.Run(name, func(t *testing.T) {
			repo, client := newRepository(t), newClient(t)
			client.options.MaxSize = 1 << 20
			files["app/small"] = "1"
			_, err := readFiles(t.Context(), client, serve(t, repo.backend()).remote(), atCommit(repo.commit(files)), "app")
			require.ErrorContains(t, err, "exceeds the limit of 1 MiB unpacked")
		})
	}
}

func TestFileWithNonUTF8NameCanBeRead(t *testing.T) {
	repo, want := newRepository(t), map[string]string{"caf\xe9.yaml": "1"}
	commit := repo.commit(want)
	got, err := readFiles(t.Context(), newClient(t), serve(t, repo.backend()).remote(), atCommit(commit), ".")
	require.NoError(t, err)
	assert.Equal(t, want, texts(got))
}
