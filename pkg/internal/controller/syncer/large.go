package syncer

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// A decoded object can take a hundred times the memory of its JSON, and several copies of it exist while it is sent.
const (
	// largeObject is the size of JSON from which an object counts towards largeBytesInFlight.
	largeObject = 64 << 10
	// largeBytesInFlight is how much JSON of large objects the Releases of one namespace may have decoded at once.
	largeBytesInFlight = 2 << 20
)

// largeObjects limits the memory that the large objects of one namespace take. Each namespace has a limit of its own,
// so that one tenant's slow cluster does not delay other tenants.
type largeObjects struct {
	byNamespace sync.Map // string to *semaphore.Weighted
}

// do waits until the object fits within the limit, and then calls work, which decodes the object.
func (l *largeObjects) do(ctx context.Context, namespace string, object manifest.Object, work func() error) error {
	size := int64(min(len(object.JSON), largeBytesInFlight))
	if size < largeObject {
		return work()
	}
	value, _ := l.byNamespace.LoadOrStore(namespace, semaphore.NewWeighted(largeBytesInFlight))
	limit := value.(*semaphore.Weighted)
	if err := limit.Acquire(ctx, size); err != nil {
		return err
	}
	defer limit.Release(size)
	return work()
}
