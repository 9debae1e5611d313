package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGCPercentFollowsHeapSize(t *testing.T) {
	t.Setenv("GOGC", "")
	awaitPercent := func(low, high uint64) {
		require.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return percent[0].Value.Uint64() >= low && percent[0].Value.Uint64() <= high
		}, time.Minute, time.Millisecond)
	}
	TuneGC()
	awaitPercent(425, 425)
	large := make([]byte, 10*baseGrowth)
	awaitPercent(34, 35)
	runtime.KeepAlive(large)
	awaitPercent(425, 425)
}
