package kubelet

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
)

func TestEachNodeIsConfiguredWithItsOwnCgroup(t *testing.T) {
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
