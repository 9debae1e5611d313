package framework

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/cache"
)

func TestAReadByKeyWaitsForTheEndOfARelist(t *testing.T) {
	indexer := &consistentIndexer{Indexer: cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)}
	release := listedRelease("new", "new", 7)
	relisting, found := make(chan struct{}), make(chan bool)
	go func() {
		<-relisting
		_, exists, _ := indexer.GetByKey("shop/new")
		found <- exists
	}()

	indexer.holdReadsUntil(t.Context(), "7", func() {
		close(relisting)
		// These objects give the reader time to begin.
		for range 10000 {
			other := listedRelease("other", "other", 6)
			require.NoError(t, indexer.Add(&other))
		}
		require.NoError(t, indexer.Add(&release))
	})

	assert.True(t, <-found)
}
