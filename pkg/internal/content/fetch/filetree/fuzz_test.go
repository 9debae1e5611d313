package filetree_test

import (
	"archive/tar"
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func checkArchive(t *testing.T, dir string, data []byte) {
	content, err := filetree.Unpack(&upstream.Options{Dir: dir, MaxSize: fetchtest.FuzzLimit}, "1.0.0", true, func(archive *filetree.Archive) error {
		return archive.AddTar(bytes.NewReader(data))
	})
	if err == nil {
		fetchtest.CheckContent(t, content)
	}
}

// tarOf returns a chart archive with a file, a symlink and a hard link. It returns nil if the tar format cannot encode the names.
func tarOf(t testing.TB, file, link, target string) []byte {
	var data bytes.Buffer
	writer := tar.NewWriter(&data)
	for _, header := range []*tar.Header{
		{Name: "web/Chart.yaml"}, {Name: file},
		{Name: link, Linkname: target, Typeflag: tar.TypeSymlink}, {Name: "web/hard", Linkname: link, Typeflag: tar.TypeLink},
	} {
		if writer.WriteHeader(header) != nil {
			return nil
		}
	}
	require.NoError(t, writer.Close())
	return data.Bytes()
}

func FuzzArchive(f *testing.F) {
	dir := f.TempDir()
	f.Add(tarOf(f, "web/templates/a.yaml", "web/link", "templates"))
	f.Add([]byte("\x1f\x8b\x08"))
	f.Fuzz(func(t *testing.T, data []byte) { checkArchive(t, dir, data) })
}

// FuzzArchiveNames fuzzes the names directly. FuzzArchive rarely produces a valid archive with a changed name,
// because each tar header has a checksum.
func FuzzArchiveNames(f *testing.F) {
	dir := f.TempDir()
	f.Add("web/templates/a.yaml", "web/link", "templates")
	f.Add(`web\a`, "web/up", "../..")
	f.Add("../a", "web/a", "/etc")
	f.Fuzz(func(t *testing.T, file, link, target string) { checkArchive(t, dir, tarOf(t, file, link, target)) })
}
