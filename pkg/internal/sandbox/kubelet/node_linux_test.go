package kubelet

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/sandbox/pki"
)

// unpack returns each entry's content, or a link's target.
func unpack(t *testing.T, archive []byte) map[string]string {
	t.Helper()
	files := map[string]string{}
	reader := tar.NewReader(bytes.NewReader(archive))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		files[header.Name] = header.Linkname + string(content)
	}
}

func TestAnImageArchiveHangsTogether(t *testing.T) {
	layer, err := busyboxLayer([]byte("program"), []string{"sh", "busybox"})
	require.NoError(t, err)
	archive, err := imageArchive(layer, image{name: "a:1", command: []string{"sh"}})
	require.NoError(t, err)

	files := unpack(t, archive)
	var manifests []imageManifest
	require.NoError(t, json.Unmarshal([]byte(files["manifest.json"]), &manifests))
	require.Len(t, manifests, 1)
	var config imageConfig
	require.NoError(t, json.Unmarshal([]byte(files[manifests[0].Config]), &config))
	stored := []byte(files[manifests[0].Layers[0]])

	assert.Equal(t, []string{"a:1"}, manifests[0].RepoTags)
	assert.Equal(t, []string{fmt.Sprintf("sha256:%x", sha256.Sum256(stored))}, config.RootFS.DiffIDs)
	assert.Subset(t, unpack(t, stored), map[string]string{"bin/busybox": "program", "bin/sh": "busybox"})
}

func TestTheConfigurationNamesTheNodesOwnCgroup(t *testing.T) {
	config := Config{Name: "test", Dir: t.TempDir()}
	authority, err := pki.LoadAuthority(filepath.Join(t.TempDir(), "ca"), "test")
	require.NoError(t, err)

	require.NoError(t, writeFiles(config, authority))

	content, err := os.ReadFile(filepath.Join(config.Dir, "etc", "kubelet.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(content), fmt.Sprintf("cgroupRoot: /%s\n", cgroupFor(config.Dir)))
	assert.NotEqual(t, cgroupFor(config.Dir), cgroupFor(t.TempDir()))
}

func TestOnlyTheClustersAddressesAreDialedFromTheNode(t *testing.T) {
	for address, want := range map[string]bool{
		NodeIP + ":10250":    true,
		APIServerIP + ":443": true,
		"127.0.0.1:20000":    false,
		"localhost:443":      false,
	} {
		assert.Equal(t, want, inCluster(address), address)
	}
}
