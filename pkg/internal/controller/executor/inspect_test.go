package executor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const stamp = "2026-01-02T03:04:05.678901234Z "

func TestALogIsKeptAsTheContainerWroteIt(t *testing.T) {
	logs, err := readStamped(strings.NewReader(stamp + "  two words\r\n" + stamp + "\n" + stamp + "no newline"))
	require.NoError(t, err)
	assert.Equal(t, "  two words\r\n\nno newline", string(logs))
}

func TestTheKubeletsOwnWordsAreAnErrorAndNoLog(t *testing.T) {
	for _, body := range []string{"unable to retrieve container logs for containerd://abc", `failed to try resolving symlinks in path "0.log"`} {
		_, err := readStamped(strings.NewReader(body))
		require.EqualError(t, err, body)
	}
}
