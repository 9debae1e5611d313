package sops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// marker is the password in the files that testdata/generate.sh has encrypted with the sops program.
const marker = "m4rker7Qzs3cret"

// The arguments that make the test binary act as a render's child process.
const (
	decryptingChild = "serve-decrypting"
	plainChild      = "serve"
)

func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case decryptingChild:
		_ = engine.ServeDecrypting(os.Stdin, os.Stdout, Decrypt)
	case plainChild:
		_ = engine.Serve(os.Stdin, os.Stdout)
	default:
		m.Run()
	}
}

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(content)
}

func keysOf(t *testing.T, names ...string) *engine.Keys {
	keys := &engine.Keys{SecretName: "keys", Entries: map[string][]byte{}}
	for _, name := range names {
		keys.Entries[name] = []byte(read(t, name))
	}
	return keys
}

func TestOnlyTheControllerManagerLinksSOPS(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../../../../cmd/...").Output()
	require.NoError(t, err)
	var linking []string
	for line := range strings.Lines(string(output)) {
		if program, dependencies, _ := strings.Cut(line, " "); strings.Contains(dependencies, "github.com/getsops/") {
			linking = append(linking, filepath.Base(program))
		}
	}
	assert.Equal(t, []string{"convoy-controller-manager"}, linking)
}
