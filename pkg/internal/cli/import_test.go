package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/convoy-release/convoy/pkg/internal/cli/argocd"
)

func TestImportArgoCDOutput(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("argocd/testdata/" + name)
		require.NoError(t, err)
		return data
	}
	files := []argocd.File{{Name: "applications.yaml", Data: read("applications.yaml")}}

	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	require.NoError(t, ImportArgoCD(streams, files, ImportOptions{Namespace: "apps"}))
	assert.Equal(t, string(read("imported.yaml")), out.String())
	assert.Equal(t, string(read("imported.txt")), errOut.String())

	streams, _, out, errOut = genericiooptions.NewTestIOStreams()
	require.ErrorContains(t, ImportArgoCD(streams, files, ImportOptions{Strict: true}), "cannot be imported")
	assert.Empty(t, out.String())
	assert.Contains(t, errOut.String(), "kustomize.version")
}
