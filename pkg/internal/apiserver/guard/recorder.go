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
	// recordInterval is the minimum time between two updates of the record. An older copy of the store stays undetected only if
	// all of its missing writes happened within about this time before the server crashed.
	recordInterval = 250 * time.Millisecond
	// maxRetryInterval is the maximum backoff between attempts to update a record that cannot be written.
	maxRetryInterval = 30 * time.Second
	// flushTimeout limits the last update of the record, at shutdown.
	flushTimeout = 3 * time.Second
)

// NotifyWrite tells the guard that an object has been written or deleted. It never blocks.
func (g *Guard) NotifyWrite() {
	select {
	case g.writes <- struct{}{}:
	default:
	}
}

// Run updates the record after objects have been written. It sends no requests while the store is idle. When the context ends,
// Run records the last writes and returns.
func (g *Guard) Run(ctx context.Context) {
	defer g.flush(ctx)
	delay := recordInterval
	var reported time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.writes:
		}
		if err := g.update(ctx); err == nil {
			if !reported.IsZero() {
				klog.InfoS("The store's record on the host cluster is up to date again", "lease", g.config.Record)
			}
			delay, reported = recordInterval, time.Time{}
		} else {
			g.NotifyWrite()
			delay = min(2*delay, maxRetryInterval)
			if time.Since(reported) > 10*reminderInterval && ctx.Err() == nil {
				g.reportFailure(err)
				reported = time.Now()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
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
		klog.ErrorS(err, "A lost or rolled-back store will NOT be noticed, because the API server has no permission to write "+
			"the store's record on the host cluster. Allow the API server to get, create and update this Lease, as the current chart does", "lease", g.config.Record)
	default:
		klog.ErrorS(err, "Cannot update the store's record on the host cluster, so a rollback of the latest writes would not be noticed; will try again")
	}
}

// update checks the store and then updates the record. The check must come first, because writing the marker would make an older
// copy of the store look current.
func (g *Guard) update(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return retryOnConcurrentWrite(func() error {
		observed, err := g.observe(ctx)
		if err != nil {
			return err
		}
		if err := g.checkUnchanged(observed); err != nil {
			return err
		}
		g.serving.Store(&observed.store.marker)
		return g.advance(ctx, observed)
	})
}

// advance writes the marker again, and then records the store's position.
func (g *Guard) advance(ctx context.Context, observed observation) error {
	g.lastRecord.Store(observed.record)
	state, err := g.store.write(ctx, observed.store, observed.store.marker)
	if err != nil && !storeerror.IsFull(err) {
		return err
	}
	written, err := g.records.write(ctx, observed.record, state)
	if err == nil {
		g.lastRecord.Store(written)
	}
	return err
}
