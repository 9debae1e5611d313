package syncer

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// A decoded object can take a hundred times the memory of its JSON, and is held several times while it is sent.
const (
	// largeObject is the size of JSON from which an object has to wait for its turn.
	largeObject = 64 << 10
	// largeBytesInFlight is how much JSON of large objects the Releases of one namespace may have decoded at once.
	largeBytesInFlight = 2 << 20
)

// largeObjects bounds the memory that one namespace's large objects take. Each namespace has a limit of its own, so that
// a cluster which is slow to answer holds up no other tenant.
type largeObjects struct {
	byNamespace sync.Map // string to *semaphore.Weighted
}

// do calls work, which decodes the object, once there is room for it.
func (l *largeObjects) do(ctx context.Context, namespace string, object manifest.Object, work func() fault) fault {
	size := int64(min(len(object.JSON), largeBytesInFlight))
	if size < largeObject {
		return work()
	}
	value, _ := l.byNamespace.LoadOrStore(namespace, semaphore.NewWeighted(largeBytesInFlight))
	room := value.(*semaphore.Weighted)
	if err := room.Acquire(ctx, size); err != nil {
		return fault{object, err}
	}
	defer room.Release(size)
	return work()
}

// eachObject calls work for the objects in parallel, and returns the faults in their order.
func (p *pass) eachObject(ctx context.Context, objects []manifest.Object, work func(int) fault) []fault {
	return inParallel(ctx, len(objects), func(i int) fault {
		return p.large.do(ctx, p.release.Namespace, objects[i], func() fault { return work(i) })
	})
}
