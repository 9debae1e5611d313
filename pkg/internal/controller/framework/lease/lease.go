// Package lease prevents a process from writing to any cluster unless it is certain that it holds its leader election Lease.
//
// client-go's leader election stops a leader only after its attempts to renew the Lease have failed for a while. A process that
// was paused or disconnected would keep writing during that time, based on a cache that the new leader has already made outdated.
package lease

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// ErrLost is returned by every write, and by Lead, once this process has seen that it lost its Lease: the Lease was deleted, or
// it no longer names this process as its holder.
var ErrLost = errors.New("this process no longer holds its Lease")

var errNotRenewed = errors.New("leader election lost")

// Lock is a leader election lock that remembers when this process last renewed it.
type Lock struct {
	resourcelock.Interface
	*term
	// HasLeft, if it is set, reports whether a process is known to have stopped writing for good. The Lease of such a process is
	// acquired without waiting for it to expire.
	HasLeft func(identity string) bool
}

// NewLock wraps a lock. Writes are allowed for renewDeadline after each renewal.
func NewLock(lock resourcelock.Interface, leaseDuration, renewDeadline time.Duration) *Lock {
	return &Lock{Interface: lock, term: newTerm(leaseDuration, renewDeadline)}
}

// Get reads the Lease, and detects whether this process has lost it.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	// A deleted Lease counts as lost, because any process that finds no Lease acquires it immediately.
	if l.hasBeenLeader() && (apierrors.IsNotFound(err) || err == nil && record.HolderIdentity != l.Identity()) {
		l.markLost()
	}
	if err == nil && l.HasLeft != nil && l.HasLeft(record.HolderIdentity) {
		record.HolderIdentity = ""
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
	l.recordRenewal(sentAt)
	return nil
}

// Timing contains the periods of leader election.
type Timing struct {
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Lead waits until this process holds the Lease, calls work, and releases the Lease after work has returned. If the Lease is lost,
// Lead returns an error at once, and the program has to exit. A Lock can lead only once.
func (l *Lock) Lead(ctx context.Context, name string, timing Timing, work func(context.Context) error) error {
	elected, ended, finished := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	config := leaderelection.LeaderElectionConfig{
		Name: name, Lock: l, ReleaseOnCancel: true,
		LeaseDuration: timing.LeaseDuration, RenewDeadline: timing.RenewDeadline, RetryPeriod: timing.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(elected) }, OnStoppedLeading: func() {}},
	}
	elector, err := leaderelection.NewLeaderElector(config)
	if err != nil {
		return err
	}
	// The Lease is renewed while work is shutting down.
	electing, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	defer l.markLost()
	go func() {
		defer close(ended)
		elector.Run(electing)
	}()
	select {
	case <-ctx.Done():
		finished <- nil
	case <-elected:
		go func() { finished <- work(ctx) }()
	}
	select {
	case err = <-finished:
		release()
		<-ended
		// client-go leaves the metric leader_election_master_status at 1 after a release, but a new elector sets it to 0.
		_, resetErr := leaderelection.NewLeaderElector(config)
		return errors.Join(err, resetErr)
	case <-ended:
		return errNotRenewed
	case <-l.lost:
		return ErrLost
	}
}
