package guard

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

const (
	// recordInterval is the least time between two updates of the record. A copy of the store goes unnoticed only if
	// all the writes that it lacks were made within about this time before the server died.
	recordInterval = 250 * time.Millisecond
	// maxRetryInterval spaces the attempts to update a record that cannot be written.
	maxRetryInterval = 30 * time.Second
	// flushTimeout bounds the last update of the record, at shutdown.
	flushTimeout = 3 * time.Second
)

// NoteWrite says that an object has been written or deleted. It never blocks.
func (g *Guard) NoteWrite() {
	select {
	case g.writes <- struct{}{}:
	default:
	}
}

// Run updates the record after writes, and only then. When the context ends, it records the last writes and returns.
func (g *Guard) Run(ctx context.Context) {
	defer g.flush(ctx)
	pause := recordInterval
	var reported time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.writes:
		}
		if err := g.update(ctx); err == nil {
			if !reported.IsZero() {
				klog.InfoS("The store's record on the host cluster is up to date", "lease", g.config.Record)
			}
			pause, reported = recordInterval, time.Time{}
		} else {
			g.NoteWrite()
			pause = min(2*pause, maxRetryInterval)
			if time.Since(reported) > 10*reminderInterval && ctx.Err() == nil {
				g.reportFailure(err)
				reported = time.Now()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (g *Guard) flush(ctx context.Context) {
	if len(g.writes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if err := g.update(ctx); err != nil {
		g.reportFailure(err)
	}
}

func (g *Guard) reportFailure(err error) {
	switch {
	case errors.Is(err, ErrReplaced):
		// The server exits with this error.
	case apierrors.IsForbidden(err):
		klog.ErrorS(err, "A lost or rolled-back store will NOT be noticed, because the API server may not keep its record on the host cluster. "+
			"Allow it to get, create and update this Lease, as the current chart does", "lease", g.config.Record)
	default:
		klog.ErrorS(err, "Cannot update the store's record on the host cluster, so a rollback of the latest writes would not be noticed. Trying again")
	}
}

// update looks at the store before it writes the marker, because that write would make an older copy look current.
func (g *Guard) update(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return retryRaces(func() error {
		seen, err := g.observe(ctx)
		if err != nil {
			return err
		}
		if err := g.checkUnchanged(seen); err != nil {
			return err
		}
		g.serving.Store(&seen.store.marker)
		return g.advance(ctx, seen)
	})
}

// advance writes the marker again, and then records the store's position.
func (g *Guard) advance(ctx context.Context, seen observation) error {
	g.lastRecord.Store(seen.record)
	state, err := g.store.write(ctx, seen.store, seen.store.marker)
	if err != nil && !storeerror.IsFull(err) {
		return err
	}
	written, err := g.records.write(ctx, seen.record, state)
	if err == nil {
		g.lastRecord.Store(written)
	}
	return err
}
