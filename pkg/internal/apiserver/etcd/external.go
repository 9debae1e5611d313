package etcd

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/klog/v2"
)

const (
	// maxRaise is the most writes that are spent on raising the revision of an external etcd. They take about 60 MB until compacted.
	maxRaise = 500_000
	// raiseWorkers write at the same time, so that etcd can put many writes in one fsync.
	raiseWorkers = 128
	// statusTimeout keeps a member that is down from holding up a write.
	statusTimeout = time.Second
)

// Connect returns a client of the etcd that an API server's storage uses. It does not wait for the connection.
func Connect(config storagebackend.TransportConfig) (*clientv3.Client, error) {
	// The storage's own connections wait for this client, so it must not be the last to reconnect.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = 2 * time.Second
	options := clientv3.Config{
		Endpoints: config.ServerList, Logger: NewLogger("etcd-client", zap.DebugLevel),
		DialKeepAliveTime: 30 * time.Second, DialKeepAliveTimeout: 10 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second})},
	}
	if config.CertFile != "" || config.KeyFile != "" || config.TrustedCAFile != "" {
		var err error
		files := transport.TLSInfo{CertFile: config.CertFile, KeyFile: config.KeyFile, TrustedCAFile: config.TrustedCAFile}
		if options.TLS, err = files.ClientConfig(); err != nil {
			return nil, fmt.Errorf("loading the TLS files for etcd: %w", err)
		}
	}
	return clientv3.New(options)
}

// External is an etcd that convoy does not run.
type External struct {
	Client *clientv3.Client
	// ScratchKey may be overwritten and deleted.
	ScratchKey string
}

// RaiseRevision writes until etcd has reached a revision, which is the only way that a client has. If that would take
// too many writes, it logs what the administrator has to do instead.
func (e External) RaiseRevision(ctx context.Context, revision int64) error {
	current, err := e.Client.Get(ctx, e.ScratchKey)
	if err != nil {
		return fmt.Errorf("reading etcd's revision: %w", err)
	}
	missing := revision - current.Header.Revision
	if missing > maxRaise {
		klog.ErrorS(nil, "etcd's revision is too far behind that of the store that it replaces to be raised. Restart convoy's controllers and "+
			"kube-controller-manager, whose caches may hold newer resourceVersions", "revision", current.Header.Revision, "needed", revision)
		return nil
	}
	began := time.Now()
	workers, workCtx := errgroup.WithContext(ctx)
	for range raiseWorkers {
		workers.Go(func() error {
			for {
				response, err := e.Client.Put(workCtx, e.ScratchKey, "")
				if err != nil || response.Header.Revision >= revision {
					return err
				}
			}
		})
	}
	if err = workers.Wait(); err == nil {
		_, err = e.Client.Delete(ctx, e.ScratchKey)
	}
	if err != nil {
		return fmt.Errorf("raising etcd's revision to %d: %w", revision, err)
	}
	klog.InfoS("Raised etcd's revision above any that a client has seen", "by", missing, "took", time.Since(began))
	return nil
}

// Reserve is like Server.Reserve, as far as a client can tell: it checks only a series of writes, counts history as data,
// and allows everything if etcd does not report its quota, which it does from version 3.6.
func (e External) Reserve(ctx context.Context, size, toFollow int64) (release func(), err error) {
	release = func() {}
	if toFollow == 0 {
		return release, nil
	}
	for _, endpoint := range e.Client.Endpoints() {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		status, err := e.Client.Status(ctx, endpoint)
		cancel()
		if err != nil {
			continue
		}
		if usage := (Usage{Used: status.DbSizeInUse, Quota: status.DbSizeQuota}); usage.Quota > 0 {
			return release, usage.checkRoom(size, toFollow)
		}
		break
	}
	return release, nil
}
