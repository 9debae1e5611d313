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

// ValidateLifecycle validates a Release's hooks. It rejects only hooks that can never run. Expressions and templates are not
// compiled here, and the target cluster validates the rest of the Job or Pod when convoy creates it.
func ValidateLifecycle(release *core.Release) field.ErrorList {
	return validateHooks(&release.Lifecycle, field.NewPath("lifecycle"))
}

func validateHooks(lifecycle *core.ReleaseLifecycle, lifecyclePath *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, phase := range protocol.Phases {
		fldPath := lifecyclePath.Child(protocol.FieldName(phase))
		hooks := protocol.Hooks(lifecycle, phase)
		if len(hooks) > maxHooksInPhase {
			errs = append(errs, field.TooMany(fldPath, len(hooks), maxHooksInPhase))
			continue
		}
		names := sets.New[string]()
		for i, hook := range hooks {
			if hook.Name != "" && names.Has(hook.Name) {
				errs = append(errs, field.Duplicate(fldPath.Index(i).Child("name"), hook.Name))
			}
			names.Insert(hook.Name)
			errs = append(errs, validateHook(&hook, phase, fldPath.Index(i))...)
		}
	}
	return errs
}

func validateHook(hook *core.LifecycleHookSpec, phase core.HookPhase, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		required(hook.Name, fldPath.Child("name")),
		validateWorkload(hook, fldPath),
		validateGate(hook, phase, fldPath),
		positive(hook.Timeout, fldPath.Child("timeout")),
		optionalOneOf(hook.OnFailure, fldPath.Child("onFailure"), core.FailureContinue, core.FailureFail),
		optionalOneOf(hook.Cleanup, fldPath.Child("cleanup"), core.CleanupOnSuccess, core.CleanupOnCompletion, core.CleanupNever),
	)
	if strings.Contains(hook.Name, "/") {
		errs = append(errs, field.Invalid(fldPath.Child("name"), hook.Name, `must not contain "/", which is reserved for the names of hooks in a chart or a policy`))
	}
	if hook.RunAfter != "" && phase != core.PhasePostSync {
		return append(errs, field.Forbidden(fldPath.Child("runAfter"), "may be set only on postSync hooks"))
	}
	return append(errs, optionalOneOf(hook.RunAfter, fldPath.Child("runAfter"), core.RunAfterApplied, core.RunAfterHealthy)...)
}

func validateWorkload(hook *core.LifecycleHookSpec, fldPath *field.Path) field.ErrorList {
	errs := oneOf(hook.Type, fldPath.Child("type"), core.HookJob, core.HookPod, core.HookApproval)
	if len(errs) == 0 {
		errs = append(
			unionMember(hook.JobTemplate != nil, fldPath.Child("jobTemplate"), hook.Type, core.HookJob),
			unionMember(hook.PodTemplate != nil, fldPath.Child("podTemplate"), hook.Type, core.HookPod)...)
	}
	if job := hook.JobTemplate; job != nil {
		errs = append(errs, validatePod(&job.Spec.Template.Spec, fldPath.Child("jobTemplate", "spec", "template", "spec"))...)
	}
	if pod := hook.PodTemplate; pod != nil {
		errs = append(errs, validatePod(&pod.Spec, fldPath.Child("podTemplate", "spec"))...)
	}
	return errs
}

func validatePod(pod *corev1.PodSpec, fldPath *field.Path) field.ErrorList {
	var errs field.ErrorList
	if len(pod.Containers) == 0 {
		errs = append(errs, field.Required(fldPath.Child("containers"), "a hook must have at least one container"))
	}
	if pod.RestartPolicy == corev1.RestartPolicyAlways {
		errs = append(errs, field.Invalid(fldPath.Child("restartPolicy"), pod.RestartPolicy, "must be Never or OnFailure, because a hook has to finish"))
	}
	return errs
}

// ValidateHookAction validates the body of a POST to releases/hookaction.
func ValidateHookAction(action *core.HookAction) field.ErrorList {
	run, runPath := action.Spec.Run, specPath.Child("run")
	runErrs := append(oneOf(run.Phase, runPath.Child("phase"), protocol.RunPhases...), required(run.Name, runPath.Child("name"))...)
	if action.Spec.Action == core.ActionTest {
		if runErrs = oneOf(run.Phase, runPath.Child("phase"), core.PhaseTest); run.Name != "" {
			runErrs = append(runErrs, field.Forbidden(runPath.Child("name"), "may not be set for the action Test, which runs all tests"))
		}
	}
	return slices.Concat(
		oneOf(action.Spec.Action, specPath.Child("action"), core.ActionRetry, core.ActionSkip, core.ActionTest),
		runErrs,
		maxLength(action.Spec.Reason, maxReasonLength, specPath.Child("reason")),
	)
}
