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
	// maxRaise is the maximum number of writes that are used to raise the revision of an external etcd. They use about 60 MB
	// until they are compacted.
	maxRaise = 500_000
	// raiseWorkers is the number of concurrent writers. Concurrency lets etcd commit many writes with one fsync.
	raiseWorkers = 128
	// statusTimeout limits how long an etcd member that is down can delay a write.
	statusTimeout = time.Second
)

// Connect returns a client for the etcd that the API server's storage uses. It does not wait for the connection.
func Connect(config storagebackend.TransportConfig) (*clientv3.Client, error) {
	// The store guard checks each new connection of the API server's storage through this client. The short backoff ensures that
	// this client is not the last to reconnect.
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
	// ScratchKey is a key that RaiseRevision may overwrite and delete.
	ScratchKey string
}

// RaiseRevision writes to the scratch key until etcd has reached the given revision, because a client has no other way to raise
// it. If that would need too many writes, RaiseRevision only logs what the administrator must do instead.
func (e External) RaiseRevision(ctx context.Context, revision int64) error {
	current, err := e.Client.Get(ctx, e.ScratchKey)
	if err != nil {
		return fmt.Errorf("reading etcd's revision: %w", err)
	}
	missing := revision - current.Header.Revision
	if missing > maxRaise {
		klog.ErrorS(nil, "Cannot raise etcd's revision, because it is too far behind the revision of the previous store. "+
			"Restart convoy's controllers and kube-controller-manager, because their caches may contain newer resourceVersions",
			"revision", current.Header.Revision, "needed", revision)
		return nil
	}
	started := time.Now()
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
	klog.InfoS("Raised etcd's revision above every revision that clients have seen", "by", missing, "took", time.Since(started))
	return nil
}

// Reserve is a less precise version of Server.Reserve, because a client knows less about etcd. It checks only writes that have
// more parts remaining, and it counts uncompacted history as used space. It allows every write if etcd does not report its quota,
// which is the case before etcd 3.6.
func (e External) Reserve(ctx context.Context, size, remaining int64) (release func(), err error) {
	release = func() {}
	if remaining == 0 {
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
			return release, usage.checkSpace(size, remaining)
		}
		break
	}
	return release, nil
}
