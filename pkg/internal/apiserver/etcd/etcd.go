// Package etcd runs a one-member etcd inside the calling process, reachable on a Unix socket only.
package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// DefaultQuota is etcd's own default.
const DefaultQuota = 2 << 30

// maxRequestBytes is the most that etcd's client sends. It is above etcd's default of 1.5 MiB, so that an object which was
// stored at that size, before objects had a limit, has room for its status and can be deleted.
const maxRequestBytes = 2 << 20

const memberName = "embedded"

// peerURL is there because a member must advertise a peer address, although a lone one need not listen on it.
var peerURL = url.URL{Scheme: "unix", Host: memberName + ":0"}

// ErrInUse is returned by Start when another server holds the directory.
var ErrInUse = errors.New("in use by another server")

// Config says where and how a Server keeps its data.
type Config struct {
	// Dir is created if it does not exist.
	Dir string
	// NoFsync trades durability for speed: the data survives the process, but not a crash of the machine.
	NoFsync bool
	// Quota is the size in bytes past which the database takes no more writes, or 0 for DefaultQuota.
	Quota int64
}

// Server is a running etcd.
type Server struct {
	etcd     *embed.Etcd
	lock     *fileutil.LockedFile
	socket   socket
	logLevel zap.AtomicLevel
	dir      string

	restoreID string

	// upkeep guards the fields below it, and lets one compaction or defragmentation run at a time.
	upkeep sync.Mutex
	// tidied is how the last upkeep left the store.
	tidied      Usage
	defragEnded time.Time
	defragTook  time.Duration
	// uncounted is at least the reserved bytes that etcd's size does not include yet, and inFlight is those still being written.
	uncounted int64
	inFlight  atomic.Int64

	errs       chan error
	background sync.WaitGroup
	// running ends with Close.
	running   context.Context
	stop      context.CancelFunc
	closeOnce sync.Once
}

// Start returns once the server accepts writes. It begins with a restored snapshot, if one is waiting.
// The context bounds the start only: Close stops the server.
func Start(ctx context.Context, config Config) (*Server, error) {
	s, err := claim(config.Dir)
	if err == nil {
		if err = s.adoptRestored(); err == nil {
			err = s.start(ctx, config)
		}
		if err != nil {
			s.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("starting etcd in %s: %w", config.Dir, err)
	}
	// A store that was left full is to take the caller's first write.
	pause := s.tidy(ctx)
	s.background.Go(func() { s.keepUp(s.running, pause) })
	return s, nil
}

// claim returns a server that holds its directory, and has yet to start.
func claim(dir string) (*Server, error) {
	dir, err := makeDir(dir)
	if err != nil {
		return nil, err
	}
	// Left to itself, a second etcd would take over the first one's socket and then wait for its database for ever.
	lock, err := tryLock(filepath.Join(dir, "lock"), ErrInUse)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, lock: lock, logLevel: zap.NewAtomicLevelAt(zap.DebugLevel), errs: make(chan error, 1)}
	s.running, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func makeDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("etcd needs a data directory")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return dir, os.MkdirAll(dir, 0o700)
}

func tryLock(path string, ifHeld error) (*fileutil.LockedFile, error) {
	lock, err := fileutil.TryLockFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, ifHeld
	}
	return lock, err
}

func (s *Server) start(ctx context.Context, config Config) (err error) {
	if s.socket, err = prepareSocket(s.dir); err != nil {
		return err
	}
	if s.etcd, err = embed.StartEtcd(s.embedConfig(config)); err != nil {
		return err
	}

	go s.watchForFailure()
	select {
	case <-s.etcd.Server.ReadyNotify():
		return nil
	case err := <-s.errs:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Server) embedConfig(config Config) *embed.Config {
	c := embed.NewConfig()
	c.Name = memberName
	c.Dir = filepath.Join(s.dir, dataDir)
	c.UnsafeNoFsync = config.NoFsync
	c.QuotaBackendBytes = cmp.Or(config.Quota, DefaultQuota)
	c.MaxRequestBytes = maxRequestBytes

	c.ListenClientUrls = []url.URL{s.socket.url()}
	c.AdvertiseClientUrls = c.ListenClientUrls
	c.EnableGRPCGateway = false
	c.ListenPeerUrls = nil
	c.AdvertisePeerUrls = []url.URL{peerURL}
	c.InitialCluster = c.InitialClusterFromName(c.Name)

	// Each tick wakes an idle process, but even a lone member sits out up to six when it starts.
	c.TickMs = 200
	c.ElectionMs = 5 * c.TickMs
	// The write-ahead log makes a write durable, so the database can take them in larger batches.
	c.BackendBatchInterval = 500 * time.Millisecond
	c.BackendBatchLimit = 200
	// The raft log is kept in memory for the sake of slow followers, and there are none.
	c.SnapshotCatchUpEntries = 100
	// The write-ahead log, which no quota limits, is cut only after this many writes, and one write may hold a megabyte.
	c.SnapshotCount = 1000
	// Keeps the watch cache of a quiet resource ahead of compaction.
	c.WatchProgressNotifyInterval = 5 * time.Second

	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(NewLogger("etcd", s.logLevel))
	return c
}

func (s *Server) watchForFailure() {
	var err error
	select {
	case err = <-s.etcd.Err():
	case <-s.etcd.Server.StopNotify():
	}
	if s.running.Err() == nil {
		s.errs <- errors.Join(errors.New("etcd stopped unexpectedly"), err)
	}
}

// Endpoint returns the unix:// URL that clients connect to.
func (s *Server) Endpoint() string {
	return s.socket.endpoint()
}

// Err delivers one error if the server stops by itself. It delivers nothing on Close.
func (s *Server) Err() <-chan error {
	return s.errs
}

// Close stops the server and frees its directory. It waits a few seconds for open watches, so close the clients first.
// It may be called more than once.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.stop()
		s.background.Wait()
		// etcd reports the closing of its own listeners as errors.
		s.logLevel.SetLevel(zap.PanicLevel)
		if s.etcd != nil {
			s.etcd.Close()
		}
		s.socket.remove()
		_ = s.lock.Close()
	})
}
