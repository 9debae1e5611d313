package manual

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	link        = regexp.MustCompile(`\]\(([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	_, prose := split(page)
	for _, found := range heading.FindAllStringSubmatch(prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

// brokenLinks returns the relative links of a page whose file or heading does not exist.
func brokenLinks(name, page string) (broken []string) {
	_, prose := split(page)
	for _, found := range link.FindAllStringSubmatch(prose, -1) {
		file, anchor, _ := strings.Cut(found[1], "#")
		if strings.Contains(file, "://") {
			continue
		}
		target := name
		if file != "" {
			target = path.Join(path.Dir(name), file)
		}
		_, err := fs.Stat(checkout, target)
		// A directory has no text, and so no anchors.
		content, _ := fs.ReadFile(checkout, target)
		if err != nil || anchor != "" && !slices.Contains(anchors(string(content)), anchor) {
			broken = append(broken, found[1])
		}
	}
	return broken
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for name, page := range pages(t) {
		assert.Empty(t, brokenLinks(name, page), name)
	}
	assert.Equal(t, []string{"absent.md", "hooks.md#absent", "#absent"},
		brokenLinks("docs/hooks.md", "[a](absent.md) [b](hooks.md#absent) [c](#absent) [d](#phases) [e](../artifacts)"))
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	for name := range all {
		if path.Dir(name) == "docs" && !strings.Contains(all["README.md"], "]("+name+") |") {
			t.Errorf("The README's table has no row for %s", name)
		}
	}
}
