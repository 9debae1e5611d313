// Package etcd runs a one-member etcd inside the calling process, reachable on a Unix socket only.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// ErrInUse is returned by Start when another server holds the directory.
var ErrInUse = errors.New("in use by another server")

// Config says where and how a Server keeps its data.
type Config struct {
	// Dir is created if it does not exist.
	Dir string
	// NoFsync trades durability for speed: the data survives the process, but not a crash of the machine.
	NoFsync bool
}

// Server is a running etcd.
type Server struct {
	etcd     *embed.Etcd
	lock     *fileutil.LockedFile
	socket   socket
	logLevel zap.AtomicLevel

	errs      chan error
	closing   chan struct{}
	closeOnce sync.Once
}

// Start returns once the server accepts writes. The context bounds the start only: Close stops the server.
func Start(ctx context.Context, config Config) (*Server, error) {
	if config.Dir == "" {
		return nil, errors.New("etcd needs a data directory")
	}
	s := &Server{
		logLevel: zap.NewAtomicLevelAt(zap.ErrorLevel),
		errs:     make(chan error, 1),
		closing:  make(chan struct{}),
	}
	if err := s.start(ctx, config); err != nil {
		s.Close()
		return nil, fmt.Errorf("starting etcd in %s: %w", config.Dir, err)
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, config Config) error {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Left to itself, a second etcd would take over the first one's socket and then wait for its database for ever.
	s.lock, err = fileutil.TryLockFile(filepath.Join(dir, "lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return ErrInUse
	}
	if err != nil {
		return err
	}
	if s.socket, err = prepareSocket(dir); err != nil {
		return err
	}
	if s.etcd, err = embed.StartEtcd(s.embedConfig(dir, config.NoFsync)); err != nil {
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

func (s *Server) embedConfig(dir string, noFsync bool) *embed.Config {
	c := embed.NewConfig()
	c.Name = "embedded"
	c.Dir = filepath.Join(dir, "data")
	c.UnsafeNoFsync = noFsync

	c.ListenClientUrls = []url.URL{s.socket.url()}
	c.AdvertiseClientUrls = c.ListenClientUrls
	c.EnableGRPCGateway = false
	// A member must advertise a peer address, but a lone one need not listen on it.
	c.ListenPeerUrls = nil
	c.AdvertisePeerUrls = []url.URL{{Scheme: "unix", Host: "embedded:0"}}
	c.InitialCluster = c.InitialClusterFromName(c.Name)

	// Even a lone member sits out part of an election timeout when it starts. Shorter ticks would cost CPU when idle.
	c.TickMs = 30
	c.ElectionMs = 5 * c.TickMs
	// The raft log is kept in memory for the sake of slow followers, and there are none.
	c.SnapshotCatchUpEntries = 100
	// Keeps the watch cache of a quiet resource ahead of compaction.
	c.WatchProgressNotifyInterval = 5 * time.Second

	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(newLogger(s.logLevel))
	return c
}

func (s *Server) watchForFailure() {
	var err error
	select {
	case err = <-s.etcd.Err():
	case <-s.etcd.Server.StopNotify():
	}
	select {
	case <-s.closing:
	default:
		s.errs <- errors.Join(errors.New("etcd stopped unexpectedly"), err)
	}
}

// Endpoint returns the unix:// URL that clients connect to.
func (s *Server) Endpoint() string {
	u := s.socket.url()
	return u.String()
}

// Err delivers one error if the server stops by itself. It delivers nothing on Close.
func (s *Server) Err() <-chan error {
	return s.errs
}

// Close stops the server and frees its directory. It waits a few seconds for open watches, so close the clients first.
// It may be called more than once.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		close(s.closing)
		// etcd reports the closing of its own listeners as errors.
		s.logLevel.SetLevel(zap.PanicLevel)
		if s.etcd != nil {
			s.etcd.Close()
		}
		s.socket.remove()
		if s.lock != nil {
			_ = s.lock.Close()
		}
	})
}
