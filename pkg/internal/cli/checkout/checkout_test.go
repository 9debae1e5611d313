package checkout

import (
	"bytes"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func dirWith(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(rand.Text()), 0o644))
	}
	return dir
}

func packed(t *testing.T, dir string, include ...string) *filetree.Reader {
	archive, err := Pack(t.Context(), dir, include, 1<<20)
	require.NoError(t, err)
	download, err := filetree.Local{Source: "shop", Archive: bytes.NewReader(archive), Include: include}.Unpack(&upstream.Options{Dir: t.TempDir(), MaxSize: 1 << 20})
	require.NoError(t, err)
	t.Cleanup(download.Close)
	return download.NewReader()
}

func filesIn(t *testing.T, reader *filetree.Reader, dir string) []string {
	contents, err := reader.List(t.Context(), dir)
	require.NoError(t, err)
	return contents.Files
}

func TestACheckoutIsPackedAsItWouldBeCommitted(t *testing.T) {
	dir := dirWith(t, "app/new.yaml", "app/.env", "app/forced.env", "app/deleted.yaml", "build.env/out.yaml")
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*.env\n"), 0o644))
	for _, args := range [][]string{{"init"}, {"add", "--force", "app/forced.env", "app/deleted.yaml"}} {
		require.NoError(t, exec.Command("git", append([]string{"-C", dir}, args...)...).Run())
	}
	require.NoError(t, os.Remove(filepath.Join(dir, "app/deleted.yaml")))

	assert.Equal(t, []string{".gitignore", "app/forced.env", "app/new.yaml"}, filesIn(t, packed(t, dir), "."))
	assert.Equal(t, []string{"forced.env", "new.yaml"}, filesIn(t, packed(t, filepath.Join(dir, "app")), "."))
	assert.Equal(t, []string{"out.yaml"}, filesIn(t, packed(t, filepath.Join(dir, "build.env")), "."), "an ignored directory that the user names")
}

func TestASymlinkBringsNoFileFromOutside(t *testing.T) {
	dir := dirWith(t, "a.yaml")
	require.NoError(t, os.Symlink("a.yaml", filepath.Join(dir, "inside")))
	require.NoError(t, os.Symlink(filepath.Join(dirWith(t, "token"), "token"), filepath.Join(dir, "outside")))
	reader := packed(t, dir)
	assert.Equal(t, []string{"a.yaml", "inside"}, filesIn(t, reader, "."))
	assert.ErrorContains(t, reader.Copy(io.Discard, "outside"), "points outside the source")
}

func TestAPathThatIsNotIncludedDoesNotCountAsMissing(t *testing.T) {
	dir := dirWith(t, "apps/shop/a.yaml", "apps/shop-2/b.yaml", "values.yaml")
	reader := packed(t, dir, "apps/shop")
	assert.Equal(t, []string{"apps/shop/a.yaml"}, filesIn(t, reader, "apps/shop"))
	require.ErrorIs(t, reader.Copy(io.Discard, "apps/shop/absent.yaml"), fs.ErrNotExist)

	_, listErr := reader.List(t.Context(), "apps")
	for _, err := range []error{listErr, reader.Copy(io.Discard, "values.yaml"), reader.Copy(io.Discard, "apps/shop-2/b.yaml")} {
		require.ErrorContains(t, err, "--include leaves it out")
		require.NotErrorIs(t, err, fs.ErrNotExist)
	}
	_, err := Pack(t.Context(), dir, []string{"apps/blog"}, 1<<20)
	require.ErrorContains(t, err, "matches no file")
	_, err = Pack(t.Context(), dir, nil, 100)
	assert.ErrorIs(t, err, ErrTooLarge)
}

func TestCounterpart(t *testing.T) {
	for name, test := range map[string]struct{ file, from, to, want string }{
		"a file in the checkout":                    {"main/deploy/r.yaml", "main", "pr", "pr/deploy/r.yaml"},
		"a file outside both checkouts":             {"r.yaml", "main", "pr", "r.yaml"},
		"the other checkout is inside this one":     {"r.yaml", ".", "pr", "pr/r.yaml"},
		"a file that is in the inner one already":   {"pr/r.yaml", ".", "pr", "pr/r.yaml"},
		"a file of the inner one, in the outer one": {"pr/r.yaml", "pr", ".", "r.yaml"},
	} {
		assert.Equal(t, test.want, Counterpart(test.file, test.from, test.to), name)
	}
}
