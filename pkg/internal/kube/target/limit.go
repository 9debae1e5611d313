package target

import (
	"context"

	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

// defaultLimit is the limit of a Target until Targets.LimitRequests sets another.
const defaultLimit = 16

// newLimit allows as many requests again for the namespaces that have none in flight, and for urgent work.
func newLimit(requests int) *fair.Semaphore {
	return fair.NewSemaphore(requests, requests)
}

// LimitRequests sets the limit of WithinLimit. All identities in the host cluster share one limit, and each agentless Cluster
// has its own. It must be called before any Target is requested.
func (t *Targets) LimitRequests(requests int) {
	t.requests, t.hostLimit = requests, newLimit(requests)
}

// WithinLimit waits until the cluster has room for another request, and then calls work, which makes its requests one after the
// other. The wait is not part of a request, so it cannot make a request time out.
func (t *Target) WithinLimit(ctx context.Context, work func() error) error {
	release, err := t.limit.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	return work()
}
