package guard

import (
	"context"
	"errors"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// hostTimeout is how long Dial waits to read the record from the host cluster. After that, Dial uses the last known record.
const hostTimeout = 2 * time.Second

// ErrReplaced means that the process must exit immediately. Its caches contain objects from a different store, and Releases are
// suspended only at startup.
var ErrReplaced = errors.New("the store was restored or replaced while this API server was running; exiting, so that the next start checks it")

// Replaced returns a channel that receives ErrReplaced if the store is no longer the store that Start checked.
func (g *Guard) Replaced() <-chan error {
	return g.replaced
}

func (g *Guard) checkUnchanged(observed observation) error {
	serving, found := g.serving.Load(), observed.store.marker
	action, _ := decide(observed)
	if action == serve && (serving == nil || serving.ID == found.ID && serving.Epoch == found.Epoch) {
		return nil
	}
	select {
	case g.replaced <- ErrReplaced:
	default:
	}
	return ErrReplaced
}

// verify compares the store with a record that was read earlier. It writes nothing.
func (g *Guard) verify(ctx context.Context, known *record) error {
	state, err := g.store.read(ctx)
	if err != nil {
		return err
	}
	return g.checkUnchanged(observation{record: known, store: state, host: g.host})
}

// Dial connects the API server's storage to an external etcd, and checks the store before it returns the connection. Restoring
// etcd breaks all connections to it, so this check ensures that a server that kept running never serves an object from an older
// copy.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil || g.serving.Load() == nil {
		return conn, err
	}
	// Read the record again, because another replica may have recorded later writes.
	hostCtx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	known, err := g.records.read(hostCtx)
	if err != nil || known == nil {
		known = g.lastRecord.Load()
	}
	if err := g.verify(ctx, known); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Poll detects a restore of an external etcd when no connection breaks and Dial is not called, for example behind a gRPC proxy.
// It returns when the context ends.
func (g *Guard) Poll(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if g.serving.Load() != nil {
			ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
			defer cancel()
			// The error can be ignored: a replaced store is reported through Replaced, and an unreachable store through /readyz.
			_ = g.verify(ctx, g.lastRecord.Load())
		}
	}, pollInterval)
}
