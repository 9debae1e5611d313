package fetchtest

import (
	"bytes"
	"crypto/sha256"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// FuzzLimit is the size limit of a source in fuzz tests.
const FuzzLimit = 1 << 20

// CheckContent reads as much as possible of content that may be corrupt, and then closes it. It fails the test if a file name
// points outside the source, if a file does not match its checksum, or if more than FuzzLimit bytes can be read.
func CheckContent(t *testing.T, content filetree.Content) {
	download := filetree.NewDownload(content, upstream.Version{}, FuzzLimit)
	defer download.Close()
	reader := download.NewReader()
	// The error is ignored, because corrupt content may cause any error.
	listed, _ := reader.List(t.Context(), ".")
	var total int
	for _, name := range listed.Files {
		require.True(t, filepath.IsLocal(name), "%q", name)
		var file bytes.Buffer
		if reader.Copy(&file, name) != nil {
			continue
		}
		sum, err := reader.Sum(name)
		require.NoError(t, err)
		require.Equal(t, sha256.Sum256(file.Bytes()), sum)
		total += file.Len()
	}
	require.LessOrEqual(t, total, FuzzLimit)
}
