package etcd

import (
	"context"
	"fmt"
	"time"
)

const (
	// minHeadroom allows for bbolt, which copies a page to change it. A page can hold four values of the largest size.
	minHeadroom = 6 << 20
	// harmlessPause is a defragmentation so short that it may be repeated for every write that needs it.
	harmlessPause = 250 * time.Millisecond
)

// NoRoomError says that data was not written because it would have filled the store. Its fields are in bytes.
type NoRoomError struct {
	Needed, Available, Quota int64
}

func (e *NoRoomError) Error() string {
	const mib = 1 << 20
	return fmt.Sprintf("it needs %.1f MiB, and only %.1f MiB of the store's quota of %.0f MiB are available",
		float64(e.Needed)/mib, float64(e.Available)/mib, float64(e.Quota)/mib)
}

// headroom is the part of the quota that is kept for the writes that reserve nothing. A series of writes has to leave twice
// as much as a single write, so that one large render cannot keep all the small ones out.
func (u Usage) headroom(isSeries bool) int64 {
	headroom := max(u.Quota/8, minHeadroom)
	if isSeries {
		return headroom
	}
	return headroom / 2
}

// checkRoom returns a NoRoomError unless the data in use leaves room for a write, and for those that are to follow it.
func (u Usage) checkRoom(size, toFollow int64) error {
	if available := u.Quota - u.headroom(toFollow > 0) - u.Used; size+toFollow > available {
		return &NoRoomError{Needed: size + toFollow, Available: max(available, 0), Quota: u.Quota}
	}
	return nil
}

// Reserve returns a NoRoomError if a write of size bytes, and the toFollow bytes that belong with it, would fill the store.
// Otherwise the caller writes, and then calls release.
func (s *Server) Reserve(ctx context.Context, size, toFollow int64) (release func(), err error) {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	// etcd counts a write only once its batch is committed, and a burst could fill a small store before that.
	worst := s.Usage()
	worst.Used = worst.Size + s.uncounted
	if worst.checkRoom(size, toFollow) != nil {
		if err := s.findRoom(ctx, size, toFollow); err != nil {
			return nil, err
		}
	}
	s.uncounted += size
	s.inFlight.Add(size)
	return func() { s.inFlight.Add(-size) }, nil
}

// findRoom measures exactly, and drops the history and the free pages if they are in the way.
func (s *Server) findRoom(ctx context.Context, size, toFollow int64) error {
	usage := s.exactUsage()
	isCramped := usage.checkRoom(size, toFollow) != nil || usage.Size+size > usage.Quota-usage.headroom(true)
	couldFit := Usage{Quota: usage.Quota}.checkRoom(size, toFollow) == nil
	// All requests wait for a defragmentation, so writes that are tried again and again may take a tenth of the time at most.
	isRested := s.defragTook < harmlessPause || time.Since(s.defragEnded) > 10*s.defragTook
	if isCramped && couldFit && isRested && usage.revision != s.tidied.revision {
		if err := s.shrink(ctx, usage, true); err != nil {
			return err
		}
		usage = s.exactUsage()
	}
	return usage.checkRoom(size, toFollow)
}

func (s *Server) exactUsage() Usage {
	s.uncounted = s.inFlight.Load()
	s.etcd.Server.Backend().ForceCommit()
	usage := s.Usage()
	usage.Size += s.uncounted
	usage.Used += s.uncounted
	return usage
}
