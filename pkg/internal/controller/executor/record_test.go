package executor

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const timestamp = "2026-01-02T03:04:05.678901234Z "

func TestReadingALogRemovesOnlyTheTimestamps(t *testing.T) {
	logs, err := readTimestampedLog(strings.NewReader(timestamp + "  two words\r\n" + timestamp + "\n" + timestamp + "no newline"))
	require.NoError(t, err)
	assert.Equal(t, "  two words\r\n\nno newline", string(logs))
}

func TestAKubeletErrorMessageIsNotTreatedAsALog(t *testing.T) {
	for _, body := range []string{"unable to retrieve container logs for containerd://abc", `failed to try resolving symlinks in path "0.log"`} {
		_, err := readTimestampedLog(strings.NewReader(body))
		require.ErrorIs(t, err, errLogsUnavailable)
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

func TestALongLogLineUsesBoundedMemory(t *testing.T) {
	stream := io.MultiReader(strings.NewReader(timestamp), io.LimitReader(endlessLine{}, 127<<20), strings.NewReader("end\n"))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	logs, err := readTimestampedLog(stream)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("x", 32<<10-4)+"end\n", string(logs))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}
