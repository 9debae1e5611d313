package validation

import (
	"regexp"
	"slices"

	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// textMutations are the types that take inline and from.
var textMutations = []core.MutationType{core.MutationStrategicMergePatch, core.MutationGoTemplate, core.MutationCELTransform}

// jsonPointer is as in RFC 6901, but for the empty one: no patch replaces a whole object.
var jsonPointer = regexp.MustCompile(`^/([^~]|~[01])*$`)

// ValidateMutations checks a Release's mutations. Like a hook's, their templates and expressions are not compiled.
func ValidateMutations(release *core.Release) field.ErrorList {
	var errs field.ErrorList
	for i, mutation := range release.Mutations {
		errs = append(errs, validateMutation(&mutation, release.Namespace, field.NewPath("mutations").Index(i))...)
	}
	return errs
}

func validateMutation(mutation *core.Mutation, namespace string, at *field.Path) field.ErrorList {
	if errs := oneOf(mutation.Type, at.Child("type"), append(slices.Clip(textMutations), core.MutationJSONPatch, core.MutationSyncWave)...); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		block(len(mutation.Patches) > 0, at.Child("patches"), mutation.Type, core.MutationJSONPatch),
		block(mutation.WaveStrategy != nil, at.Child("waveStrategy"), mutation.Type, core.MutationSyncWave),
		validateMutationTexts(mutation, namespace, at))
	for i, operation := range mutation.Patches {
		errs = append(errs, validatePatchOperation(operation, at.Child("patches").Index(i))...)
	}
	if mutation.WaveStrategy != nil {
		errs = append(errs, validateWaveStrategy(mutation.WaveStrategy, at.Child("waveStrategy"))...)
	}
	return errs
}

func validateMutationTexts(mutation *core.Mutation, namespace string, at *field.Path) field.ErrorList {
	const onlyTexts = "may be set only when type is strategicMergePatch, goTemplate or celTransform"
	switch takesTexts := slices.Contains(textMutations, mutation.Type); {
	case !takesTexts && len(mutation.Inline) > 0:
		return field.ErrorList{field.Forbidden(at.Child("inline"), onlyTexts)}
	case !takesTexts && mutation.From != nil:
		return field.ErrorList{field.Forbidden(at.Child("from"), onlyTexts)}
	case mutation.From != nil:
		return validateMutationSource(mutation.From, namespace, at.Child("from"))
	case takesTexts && len(mutation.Inline) == 0:
		return field.ErrorList{field.Required(at.Child("inline"), "type "+string(mutation.Type)+" needs inline or from")}
	}
	return nil
}

func validateMutationSource(from *core.MutationSource, namespace string, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		oneOf(from.Kind, at.Child("kind"), core.MutationFromConfigMap, core.MutationFromSecret, core.MutationFromGitRepository),
		reference(from.Name, from.Namespace, namespace, at),
		required(from.Path, at.Child("path")))
	if from.Kind == core.MutationFromGitRepository {
		return slices.Concat(errs, pathInSource(from.Path, at.Child("path")), validateGitRef(from.Ref, at.Child("ref")))
	}
	if from.Ref != (core.GitRef{}) {
		errs = append(errs, field.Forbidden(at.Child("ref"), "may be set only when kind is GitRepository"))
	}
	return append(errs, optionalName(from.Path, at.Child("path"), func(key string, _ bool) []string { return utilvalidation.IsConfigMapKey(key) })...)
}

func validatePatchOperation(operation core.JSONPatchOperation, at *field.Path) field.ErrorList {
	errs := append(oneOf(operation.Op, at.Child("op"), "add", "remove", "replace", "move", "copy", "test"), pointer(operation.Path, at.Child("path"))...)
	switch operation.Op {
	case "move", "copy":
		errs = append(errs, pointer(operation.From, at.Child("from"))...)
	case "add", "replace", "test":
		if operation.Value == nil {
			errs = append(errs, field.Required(at.Child("value"), "op is "+operation.Op+", and null counts as no value"))
		}
	}
	return errs
}

func pointer(value string, at *field.Path) field.ErrorList {
	if !jsonPointer.MatchString(value) {
		return field.ErrorList{field.Invalid(at, value, "must be a JSON pointer such as /spec/replicas, with ~1 for a / and ~0 for a ~ in a key")}
	}
	return nil
}

func validateWaveStrategy(wave *core.WaveStrategy, at *field.Path) field.ErrorList {
	errs := append(
		optionalOneOf(wave.Strategy, at.Child("strategy"), core.WaitForApplied, core.WaitForHealthy, core.WaitForHealthyWithTimeout),
		positive(wave.Timeout, at.Child("timeout"))...)
	if wave.Strategy == core.WaitForHealthyWithTimeout && wave.Timeout == nil {
		errs = append(errs, field.Required(at.Child("timeout"), "strategy is "+string(wave.Strategy)))
	}
	return errs
}
