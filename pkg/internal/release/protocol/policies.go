package protocol

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// policyPrefix begins the name of each hook of a ReleasePolicy.
const policyPrefix = "policy/"

// RunSize is the size of a run's entry in the status when the entry has the longest possible message.
const RunSize = 1536

// PolicyHook is a hook of one of the policies in a Release's status. Its name has the form policy/POLICY/HOOK.
type PolicyHook struct {
	core.LifecycleHookSpec
	RunAs *core.RunAs
}

// PolicyOf returns the policy in a hook name of the form policy/POLICY/HOOK.
func PolicyOf(hook string) (policy string, found bool) {
	rest, hasPrefix := strings.CutPrefix(hook, policyPrefix)
	policy, _, found = strings.Cut(rest, "/")
	return policy, hasPrefix && found
}

// PolicyHooks returns the hooks that policies add to a phase of a sync. No option of a request turns them off. Only an automatic
// rollback runs none of them, because it must not wait, and its render has already been delivered.
func PolicyHooks(release *core.Release, sync core.SyncSummary, phase core.HookPhase) (hooks []PolicyHook) {
	if sync.RollbackCause != "" && !IsDeletionPhase(phase) {
		return nil
	}
	for i := range release.Status.PolicySnapshots {
		snapshot := &release.Status.PolicySnapshots[i]
		for _, spec := range Hooks(&snapshot.Lifecycle, phase) {
			spec.Name = policyPrefix + snapshot.Name + "/" + spec.Name
			hook := PolicyHook{LifecycleHookSpec: spec}
			if spec.Type != core.HookApproval {
				hook.RunAs = snapshot.RunAs
			}
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// SpecsOf returns the hooks that the policies and the lifecycle give a phase of the current sync.
func SpecsOf(release *core.Release, phase core.HookPhase) (specs []core.LifecycleHookSpec) {
	sync := CurrentSync(release)
	for _, hook := range PolicyHooks(release, sync, phase) {
		specs = append(specs, hook.LifecycleHookSpec)
	}
	return append(specs, HooksOf(release, sync, phase)...)
}

// SpecOf returns one of the hooks that SpecsOf returns, or nil.
func SpecOf(release *core.Release, hook core.HookReference) *core.LifecycleHookSpec {
	specs := SpecsOf(release, hook.Phase)
	if i := slices.IndexFunc(specs, func(spec core.LifecycleHookSpec) bool { return spec.Name == hook.Name }); i >= 0 {
		return &specs[i]
	}
	return nil
}

// RunAsOf returns the account under which the workloads of a hook are found. It is zero for a hook that runs in the target cluster.
func RunAsOf(release *core.Release, hook core.HookReference) core.RunAs {
	for run := range Runs(release) {
		if run.Hook() == hook {
			return run.Account()
		}
	}
	name, isOfPolicy := PolicyOf(hook.Name)
	for _, snapshot := range release.Status.PolicySnapshots {
		if isOfPolicy && snapshot.Name == name {
			return ptr.Deref(snapshot.RunAs, core.RunAs{})
		}
	}
	return core.RunAs{}
}

// Accounts returns the accounts of the policies whose hooks do not run in the target cluster.
func Accounts(release *core.Release) sets.Set[core.RunAs] {
	accounts := sets.New[core.RunAs]()
	for run := range Runs(release) {
		accounts.Insert(run.Account())
	}
	for _, snapshot := range release.Status.PolicySnapshots {
		accounts.Insert(ptr.Deref(snapshot.RunAs, core.RunAs{}))
	}
	return accounts.Delete(core.RunAs{})
}
