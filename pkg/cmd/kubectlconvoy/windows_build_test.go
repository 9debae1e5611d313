package kubectlconvoy

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Compiling for Windows would take minutes, so this test only checks that the packages with Unix system calls are left out.
func TestThePluginForWindowsDoesNotLinkTheRenderer(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-e", "-deps", ".")
	list.Env = append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
	output, err := list.Output()
	require.NoError(t, err)
	const internal = "github.com/convoy-release/convoy/pkg/internal/"
	linked := strings.Fields(string(output))
	require.Contains(t, linked, internal+"cli/flux")
	for _, name := range []string{"content/render", "content/render/engine", "content/render/plugin"} {
		assert.NotContains(t, linked, internal+name)
	}
}
