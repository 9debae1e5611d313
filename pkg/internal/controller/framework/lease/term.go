package lease

import (
	"context"
	"sync"
	"time"
)

// term is the time for which this process holds a Lease.
type term struct {
	validFor time.Duration
	lost     chan struct{}
	markLost func()

	mutex sync.Mutex
	// renewedAt is when the last successful renewal was sent. No other process can have observed that renewal earlier, so the
	// Lease cannot expire sooner than its duration after this time.
	renewedAt time.Time
	// renewed is closed, and replaced, at each renewal.
	renewed chan struct{}
}

// newTerm allows writes for renewDeadline after each renewal, which leaves the rest of leaseDuration for the requests in flight to finish.
func newTerm(leaseDuration, renewDeadline time.Duration) *term {
	lost := make(chan struct{})
	return &term{
		// A Lease stores its duration in whole seconds.
		validFor: min(renewDeadline, leaseDuration.Truncate(time.Second)),
		lost:     lost, markLost: sync.OnceFunc(func() { close(lost) }), renewed: make(chan struct{}),
	}
}

func (t *term) recordRenewal(sentAt time.Time) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	close(t.renewed)
	t.renewedAt, t.renewed = sentAt, make(chan struct{})
}

// expire blocks all writes. It is called before the Lease is released.
func (t *term) expire() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.renewedAt = time.Now().Add(-t.validFor)
}

func (t *term) hasBeenLeader() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return !t.renewedAt.IsZero()
}

func (t *term) isLost() bool {
	select {
	case <-t.lost:
		return true
	default:
		return false
	}
}

// waitUntilHeld returns nil once it is certain that this process holds the Lease. If a renewal is late, it waits instead of
// returning an error, because a failed write would count as a failure of a sync that has nothing wrong with it.
func (t *term) waitUntilHeld(ctx context.Context) error {
	for !t.isLost() {
		t.mutex.Lock()
		renewedAt, renewed := t.renewedAt, t.renewed
		t.mutex.Unlock()
		// Check both clocks. The wall clock can be set back, and the monotonic clock stops while the machine is suspended.
		now := time.Now()
		if max(now.Sub(renewedAt), now.Round(0).Sub(renewedAt)) < t.validFor {
			return nil
		}
		select {
		case <-renewed:
		case <-t.lost:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return ErrLost
}
