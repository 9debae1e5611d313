package etcd

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const smallQuota = 8 << 20

var largeValue = strings.Repeat("x", 128<<10)

func startSmall(t *testing.T, dir string, quota int64) (*Server, *clientv3.Client) {
	t.Helper()
	server, err := Start(t.Context(), Config{Dir: dir, NoFsync: true, Quota: quota})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server, connect(t, server.Endpoint())
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 10*time.Millisecond, what)
}

// fill writes live data until the store rejects it.
func fill(t *testing.T, server *Server, client *clientv3.Client) {
	t.Helper()
	for i := 0; ; i++ {
		// The quota counts only committed data, so without this commit a fast machine would write far more than the quota.
		server.etcd.Server.Backend().ForceCommit()
		if _, err := client.Put(t.Context(), fmt.Sprint("live/", i), largeValue); err != nil {
			require.ErrorIs(t, err, rpctypes.ErrNoSpace)
			if usage := server.Usage(); usage.Full && !usage.hasFreeSpace() {
				return
			}
		}
	}
}

func TestWhenMaintenanceIsNeeded(t *testing.T) {
	const quota = 6400
	for name, c := range map[string]struct {
		now, last           Usage
		compact, fragmented bool
	}{
		"a small store needs no maintenance":                         {now: Usage{Size: 300, Used: 10}},
		"a store that is at most half full needs no maintenance":     {now: Usage{Size: 3200, Used: 3000}},
		"a store that is more than half full is compacted":           {now: Usage{Size: 3300, Used: 3000}, compact: true},
		"a store is not compacted again if it has barely grown":      {now: Usage{Size: 5100, Used: 5000}, last: Usage{Size: 5000}},
		"a store is compacted again after using half its free space": {now: Usage{Size: 5800, Used: 5800}, last: Usage{Size: 5000}, compact: true},
		"a small write near the quota causes no compaction":          {now: Usage{Size: 6390, Used: 6390}, last: Usage{Size: 6370}},
		"a full store is compacted after each deletion":              {now: Usage{Size: 6400, Used: 6400, Full: true, revision: 8}, last: Usage{Size: 6400, revision: 7}, compact: true},
		"a full store is not compacted again if it has not changed":  {now: Usage{Size: 6400, Used: 6400, Full: true, revision: 7}, last: Usage{Size: 6400, revision: 7}},
		"a store that is mostly free pages is defragmented":          {now: Usage{Size: 2000, Used: 900}, fragmented: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.now.Quota = quota
			assert.Equal(t, c.compact, c.now.needsCompaction(c.last), "needsCompaction")
			assert.Equal(t, c.fragmented, c.now.isFragmented(), "isFragmented")
		})
	}
}

func TestHistoryIsCompactedBeforeItFillsTheStore(t *testing.T) {
	t.Parallel()
	server, client := startSmall(t, t.TempDir(), smallQuota)
	events := client.Watch(t.Context(), "key", clientv3.WithCreatedNotify())
	<-events

	for range 2 * smallQuota / len(largeValue) {
		_, err := client.Put(t.Context(), "key", largeValue)
		require.NoError(t, err)
		require.Len(t, (<-events).Events, 1, "a watcher that keeps up misses nothing")
		// The size counts only committed data, and a fast machine can write the entire quota between two commits.
		server.etcd.Server.Backend().ForceCommit()
		await(t, "the store to have free space", func() bool { return server.Usage().Size < smallQuota*3/4 })
	}
	assert.Equal(t, largeValue, get(t, server.Endpoint()))
}

func TestFreePagesAreReclaimed(t *testing.T) {
	t.Parallel()
	server, client := startSmall(t, t.TempDir(), smallQuota)
	for range smallQuota / 4 / len(largeValue) {
		put(t, server.Endpoint(), largeValue)
	}
	await(t, "the store to grow", func() bool { return server.Usage().Size > smallQuota/4 })
	_, err := client.Compact(t.Context(), server.Usage().revision, clientv3.WithCompactPhysical())
	require.NoError(t, err)

	await(t, "the store to shrink", func() bool {
		// Pages count as free only after a later commit.
		_, err := client.Put(t.Context(), "other", "")
		return err == nil && server.Usage().Size < smallQuota/8
	})
}

func TestAFullStoreAcceptsWritesAgain(t *testing.T) {
	t.Parallel()
	t.Run("after data is deleted", func(t *testing.T) {
		server, client := startSmall(t, t.TempDir(), smallQuota)
		fill(t, server, client)

		_, err := client.Delete(t.Context(), "live/", clientv3.WithPrefix())
		require.NoError(t, err)

		await(t, "the alarm to be cleared", func() bool { return !server.Usage().Full })
		put(t, server.Endpoint(), largeValue)
	})
	t.Run("immediately after a restart or a restore with a larger quota", func(t *testing.T) {
		dir, other := t.TempDir(), t.TempDir()
		server, client := startSmall(t, dir, smallQuota)
		fill(t, server, client)
		require.NoError(t, Restore(other, bytes.NewReader(save(t, dir))))
		require.NoError(t, client.Close())
		server.Close()

		for _, dir := range []string{dir, other} {
			server, _ = startSmall(t, dir, 8*smallQuota)
			put(t, server.Endpoint(), largeValue)
		}
	})
}
