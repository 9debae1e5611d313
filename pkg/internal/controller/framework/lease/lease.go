// Package lease keeps a process from writing to any cluster unless it is sure that it holds its Lease.
//
// client-go's leader election ends a leader only after it has tried to renew the Lease for a while. A process that was
// frozen, or cut off, would use that time to act on a cache that its successor has long made outdated.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// ErrLost is the error of every write, and of Start, once another process has held the Lease or this one has given it up.
var ErrLost = errors.New("this process no longer holds its Lease")

// Lock is a leader election lock that remembers when this process last renewed it.
type Lock struct {
	resourcelock.Interface
	validFor time.Duration
	lost     chan struct{}
	lose     func()

	mutex sync.Mutex
	// renewedAt is when the last successful renewal was sent. No other process can have seen that renewal any earlier.
	renewedAt time.Time
	// renewed is closed, and replaced, at each renewal.
	renewed chan struct{}
}

// NewLock wraps a lock. Writes are allowed for renewDeadline after each renewal, which leaves the rest of leaseDuration
// for the requests in flight to end.
func NewLock(lock resourcelock.Interface, leaseDuration, renewDeadline time.Duration) *Lock {
	lost := make(chan struct{})
	return &Lock{
		// A Lease states its duration in whole seconds.
		Interface: lock, validFor: min(renewDeadline, leaseDuration.Truncate(time.Second)),
		lost: lost, lose: sync.OnceFunc(func() { close(lost) }), renewed: make(chan struct{}),
	}
}

// Get reads the Lease, and notices if it has passed to another process.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	// Whoever finds the Lease deleted takes it at once, so a deleted Lease is a lost one.
	if l.hasLed() && (apierrors.IsNotFound(err) || err == nil && record.HolderIdentity != l.Identity()) {
		l.lose()
	}
	return record, raw, err
}

// Create takes a Lease that does not exist yet.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or gives up the Lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// Leader election would take the Lease again once it is free, and go on with the caches of its earlier term.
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

// expire stops all writes before the Lease is given up.
func (l *Lock) expire() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.renewedAt = time.Now().Add(-l.validFor)
}

func (l *Lock) hasLed() bool {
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

// await returns nil once the Lease is certainly held. It waits for a late renewal, because to fail the write would count
// as a failure of a sync that has nothing wrong with it.
func (l *Lock) await(ctx context.Context) error {
	for !l.isLost() {
		l.mutex.Lock()
		renewedAt, renewed := l.renewedAt, l.renewed
		l.mutex.Unlock()
		// The monotonic clock cannot be set back, but it stops while the machine is suspended, and the wall clock does not.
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
