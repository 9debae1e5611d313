package executor

import (
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

// as returns the reconciliation that acts in convoy's own cluster as the account of a policy. For the zero account, it returns r.
func (r *reconciliation) as(account core.RunAs) (*reconciliation, error) {
	if account == (core.RunAs{}) {
		return r, nil
	}
	if known := r.byAccount[account]; known != nil {
		return known, nil
	}
	host, err := r.Targets.ForServiceAccount(types.NamespacedName{Namespace: account.Namespace, Name: account.ServiceAccountName})
	if err != nil {
		return nil, err
	}
	other := *r
	other.destination.Target, other.views = host, map[viewKey]*target.View[*hook.Workload]{}
	r.byAccount[account] = &other
	return &other, nil
}

// foundAs returns copies of the workloads that say under which account they were found. The watches share the originals.
func foundAs(account core.RunAs, workloads []*hook.Workload) []*hook.Workload {
	if account == (core.RunAs{}) {
		return workloads
	}
	copies := make([]*hook.Workload, len(workloads))
	for i, workload := range workloads {
		copies[i] = new(*workload)
		copies[i].RunAs = account
	}
	return copies
}
