package framework

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/transport"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework/lease"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
)

// elect runs each shard for as long as this process holds the shard's Lease.
func (r *replica) elect(ctx context.Context) error {
	only := shard.Shard{Count: 1}
	if !r.leaderElect {
		return r.runShard(ctx, only, func(next http.RoundTripper) http.RoundTripper { return next })
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	identity := host + "_" + string(uuid.NewUUID())
	if r.shards > 1 {
		return r.shareShards(ctx, identity)
	}
	lock, err := r.newLock(r.program, identity)
	if err != nil {
		return err
	}
	return lock.Lead(ctx, r.program, r.timing, func(ctx context.Context) error { return r.runShard(ctx, only, lock.Guard) })
}

// shareShards joins the program's Roster, and leads the shards that the Roster assigns to this process.
func (r *replica) shareShards(ctx context.Context, identity string) error {
	leases, err := coordinationclient.NewForConfig(r.config)
	if err != nil {
		return err
	}
	roster := lease.NewRoster(leases.Leases(r.leaseNamespace), r.program, identity, r.shards, r.timing)
	all, ctx := errgroup.WithContext(ctx)
	var shards sync.WaitGroup
	shards.Add(r.shards)
	for index := range r.shards {
		all.Go(func() error {
			defer shards.Done()
			return roster.WhileAssigned(ctx, index, func(ctx context.Context) error {
				return r.leadShard(ctx, shard.Shard{Index: index, Count: r.shards}, roster, identity)
			})
		})
	}
	// The process leaves the Roster only after its shards have stopped.
	listed, leave := context.WithCancel(context.WithoutCancel(ctx))
	all.Go(func() error { return roster.Run(listed) })
	shards.Wait()
	leave()
	return all.Wait()
}

func (r *replica) leadShard(ctx context.Context, own shard.Shard, roster *lease.Roster, identity string) error {
	name := fmt.Sprintf("%s-shard-%d", r.program, own.Index)
	lock, err := r.newLock(name, identity)
	if err != nil {
		return err
	}
	lock.HasLeft = roster.HasLeft
	return lock.Lead(ctx, name, r.timing, func(ctx context.Context) error {
		return r.runShard(ctx, own, transport.Wrappers(lock.Guard, roster.Guard))
	})
}

func (r *replica) newLock(name, identity string) (*lease.Lock, error) {
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, r.leaseNamespace, name,
		resourcelock.ResourceLockConfig{Identity: identity, EventRecorder: r.events}, r.config, r.timing.RenewDeadline)
	if err != nil {
		return nil, err
	}
	return lease.NewLock(lock, r.timing.LeaseDuration, r.timing.RenewDeadline), nil
}
