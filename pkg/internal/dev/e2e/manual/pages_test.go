// Package manual tests the README, the docs and the examples: that their YAML is accepted, that their links lead somewhere, and
// that the commands of the tutorial print what its page shows.
package manual

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var (
	sandbox  harness.Sandbox
	checkout = os.DirFS(harness.Root())
)

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=none")
}

// filesOf returns the text of each file at or below the roots that has one of the extensions, or of every file if no extension is given.
func filesOf(t *testing.T, from fs.FS, roots []string, extensions ...string) map[string]string {
	files := map[string]string{}
	for _, root := range roots {
		require.NoError(t, fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || len(extensions) > 0 && !slices.Contains(extensions, path.Ext(name)) {
				return err
			}
			content, err := fs.ReadFile(from, name)
			files[name] = string(content)
			return err
		}))
	}
	return files
}

func pages(t *testing.T) map[string]string {
	return filesOf(t, checkout, []string{"README.md", "docs", "artifacts/examples"}, ".md")
}

// block is a fenced block of a page.
type block struct {
	line int
	// language and note are the first word after the fence, and the rest.
	language, note string
	text           string
}

// split separates the fenced blocks of a page from the rest of its text.
func split(page string) (blocks []block, prose string) {
	var open *block
	var indent string
	for i, line := range slices.Collect(strings.Lines(page)) {
		before, info, isFence := strings.Cut(line, "```")
		switch isFence = isFence && strings.TrimSpace(before) == ""; {
		case isFence && open == nil:
			language, note, _ := strings.Cut(strings.TrimSpace(info), " ")
			blocks = append(blocks, block{line: i + 1, language: language, note: note})
			open, indent = &blocks[len(blocks)-1], before
		case isFence:
			open = nil
		case open != nil:
			open.text += strings.TrimPrefix(line, indent)
		default:
			prose += line
		}
	}
	return blocks, prose
}
