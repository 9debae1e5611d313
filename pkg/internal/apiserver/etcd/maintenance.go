package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"k8s.io/klog/v2"
)

const (
	// pollInterval is the interval between checks of the store's size, and between checks for a pending restore. Both are very
	// cheap.
	pollInterval = time.Second
	// retryInterval is the delay after maintenance has failed, for example on a full disk. It is long because each attempt blocks
	// all requests.
	retryInterval = time.Minute
)

// Usage says how full a store is, in bytes.
type Usage struct {
	// Size is the size of the database file, which is what Quota limits. Used is Size without the free pages.
	Size, Used, Quota int64
	// Full reports whether etcd's NOSPACE alarm is active. etcd rejects writes during that alarm.
	Full bool

	revision int64
}

// Usage returns the current usage of the store.
func (s *Server) Usage() Usage {
	server := s.etcd.Server
	backend := server.Backend()
	return Usage{
		Size: backend.Size(), Used: backend.SizeInUse(), Quota: server.Cfg.QuotaBackendBytes,
		Full: len(s.spaceAlarms()) > 0, revision: server.KV().Rev(),
	}
}

func (s *Server) spaceAlarms() []*etcdserverpb.AlarmMember {
	return slices.DeleteFunc(s.etcd.Server.Alarms(), func(alarm *etcdserverpb.AlarmMember) bool {
		return alarm.Alarm != etcdserverpb.AlarmType_NOSPACE
	})
}

// needsCompaction reports whether the store has used half of the space that was free after the last maintenance, or is full and
// has changed since the last compaction. With a fixed threshold, a store whose live data is above the threshold would be
// defragmented endlessly.
func (u Usage) needsCompaction(last Usage) bool {
	return u.Size-last.Size > max((u.Quota-last.Size)/2, u.Quota/64) || u.Full && u.revision != last.revision
}

// isFragmented reports whether the database consists mostly of free pages, and there are enough of them to justify blocking
// requests for a defragmentation.
func (u Usage) isFragmented() bool {
	return u.Size-u.Used > max(u.Used, u.Quota/16)
}

func (u Usage) hasFreeSpace() bool {
	return u.Size < u.Quota-u.Quota/16
}

// runMaintenance calls maintain periodically until the server stops. delay is the time until the first call.
func (s *Server) runMaintenance(ctx context.Context, delay time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.etcd.Server.StopNotify():
			return
		case <-time.After(delay):
			delay = s.maintain(ctx)
		}
	}
}

// maintain reclaims space if necessary, and returns the delay until the next check.
func (s *Server) maintain(ctx context.Context) time.Duration {
	if err := s.reclaimSpace(ctx); err != nil && ctx.Err() == nil {
		klog.ErrorS(err, "Cannot reclaim space in the embedded etcd; will try again")
		return retryInterval
	}
	return pollInterval
}

// reclaimSpace compacts and defragments the store when needed, and clears the NOSPACE alarm when there is space again. The API
// server's own periodic compaction is not enough: it never shrinks the database file, it may come too late for a burst of writes,
// and it stops working when the store is full because it begins with a write.
func (s *Server) reclaimSpace(ctx context.Context) error {
	s.maintenanceMu.Lock()
	defer s.maintenanceMu.Unlock()
	server, before := s.etcd.Server, s.Usage()
	if compact := before.needsCompaction(s.lastMaintenance); compact || before.isFragmented() {
		if err := s.defragment(ctx, before, compact); err != nil {
			return err
		}
	}
	if !s.Usage().hasFreeSpace() {
		return nil
	}
	for _, alarm := range s.spaceAlarms() {
		// Use the alarm's own member ID, because an alarm that was restored from a snapshot belongs to a different member.
		request := &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_DEACTIVATE, Alarm: alarm.Alarm, MemberID: alarm.MemberID}
		if _, err := server.Alarm(ctx, request); err != nil {
			return fmt.Errorf("clearing the NOSPACE alarm: %w", err)
		}
		klog.InfoS("The embedded etcd is no longer full, and accepts writes again")
	}
	return nil
}

// defragment returns the free pages to the file system. If compact is true, it first compacts all history.
func (s *Server) defragment(ctx context.Context, before Usage, compact bool) error {
	server := s.etcd.Server
	if compact {
		_, err := server.Compact(ctx, &etcdserverpb.CompactionRequest{Revision: before.revision, Physical: true})
		if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
			return fmt.Errorf("compacting: %w", err)
		}
	}
	started := time.Now()
	err := server.Defragment()
	s.defragEnded, s.defragDuration = time.Now(), time.Since(started)
	if err != nil {
		return fmt.Errorf("defragmenting: %w", err)
	}
	s.lastMaintenance = Usage{Size: s.Usage().Size}
	if compact {
		s.lastMaintenance.revision = before.revision
	}
	klog.InfoS("Defragmented the embedded etcd", "bytesBefore", before.Size, "bytesAfter", s.lastMaintenance.Size, "took", s.defragDuration)
	return nil
}
