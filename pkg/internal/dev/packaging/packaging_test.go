package packaging

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// untar returns the content (or the link target) and the mode of each entry, by name.
func untar(t *testing.T, archive io.Reader) (files map[string]string, modes map[string]int64) {
	t.Helper()
	files, modes = map[string]string{}, map[string]int64{}
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, modes
		}
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		files[header.Name], modes[header.Name] = header.Linkname+string(content), header.Mode
	}
}

func TestImageArchiveIsConsistent(t *testing.T) {
	archive, err := ImageArchive([]Entry{Directory("tmp", 0o1777), File("busybox", 0o755, []byte("program")), Symlink("sh", "busybox")},
		Image{Name: "a:1", Architecture: "arm64", User: "7", Cmd: []string{"sh"}})
	require.NoError(t, err)

	files, _ := untar(t, bytes.NewReader(archive))
	var manifests []imageManifest
	require.NoError(t, json.Unmarshal([]byte(files["manifest.json"]), &manifests))
	require.Len(t, manifests, 1)
	assert.Equal(t, []string{"a:1"}, manifests[0].RepoTags)
	layer := []byte(files[manifests[0].Layers[0]])
	assert.JSONEq(t, fmt.Sprintf(`{"architecture": "arm64", "os": "linux", "config": {"User": "7", "Cmd": ["sh"]},
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, sha256.Sum256(layer)), files[manifests[0].Config])
	root, modes := untar(t, bytes.NewReader(layer))
	assert.Equal(t, map[string]string{"tmp/": "", "busybox": "program", "sh": "busybox"}, root)
	assert.EqualValues(t, 0o1777, modes["tmp/"])
}

func TestArchivedFilesAreWorldReadable(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bin", "tool"), []byte("program"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "README"), []byte("text"), 0o600))
	entries, err := ReadTree(dir, "top")
	require.NoError(t, err)

	compressed, err := TarGzip(entries)
	require.NoError(t, err)
	archive, err := gzip.NewReader(bytes.NewReader(compressed))
	require.NoError(t, err)
	files, modes := untar(t, archive)
	assert.Equal(t, map[string]string{"top/README": "text", "top/bin/tool": "program"}, files)
	assert.Equal(t, map[string]int64{"top/README": 0o644, "top/bin/tool": 0o755}, modes)

	compressed, err = Zip(entries)
	require.NoError(t, err)
	zipped, err := zip.NewReader(bytes.NewReader(compressed), int64(len(compressed)))
	require.NoError(t, err)
	content, err := fs.ReadFile(zipped, "top/bin/tool")
	require.NoError(t, err)
	assert.Equal(t, "program", string(content))
}
