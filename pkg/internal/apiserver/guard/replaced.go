package guard

import (
	"context"
	"errors"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// hostTimeout is how long a new connection to etcd waits for the record, before the last known record is used instead.
const hostTimeout = 2 * time.Second

// ErrReplaced means that the process has to exit at once. Its caches are from another store, and only a start suspends the Releases.
var ErrReplaced = errors.New("the store was restored or replaced while this API server was running; exiting, so that the next start checks it")

// Replaced delivers ErrReplaced if the store stops being the one that Start checked.
func (g *Guard) Replaced() <-chan error {
	return g.replaced
}

func (g *Guard) checkUnchanged(seen observation) error {
	serving, found := g.serving.Load(), seen.store.marker
	action, _ := decide(seen)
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

// Dial connects the API server's storage to an external etcd. A restore of etcd breaks all connections to it, so checking the
// store for each new connection keeps a server that was left running from serving a single object of an older copy.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil || g.serving.Load() == nil {
		return conn, err
	}
	// Another replica may have recorded more than this one knows of.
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

// Poll notices a restore of an external etcd that Dial cannot, as behind a gRPC proxy. It returns when the context ends.
func (g *Guard) Poll(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if g.serving.Load() != nil {
			ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
			defer cancel()
			// A replaced store is reported through Replaced, and an unreachable one through /readyz.
			_ = g.verify(ctx, g.lastRecord.Load())
		}
	}, pollInterval)
}
