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
			hook.OnFailure = cmp.Or(hook.OnFailure, core.FailureContinue)
			hook.Cleanup = cmp.Or(hook.Cleanup, core.CleanupNever)
			if phase == core.PhasePostSync {
				hook.RunAfter = cmp.Or(hook.RunAfter, core.RunAfterApplied)
			}
		}
	}
}
