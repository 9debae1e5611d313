package syncplan

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Policies is what is known about the ReleasePolicies.
type Policies struct {
	// All are the policies that exist, and Selected are those that apply to the Release.
	All, Selected []extensions.ReleasePolicy
	// Problem says why it is not known which policies apply. If it is set, the other fields are empty.
	Problem string
}

// updatePolicies is the task that names the policies that apply. It also passes the repair or the deletion of a policy on to the
// sync or the deletion that is under way, which otherwise keeps the policies that it began with.
func (p *planner) updatePolicies() Step {
	if p.Policies.Problem != "" {
		p.requeueAfter(retryInterval)
		return done
	}
	p.status.Policies = nil
	for _, selected := range p.Policies.Selected {
		p.status.Policies = append(p.status.Policies, selected.Name)
	}
	var snapshots []core.PolicySnapshot
	for _, snapshot := range p.status.PolicySnapshots {
		hasName := func(other extensions.ReleasePolicy) bool { return other.Name == snapshot.Name }
		switch i := slices.IndexFunc(p.Policies.All, hasName); {
		case i < 0:
		case policy.IsSnapshotOf(snapshot, p.Policies.All[i]) || !policy.HasStuckHook(p.Release, snapshot.Name) || p.policyProblem() != "":
			snapshots = append(snapshots, snapshot)
		default:
			snapshots = append(snapshots, policy.Snapshots(filter(p.Policies.Selected, hasName))...)
		}
	}
	p.status.PolicySnapshots = snapshots
	return done
}

// policyProblem says why no sync or deletion can begin with the policies that apply now. It is empty if one can.
func (p *planner) policyProblem() string {
	if p.Policies.Problem != "" {
		return "it is not known which ReleasePolicies apply: " + p.Policies.Problem
	}
	var size int
	for i := range p.Policies.Selected {
		size += policy.Size(&p.Policies.Selected[i].Spec.Lifecycle)
	}
	if size > policy.MaxTotalSize {
		return fmt.Sprintf("the hooks of the ReleasePolicies %s take %d bytes, but the limit for one Release is %d bytes; make the policies smaller",
			text.List(p.status.Policies), size, policy.MaxTotalSize)
	}
	return ""
}

// takePolicySnapshots fixes the policies of a sync or a deletion that begins.
func (p *planner) takePolicySnapshots() {
	p.status.PolicySnapshots = policy.Snapshots(p.Policies.Selected)
}

// isGuarded reports whether the Release has gates or policies. Then a change of its spec may reach the cluster only in a sync.
func (p *planner) isGuarded() bool {
	return len(p.status.Policies) > 0 || slices.ContainsFunc(p.Release.Lifecycle.PreSync, func(hook core.LifecycleHookSpec) bool { return hook.Gate })
}
