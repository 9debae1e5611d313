package syncer

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestOnlyTheLargeObjectsOfOneNamespaceWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var large largeObjects
		answer := make(chan struct{})
		defer close(answer)
		starts := func(namespace string, size int) bool {
			started := make(chan struct{}, 1)
			go func() {
				_ = large.do(t.Context(), namespace, manifest.Object{Body: manifest.Body{JSON: make([]byte, size)}}, func() error {
					started <- struct{}{}
					<-answer
					return nil
				})
			}()
			synctest.Wait()
			return len(started) > 0
		}
		assert.True(t, starts("busy", 2*largeBytesInFlight), "an object that is larger than the limit is sent alone")
		assert.False(t, starts("busy", largeObject))
		assert.True(t, starts("busy", largeObject-1))
		assert.True(t, starts("other", largeObject))
	})
}
