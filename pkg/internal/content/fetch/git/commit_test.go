package git

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstLine(t *testing.T) {
	for name, test := range map[string]struct{ raw, want string }{
		"the body is left out":               {"Fix it\n\nBecause.\n", "Fix it"},
		"a BOM, blank lines and CRLF":        {"\uFEFF\r\n\r\nFix it\r\nmore", "Fix it"},
		"an empty message":                   {"", ""},
		"control characters become spaces":   {"a\x1b[2J\tb\rc\u2028d\x00", "a [2J b c d"},
		"another encoding gives valid UTF-8": {"Ren\xe9", "Ren\uFFFD"},
		"a line of the maximum length":       {strings.Repeat("a", 20), strings.Repeat("a", 20)},
		"a character is not cut in half":     {strings.Repeat("é", 11), strings.Repeat("é", 8) + "..."},
	} {
		assert.Equal(t, test.want, firstLine(test.raw, 20), name)
	}
}
