package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyHashesAreShortened(t *testing.T) {
	hash := strings.Repeat("0123456789abcdef", 4)
	for revision, want := range map[string]string{
		hash[:40]:               "commit 0123456",
		hash:                    "commit 0123456",
		"10.12.14-rc.1+build.7": "version 10.12.14-rc.1+build.7",
		"20240101120000":        "version 20240101120000",
		"latest@sha256:" + hash: "version latest@sha256:0123456",
	} {
		assert.Equal(t, want, DescribeRevision(revision))
	}
}
