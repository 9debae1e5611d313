// Package lease prevents a process from writing to any cluster unless it is certain that it holds its leader election Lease.
//
// client-go's leader election stops a leader only after its attempts to renew the Lease have failed for a while. A process that
// was paused or disconnected would keep writing during that time, based on a cache that the new leader has already made outdated.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// ErrLost is returned by every write, and by Start, once this process has seen that it lost its Lease: the Lease was deleted, or
// it no longer names this process as its holder.
var ErrLost = errors.New("this process no longer holds its Lease")

// Lock is a leader election lock that remembers when this process last renewed it.
type Lock struct {
	resourcelock.Interface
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

// NewLock wraps a lock. Writes are allowed for renewDeadline after each renewal, which leaves the rest of leaseDuration for the
// requests in flight to finish.
func NewLock(lock resourcelock.Interface, leaseDuration, renewDeadline time.Duration) *Lock {
	lost := make(chan struct{})
	return &Lock{
		// A Lease stores its duration in whole seconds.
		Interface: lock, validFor: min(renewDeadline, leaseDuration.Truncate(time.Second)),
		lost: lost, markLost: sync.OnceFunc(func() { close(lost) }), renewed: make(chan struct{}),
	}
}

// Get reads the Lease, and detects whether this process has lost it.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	// A deleted Lease counts as lost, because any process that finds no Lease acquires it immediately.
	if l.hasBeenLeader() && (apierrors.IsNotFound(err) || err == nil && record.HolderIdentity != l.Identity()) {
		l.markLost()
	}
	return record, raw, err
}

// Create acquires a Lease that does not exist yet.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update acquires, renews or releases the Lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// Otherwise leader election would acquire the Lease again once it is free, and continue with the caches from
	// its earlier term.
	if l.isLost() {
		return ErrLost
	}
	if record.HolderIdentity != l.Identity() {
		l.expire()
		return send(ctx, record)
	}
	sentAt := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	close(l.renewed)
	l.renewedAt, l.renewed = sentAt, make(chan struct{})
	return nil
}

// expire blocks all writes. It is called before the Lease is released.
func (l *Lock) expire() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.renewedAt = time.Now().Add(-l.validFor)
}

func (l *Lock) hasBeenLeader() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return !l.renewedAt.IsZero()
}

func (l *Lock) isLost() bool {
	select {
	case <-l.lost:
		return true
	default:
		return false
	}
}

// waitUntilHeld returns nil once it is certain that this process holds the Lease. If a renewal is late, it waits instead of
// returning an error, because a failed write would count as a failure of a sync that has nothing wrong with it.
func (l *Lock) waitUntilHeld(ctx context.Context) error {
	for !l.isLost() {
		l.mutex.Lock()
		renewedAt, renewed := l.renewedAt, l.renewed
		l.mutex.Unlock()
		// Check both clocks. The wall clock can be set back, and the monotonic clock stops while the machine is suspended.
		now := time.Now()
		if max(now.Sub(renewedAt), now.Round(0).Sub(renewedAt)) < l.validFor {
			return nil
		}
		select {
		case <-renewed:
		case <-l.lost:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return ErrLost
}

// Start returns ErrLost as soon as the Lease is lost, so that the program exits without waiting for its renew deadline.
func (l *Lock) Start(ctx context.Context) error {
	select {
	case <-l.lost:
		return ErrLost
	case <-ctx.Done():
		return nil
	}
}
