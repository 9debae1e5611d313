package etcd

import (
	"context"
	"fmt"
	"time"
)

const (
	// minHeadroom leaves space for bbolt, which copies a page in order to change it. One page can contain four values of the
	// maximum size.
	minHeadroom = 6 << 20
	// shortDefragDuration is the duration below which a defragmentation is cheap enough to repeat for every write that needs one.
	shortDefragDuration = 250 * time.Millisecond
)

// InsufficientSpaceError means that data was not written because it would have filled the store. Its fields are in bytes.
type InsufficientSpaceError struct {
	Needed, Available, Quota int64
}

func (e *InsufficientSpaceError) Error() string {
	const mib = 1 << 20
	return fmt.Sprintf("%.1f MiB are needed, but only %.1f MiB of the store's %.0f MiB quota are available",
		float64(e.Needed)/mib, float64(e.Available)/mib, float64(e.Quota)/mib)
}

// headroom returns the part of the quota that is kept free for writes that do not call Reserve. A series of writes (a render that
// is stored in several parts) must leave twice as much free as a single write, so that one large render cannot block all small
// renders.
func (u Usage) headroom(isSeries bool) int64 {
	headroom := max(u.Quota/8, minHeadroom)
	if isSeries {
		return headroom
	}
	return headroom / 2
}

// checkSpace returns an InsufficientSpaceError unless there is space for a write of size bytes, and for the remaining bytes of
// the same series.
func (u Usage) checkSpace(size, remaining int64) error {
	if available := u.Quota - u.headroom(remaining > 0) - u.Used; size+remaining > available {
		return &InsufficientSpaceError{Needed: size + remaining, Available: max(available, 0), Quota: u.Quota}
	}
	return nil
}

// Reserve reserves space for a write of size bytes. remaining is the total size of the later writes of the same series. Reserve
// returns an InsufficientSpaceError if the series would fill the store. Otherwise the caller writes, and then calls release.
func (s *Server) Reserve(ctx context.Context, size, remaining int64) (release func(), err error) {
	s.maintenanceMu.Lock()
	defer s.maintenanceMu.Unlock()
	// Start with a cheap worst-case estimate. It includes the reserved bytes, because etcd counts a write only after its batch is
	// committed, and a burst of writes could fill a small store before that.
	worstCase := s.Usage()
	worstCase.Used = worstCase.Size + s.uncounted
	if worstCase.checkSpace(size, remaining) != nil {
		if err := s.ensureSpace(ctx, size, remaining); err != nil {
			return nil, err
		}
	}
	s.uncounted += size
	s.inFlight.Add(size)
	return func() { s.inFlight.Add(-size) }, nil
}

// ensureSpace measures the exact usage. If space is low, it compacts and defragments the store before it decides whether the
// write fits.
func (s *Server) ensureSpace(ctx context.Context, size, remaining int64) error {
	usage := s.exactUsage()
	isLowOnSpace := usage.checkSpace(size, remaining) != nil || usage.Size+size > usage.Quota-usage.headroom(true)
	couldFit := Usage{Quota: usage.Quota}.checkSpace(size, remaining) == nil
	// A defragmentation blocks all requests. Writes that are retried repeatedly may therefore keep etcd defragmenting for at most
	// a tenth of the time.
	mayDefragment := s.defragDuration < shortDefragDuration || time.Since(s.defragEnded) > 10*s.defragDuration
	if isLowOnSpace && couldFit && mayDefragment && usage.revision != s.lastMaintenance.revision {
		if err := s.defragment(ctx, usage, true); err != nil {
			return err
		}
		usage = s.exactUsage()
	}
	return usage.checkSpace(size, remaining)
}

func (s *Server) exactUsage() Usage {
	s.uncounted = s.inFlight.Load()
	s.etcd.Server.Backend().ForceCommit()
	usage := s.Usage()
	usage.Size += s.uncounted
	usage.Used += s.uncounted
	return usage
}
