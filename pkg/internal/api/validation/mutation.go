package validation

import (
	"regexp"
	"slices"

	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// textMutations are the mutation types that read templates or expressions from the fields inline and from.
var textMutations = []core.MutationType{core.MutationStrategicMergePatch, core.MutationGoTemplate, core.MutationCELTransform}

// jsonPointer matches a JSON pointer (RFC 6901). It does not match the empty pointer, because a patch may not replace a complete
// object.
var jsonPointer = regexp.MustCompile(`^/([^~]|~[01])*$`)

// ValidateMutations validates a Release's mutations. As with hooks, their templates and expressions are not compiled here.
func ValidateMutations(release *core.Release) field.ErrorList {
	var errs field.ErrorList
	for i, mutation := range release.Mutations {
		errs = append(errs, validateMutation(&mutation, release.Namespace, field.NewPath("mutations").Index(i))...)
	}
	return errs
}

func validateMutation(mutation *core.Mutation, namespace string, fldPath *field.Path) field.ErrorList {
	if errs := oneOf(mutation.Type, fldPath.Child("type"), append(slices.Clip(textMutations), core.MutationJSONPatch, core.MutationSyncWave)...); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		unionMember(len(mutation.Patches) > 0, fldPath.Child("patches"), mutation.Type, core.MutationJSONPatch),
		unionMember(mutation.WaveStrategy != nil, fldPath.Child("waveStrategy"), mutation.Type, core.MutationSyncWave),
		validateMutationTexts(mutation, namespace, fldPath))
	for i, operation := range mutation.Patches {
		errs = append(errs, validatePatchOperation(operation, fldPath.Child("patches").Index(i))...)
	}
	if mutation.WaveStrategy != nil {
		errs = append(errs, validateWaveStrategy(mutation.WaveStrategy, fldPath.Child("waveStrategy"))...)
	}
	return errs
}

func validateMutationTexts(mutation *core.Mutation, namespace string, fldPath *field.Path) field.ErrorList {
	const forbiddenMessage = "may be set only when type is strategicMergePatch, goTemplate or celTransform"
	switch isTextMutation := slices.Contains(textMutations, mutation.Type); {
	case !isTextMutation && len(mutation.Inline) > 0:
		return field.ErrorList{field.Forbidden(fldPath.Child("inline"), forbiddenMessage)}
	case !isTextMutation && mutation.From != nil:
		return field.ErrorList{field.Forbidden(fldPath.Child("from"), forbiddenMessage)}
	case mutation.From != nil:
		return validateMutationSource(mutation.From, namespace, fldPath.Child("from"))
	case isTextMutation && len(mutation.Inline) == 0:
		return field.ErrorList{field.Required(fldPath.Child("inline"), "inline or from must be set when type is "+string(mutation.Type))}
	}
	return nil
}

func validateMutationSource(from *core.MutationSource, namespace string, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		oneOf(from.Kind, fldPath.Child("kind"), core.MutationFromConfigMap, core.MutationFromSecret, core.MutationFromGitRepository),
		localReference(from.Name, from.Namespace, namespace, fldPath),
		required(from.Path, fldPath.Child("path")))
	if from.Kind == core.MutationFromGitRepository {
		return slices.Concat(errs, pathInSource(from.Path, fldPath.Child("path")), validateGitRef(from.Ref, fldPath.Child("ref")))
	}
	if from.Ref != (core.GitRef{}) {
		errs = append(errs, field.Forbidden(fldPath.Child("ref"), "may be set only when kind is GitRepository"))
	}
	return append(errs, optionalName(from.Path, fldPath.Child("path"), func(key string, _ bool) []string { return utilvalidation.IsConfigMapKey(key) })...)
}

func validatePatchOperation(operation core.JSONPatchOperation, fldPath *field.Path) field.ErrorList {
	errs := append(oneOf(operation.Op, fldPath.Child("op"), "add", "remove", "replace", "move", "copy", "test"), pointer(operation.Path, fldPath.Child("path"))...)
	switch operation.Op {
	case "move", "copy":
		errs = append(errs, pointer(operation.From, fldPath.Child("from"))...)
	case "add", "replace", "test":
		if operation.Value == nil {
			errs = append(errs, field.Required(fldPath.Child("value"), "must be set, and not null, when op is "+operation.Op))
		}
	}
	return errs
}

func pointer(value string, fldPath *field.Path) field.ErrorList {
	if !jsonPointer.MatchString(value) {
		return field.ErrorList{field.Invalid(fldPath, value, "must be a JSON pointer such as /spec/replicas; in a key, write ~1 for / and ~0 for ~")}
	}
	return nil
}

func validateWaveStrategy(wave *core.WaveStrategy, fldPath *field.Path) field.ErrorList {
	errs := append(
		optionalOneOf(wave.Strategy, fldPath.Child("strategy"), core.WaitForApplied, core.WaitForHealthy, core.WaitForHealthyWithTimeout),
		positive(wave.Timeout, fldPath.Child("timeout"))...)
	if wave.Strategy == core.WaitForHealthyWithTimeout && wave.Timeout == nil {
		errs = append(errs, field.Required(fldPath.Child("timeout"), "must be set when strategy is "+string(wave.Strategy)))
	}
	return errs
}
