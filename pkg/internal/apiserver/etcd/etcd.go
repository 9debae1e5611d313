// Package etcd runs a single-member etcd inside the calling process, reachable only on a Unix socket. It also takes and restores
// snapshots of that etcd, and has helpers for an external etcd.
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

// maxRequestBytes is the largest request that etcd's client sends. It is above the server's default of 1.5 MiB because earlier
// versions of convoy did not limit the size of objects. An object that they stored at 1.5 MiB still needs space for its status
// and its deletionTimestamp.
const maxRequestBytes = 2 << 20

const memberName = "embedded"

// peerURL exists because every etcd member must advertise a peer address. A single member does not have to listen on it.
var peerURL = url.URL{Scheme: "unix", Host: memberName + ":0"}

// ErrInUse is returned by Start when another server has locked the data directory.
var ErrInUse = errors.New("the data directory is in use by another server")

// Config says where and how a Server keeps its data.
type Config struct {
	// Dir is created if it does not exist.
	Dir string
	// NoFsync trades durability for speed: the data survives the process, but not a crash of the machine.
	NoFsync bool
	// Quota is the database size in bytes above which etcd rejects writes. 0 means DefaultQuota.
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

	// maintenanceMu protects the fields below it, and ensures that only one compaction or defragmentation runs at a time.
	maintenanceMu sync.Mutex
	// lastMaintenance is the usage right after the last defragmentation.
	lastMaintenance Usage
	defragEnded     time.Time
	defragDuration  time.Duration
	// uncounted is an upper bound on the reserved bytes that the size reported by etcd does not include yet. inFlight is the
	// number of reserved bytes that are still being written.
	uncounted int64
	inFlight  atomic.Int64

	errs       chan error
	background sync.WaitGroup
	// running is canceled by Close.
	running   context.Context
	stop      context.CancelFunc
	closeOnce sync.Once
}

// Start starts etcd and returns when it accepts writes. If a restore is pending, etcd starts from the restored snapshot. The
// context limits only the startup; call Close to stop the server.
func Start(ctx context.Context, config Config) (*Server, error) {
	s, err := lockDir(config.Dir)
	if err == nil {
		if err = s.activatePendingRestore(); err == nil {
			err = s.start(ctx, config)
		}
		if err != nil {
			s.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("starting etcd in %s: %w", config.Dir, err)
	}
	// Reclaim space before returning, so that the caller's first write succeeds even if the store was full when it last stopped.
	delay := s.maintain(ctx)
	s.background.Go(func() { s.runMaintenance(s.running, delay) })
	return s, nil
}

// lockDir locks a data directory and returns a Server for it that has not been started yet.
func lockDir(dir string) (*Server, error) {
	dir, err := makeDir(dir)
	if err != nil {
		return nil, err
	}
	// Without this lock, a second etcd would take over the socket of the first etcd, and then wait forever for the database file.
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

func tryLock(path string, errIfLocked error) (*fileutil.LockedFile, error) {
	lock, err := fileutil.TryLockFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, errIfLocked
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

	// The tick interval is a compromise. Each tick wakes an idle process, but even a single member waits for up to six ticks when
	// it starts.
	c.TickMs = 200
	c.ElectionMs = 5 * c.TickMs
	// The write-ahead log already makes each write durable, so the database can commit writes in larger batches.
	c.BackendBatchInterval = 500 * time.Millisecond
	c.BackendBatchLimit = 200
	// etcd keeps raft log entries in memory so that slow followers can catch up, but this etcd has no followers.
	c.SnapshotCatchUpEntries = 100
	// etcd truncates the write-ahead log only after this many writes. The quota does not limit that log, and a single write can
	// contain a megabyte.
	c.SnapshotCount = 1000
	// Progress notifications keep the watch cache of a rarely changed resource ahead of compaction.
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

// Err returns a channel that receives one error if the server stops unexpectedly. It receives nothing after Close.
func (s *Server) Err() <-chan error {
	return s.errs
}

// Close stops the server and unlocks its directory. It waits a few seconds for open watches, so close the clients first. It may
// be called more than once.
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
