package webhook

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFloodSharesFewRunsAndEachCallerGetsALaterRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBatcher[time.Time]()
		var runs atomic.Int32
		work := func(ctx context.Context) (time.Time, error) {
			runs.Add(1)
			startedAt := time.Now()
			time.Sleep(100 * time.Millisecond)
			return startedAt, ctx.Err()
		}
		var callers sync.WaitGroup
		for range 990 {
			callers.Go(func() {
				askedAt := time.Now()
				startedAt, err := b.do(t.Context(), "flooded", work)
				if assert.NoError(t, err) {
					assert.False(t, startedAt.Before(askedAt))
				}
			})
			time.Sleep(time.Millisecond)
		}
		startedAt, err := b.do(t.Context(), "other", work)
		require.NoError(t, err)
		assert.Equal(t, 100*time.Millisecond, time.Since(startedAt), "another key does not wait")
		callers.Wait()
		assert.EqualValues(t, 5+1, runs.Load())

		time.Sleep(batchInterval)
		synctest.Wait()
		assert.Empty(t, b.next)
	})
}
