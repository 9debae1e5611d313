package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	maxIncludedPaths  = 100
	maxIncludedLength = 256
	maxRevisionLength = 1024
)

// ValidateDiffRequest validates the body of a POST to releases/diffrequest.
func ValidateDiffRequest(request *core.DiffRequest) field.ErrorList {
	spec := &request.Spec
	if request.Continue != "" {
		return validateContinue(request.Continue, equality.Semantic.DeepEqual(spec, &core.DiffRequestSpec{}))
	}
	errs := slices.Concat(
		optionalName(spec.Source, specPath.Child("source"), apivalidation.NameIsDNSSubdomain),
		maxLength(spec.Revision, maxRevisionLength, specPath.Child("revision")),
	)
	if (spec.Revision != "") == (len(spec.Files) > 0) {
		errs = append(errs, field.Forbidden(specPath, "set exactly one of revision and files"))
	}
	if len(spec.Files) > protocol.MaxDiffFiles {
		errs = append(errs, field.TooLong(specPath.Child("files"), "", protocol.MaxDiffFiles))
	}
	fldPath := specPath.Child("include")
	switch {
	case len(spec.Include) > 0 && len(spec.Files) == 0:
		return append(errs, field.Forbidden(fldPath, "may be set only together with files"))
	case len(spec.Include) > maxIncludedPaths:
		return append(errs, field.TooMany(fldPath, len(spec.Include), maxIncludedPaths))
	}
	for i, name := range spec.Include {
		errs = slices.Concat(errs, required(name, fldPath.Index(i)), maxLength(name, maxIncludedLength, fldPath.Index(i)), pathInSource(name, fldPath.Index(i)))
	}
	return errs
}

// ValidateDiffTask validates a DiffTask. Its request has already been validated as a DiffRequest.
func ValidateDiffTask(task *core.DiffTask) field.ErrorList {
	return validateTask(task.Spec.ReleaseName, task.Spec.ReleaseUID, task.Spec.User)
}

// validateContinue validates a request that asks for the result of an earlier request.
func validateContinue(token string, specIsEmpty bool) field.ErrorList {
	errs := optionalName(token, field.NewPath("continue"), apivalidation.NameIsDNSSubdomain)
	if !specIsEmpty {
		errs = append(errs, field.Forbidden(specPath, "must be empty if continue is set"))
	}
	return errs
}

func validateTask(releaseName string, releaseUID types.UID, user string) field.ErrorList {
	return slices.Concat(
		required(releaseName, specPath.Child("releaseName")),
		required(string(releaseUID), specPath.Child("releaseUID")),
		required(user, specPath.Child("user")),
	)
}
