package executor

import (
	"io"
	"runtime"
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
		require.ErrorIs(t, err, errLogsGone)
		require.ErrorContains(t, err, body)
	}
}

// endlessLine is a log line that never ends.
type endlessLine struct{}

func (endlessLine) Read(data []byte) (int, error) {
	for i := range data {
		data[i] = 'x'
	}
	return len(data), nil
}

func TestALongLogLineCostsNoMoreMemoryThanAShortOne(t *testing.T) {
	stream := io.MultiReader(strings.NewReader(stamp), io.LimitReader(endlessLine{}, 127<<20), strings.NewReader("end\n"))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	logs, err := readStamped(stream)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("x", 32<<10-4)+"end\n", string(logs))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}
