package validation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const maxHooksInPhase = 100

// ValidateLifecycle refuses only hooks that can never run. Expressions and templates are not compiled,
// and the target cluster is left to judge the rest of a workload.
func ValidateLifecycle(release *core.Release) field.ErrorList {
	var errs field.ErrorList
	for _, phase := range protocol.Phases {
		at := field.NewPath("lifecycle", protocol.FieldName(phase))
		hooks := protocol.Hooks(&release.Lifecycle, phase)
		if len(hooks) > maxHooksInPhase {
			errs = append(errs, field.TooMany(at, len(hooks), maxHooksInPhase))
			continue
		}
		names := sets.New[string]()
		for i, hook := range hooks {
			if hook.Name != "" && names.Has(hook.Name) {
				errs = append(errs, field.Duplicate(at.Index(i).Child("name"), hook.Name))
			}
			names.Insert(hook.Name)
			errs = append(errs, validateHook(&hook, phase, at.Index(i))...)
		}
	}
	return errs
}

func validateHook(hook *core.LifecycleHookSpec, phase core.HookPhase, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		required(hook.Name, at.Child("name")),
		validateWorkload(hook, at),
		positive(hook.Timeout, at.Child("timeout")),
		optionalOneOf(hook.OnFailure, at.Child("onFailure"), core.FailureContinue, core.FailureFail),
		optionalOneOf(hook.Cleanup, at.Child("cleanup"), core.CleanupOnSuccess, core.CleanupOnCompletion, core.CleanupNever),
	)
	if strings.Contains(hook.Name, "/") {
		errs = append(errs, field.Invalid(at.Child("name"), hook.Name, `may not hold "/", which marks the hooks of a chart`))
	}
	if hook.RunAfter != "" && phase != core.PhasePostSync {
		return append(errs, field.Forbidden(at.Child("runAfter"), "may be set only on postSync hooks"))
	}
	return append(errs, optionalOneOf(hook.RunAfter, at.Child("runAfter"), core.RunAfterApplied, core.RunAfterHealthy)...)
}

func validateWorkload(hook *core.LifecycleHookSpec, at *field.Path) field.ErrorList {
	errs := oneOf(hook.Type, at.Child("type"), core.HookJob, core.HookPod)
	if len(errs) == 0 {
		errs = append(
			block(hook.JobTemplate != nil, at.Child("jobTemplate"), hook.Type, core.HookJob),
			block(hook.PodTemplate != nil, at.Child("podTemplate"), hook.Type, core.HookPod)...)
	}
	if job := hook.JobTemplate; job != nil {
		errs = append(errs, validatePod(&job.Spec.Template.Spec, at.Child("jobTemplate", "spec", "template", "spec"))...)
	}
	if pod := hook.PodTemplate; pod != nil {
		errs = append(errs, validatePod(&pod.Spec, at.Child("podTemplate", "spec"))...)
	}
	return errs
}

func validatePod(pod *corev1.PodSpec, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if len(pod.Containers) == 0 {
		errs = append(errs, field.Required(at.Child("containers"), "a hook needs a container"))
	}
	if pod.RestartPolicy == corev1.RestartPolicyAlways {
		errs = append(errs, field.Invalid(at.Child("restartPolicy"), pod.RestartPolicy, "a hook has to end: use Never or OnFailure"))
	}
	return errs
}

// ValidateHookAction checks the body of a post to releases/hookaction.
func ValidateHookAction(action *core.HookAction) field.ErrorList {
	const maxReason = 1024
	errs := slices.Concat(
		oneOf(action.Spec.Action, specPath.Child("action"), core.ActionRetry, core.ActionSkip),
		oneOf(action.Spec.Run.Phase, specPath.Child("run", "phase"), protocol.Phases...),
		required(action.Spec.Run.Name, specPath.Child("run", "name")),
	)
	if len(action.Spec.Reason) > maxReason {
		errs = append(errs, field.TooLong(specPath.Child("reason"), "", maxReason))
	}
	return errs
}
