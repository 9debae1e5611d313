package validation

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ValidateMutations checks a Release's mutations.
func ValidateMutations(release *core.Release) field.ErrorList {
	var errs field.ErrorList
	for i, mutation := range release.Mutations {
		errs = append(errs, validateMutation(&mutation, field.NewPath("mutations").Index(i))...)
	}
	return errs
}

func validateMutation(mutation *core.Mutation, at *field.Path) field.ErrorList {
	if errs := oneOf(mutation.Type, at.Child("type"), core.MutationSyncWave); len(errs) > 0 {
		return errs
	}
	wave, at := mutation.WaveStrategy, at.Child("waveStrategy")
	if wave == nil {
		return block(false, at, mutation.Type, core.MutationSyncWave)
	}
	errs := append(
		optionalOneOf(wave.Strategy, at.Child("strategy"), core.WaitForApplied, core.WaitForHealthy, core.WaitForHealthyWithTimeout),
		positive(wave.Timeout, at.Child("timeout"))...)
	if wave.Strategy == core.WaitForHealthyWithTimeout && wave.Timeout == nil {
		errs = append(errs, field.Required(at.Child("timeout"), "strategy is "+string(wave.Strategy)))
	}
	return errs
}
