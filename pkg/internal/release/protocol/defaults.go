package protocol

import (
	"cmp"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// SetDefaults sets the defaults of the hooks' optional fields. It does not change the Job and Pod templates.
func SetDefaults(lifecycle *core.ReleaseLifecycle) {
	for _, phase := range Phases {
		hooks := Hooks(lifecycle, phase)
		for i := range hooks {
			hook := &hooks[i]
			if hook.Type == core.HookApproval && MayHaveGates(phase) {
				hook.Gate, hook.Approval = true, cmp.Or(hook.Approval, &core.ApprovalSpec{})
				hook.Approval.Count = cmp.Or(hook.Approval.Count, new(int32(1)))
			}
			if hook.Gate {
				hook.OnFailure = cmp.Or(hook.OnFailure, core.FailureFail)
			}
			hook.OnFailure = cmp.Or(hook.OnFailure, core.FailureContinue)
			hook.Cleanup = cmp.Or(hook.Cleanup, core.CleanupNever)
			if phase == core.PhasePostSync {
				hook.RunAfter = cmp.Or(hook.RunAfter, core.RunAfterApplied)
			}
		}
	}
}

// SetPolicyDefaults is SetDefaults for the hooks of a ReleasePolicy, whose preSync and preDelete hooks are always gates.
func SetPolicyDefaults(lifecycle *core.ReleaseLifecycle) {
	for _, hooks := range [][]core.LifecycleHookSpec{lifecycle.PreSync, lifecycle.PreDelete} {
		for i := range hooks {
			hooks[i].Gate = true
		}
	}
	SetDefaults(lifecycle)
}
