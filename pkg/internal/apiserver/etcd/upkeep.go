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
	// lookPause spaces the looks at the store's size, which cost next to nothing.
	lookPause = time.Second
	// failurePause spaces the tries of upkeep that fails, as on a full disk, since each holds up all requests.
	failurePause = time.Minute
)

// Usage says how full a store is, in bytes.
type Usage struct {
	// Size is that of the database, which is what the quota limits. Used leaves out its free pages.
	Size, Used, Quota int64
	// Full is true while etcd's NOSPACE alarm refuses writes.
	Full bool

	revision int64
}

// Usage says how full the store is now.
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

// isPressed is true once the store has taken half of the room that the last upkeep left it. A fixed mark would have
// a store whose live data is past that mark defragment without end.
func (u Usage) isPressed(last Usage) bool {
	return u.Size-last.Size > max((u.Quota-last.Size)/2, u.Quota/64) || u.Full && u.revision != last.revision
}

// isHollow is true if the database is mostly free pages, and they are worth a pause.
func (u Usage) isHollow() bool {
	return u.Size-u.Used > max(u.Used, u.Quota/16)
}

func (u Usage) hasRoom() bool {
	return u.Size < u.Quota-u.Quota/16
}

// keepUp looks after the store until the server stops.
func (s *Server) keepUp(ctx context.Context, pause time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.etcd.Server.StopNotify():
			return
		case <-time.After(pause):
			pause = s.tidy(ctx)
		}
	}
}

// tidy makes room if that is due, and returns the pause until the next look.
func (s *Server) tidy(ctx context.Context) time.Duration {
	if err := s.makeRoom(ctx); err != nil && ctx.Err() == nil {
		klog.ErrorS(err, "Cannot make room in the embedded etcd")
		return failurePause
	}
	return lookPause
}

// makeRoom adds to the compaction that an API server does by the clock. That never shrinks the database, may come
// too late for a burst of writes, and ends for good once the store is full, as it begins with a write.
func (s *Server) makeRoom(ctx context.Context) error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	server, before := s.etcd.Server, s.Usage()
	if pressed := before.isPressed(s.tidied); pressed || before.isHollow() {
		if err := s.shrink(ctx, before, pressed); err != nil {
			return err
		}
	}
	if !s.Usage().hasRoom() {
		return nil
	}
	for _, alarm := range s.spaceAlarms() {
		// An alarm that came with a snapshot is another member's.
		request := &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_DEACTIVATE, Alarm: alarm.Alarm, MemberID: alarm.MemberID}
		if _, err := server.Alarm(ctx, request); err != nil {
			return fmt.Errorf("ending the NOSPACE alarm: %w", err)
		}
		klog.InfoS("The embedded etcd was full, and takes writes again")
	}
	return nil
}

// shrink gives the free pages back, after dropping all history if compact is set.
func (s *Server) shrink(ctx context.Context, before Usage, compact bool) error {
	server := s.etcd.Server
	if compact {
		_, err := server.Compact(ctx, &etcdserverpb.CompactionRequest{Revision: before.revision, Physical: true})
		if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
			return fmt.Errorf("compacting: %w", err)
		}
	}
	began := time.Now()
	err := server.Defragment()
	s.defragEnded, s.defragTook = time.Now(), time.Since(began)
	if err != nil {
		return fmt.Errorf("defragmenting: %w", err)
	}
	s.tidied = Usage{Size: s.Usage().Size}
	if compact {
		s.tidied.revision = before.revision
	}
	klog.InfoS("Defragmented the embedded etcd", "bytesBefore", before.Size, "bytesAfter", s.tidied.Size, "took", s.defragTook)
	return nil
}
