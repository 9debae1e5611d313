package framework

import (
	"os"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework/lease"
)

// newLock returns the lock of the program's Lease. Its client is made from the config as it is now, so that the guard
// which is added to the config afterwards does not hold back the renewals themselves.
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
