package framework

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/features"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework/lease"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
)

// options are the flags of both controller programs.
type options struct {
	daemon.ClientOptions
	pprofAddress string
	deployer     types.NamespacedName
	workers      int
	pluginFile   string

	leaderElect    bool
	leaseNamespace string
	timing         lease.Timing
	shards         int
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	o.AddFlags(flags)
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "The address on which to serve /debug/pprof, without authentication. 0 disables it.")
	flags.IntVar(&o.workers, "workers", 16, "The number of Releases that a shard reconciles concurrently for each target cluster, and the number of requests that it sends "+
		"concurrently for their objects. Up to as many again are kept for namespaces that have none, for rollbacks, and for what a user has requested.")
	flags.IntVar(&o.shards, "shards", 1, "The number of parts into which the namespaces are divided. Each part has a Lease, and the replicas share the Leases evenly.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Run the controllers only while this process holds the leader election Lease. If you disable this, never run more than one replica.")
	flags.StringVar(&o.leaseNamespace, "leader-elect-resource-namespace", "convoy-system", "The namespace of the leader election Lease.")
	flags.DurationVar(&o.timing.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "How long a standby waits before it takes over from a leader that has stopped renewing its Lease.")
	flags.DurationVar(&o.timing.RenewDeadline, "leader-elect-renew-deadline", 10*time.Second, "How long the leader tries to renew its Lease before it exits.")
	flags.DurationVar(&o.timing.RetryPeriod, "leader-elect-retry-period", 2*time.Second, "The interval between attempts to acquire or renew the Lease.")
	identity.AddDeployerFlag(flags, &o.deployer)
	credential.AddFlag(flags, &o.pluginFile)
}

func (o *options) validate() error {
	switch {
	case o.shards < 1 || o.shards > shard.MaxCount:
		return fmt.Errorf("--shards is %d, but must be between 1 and %d", o.shards, shard.MaxCount)
	case o.shards > 1 && !o.leaderElect:
		return errors.New("--shards needs Leases; remove --leader-elect=false, or use one shard")
	case o.workers < 1:
		return fmt.Errorf("--workers is %d, but must be at least 1", o.workers)
	case o.leaderElect && o.timing.RenewDeadline >= o.timing.LeaseDuration:
		return errors.New("--leader-elect-renew-deadline must be shorter than --leader-elect-lease-duration")
	case !features.FeatureGates().Enabled(features.AtomicFIFO):
		// Without that feature, a store has no resourceVersion, and a consistentIndexer would hold all reads forever.
		return errors.New("the controllers need client-go's feature AtomicFIFO; remove the environment variable KUBE_FEATURE_AtomicFIFO")
	}
	return nil
}
