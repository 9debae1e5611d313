package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRemoteReferenceIsCaseInsensitive(t *testing.T) {
	assert.Regexp(t, remoteReference, "GitHub.com/org/repo")
}
