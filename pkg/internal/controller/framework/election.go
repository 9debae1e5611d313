package framework

import (
	"os"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework/lease"
)

// newLock returns the leader election lock of the program. It must be called before the lock's guard is added to the config,
// because the guard would otherwise block the requests that acquire and renew the Lease.
func (o *options) newLock(config *rest.Config, program string) (*lease.Lock, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, o.leaseNamespace, program,
		resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}, config, o.renewDeadline)
	if err != nil {
		return nil, err
	}
	return lease.NewLock(lock, o.leaseDuration, o.renewDeadline), nil
}
