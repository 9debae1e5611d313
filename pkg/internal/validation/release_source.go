package validation

import (
	"regexp"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var commitHash = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)

func validateSource(source *core.Source, namespace string, at *field.Path) field.ErrorList {
	errs := oneOf(source.Type, at.Child("type"), core.SourceGitRepository)
	if len(errs) == 0 {
		errs = block(source.GitRepository != nil, at.Child("gitRepository"), source.Type, core.SourceGitRepository)
	}
	if git := source.GitRepository; git != nil {
		errs = append(errs, reference(git.Name, git.Namespace, namespace, at.Child("gitRepository"))...)
		errs = append(errs, validateGitRef(git.Ref, at.Child("gitRepository", "ref"))...)
	}
	return errs
}

func validateGitRef(ref core.GitRef, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	set := slices.DeleteFunc([]string{ref.Branch, ref.Tag, ref.Commit, ref.SemVer}, func(value string) bool { return value == "" })
	if len(set) > 1 {
		errs = append(errs, field.Forbidden(at, "set at most one of branch, tag, commit and semver"))
	}
	if ref.Commit != "" && !commitHash.MatchString(ref.Commit) {
		errs = append(errs, field.Invalid(at.Child("commit"), ref.Commit, "must be a full hash of 40 hexadecimal digits"))
	}
	if ref.SemVer != "" {
		if _, err := semver.NewConstraint(ref.SemVer); err != nil {
			errs = append(errs, field.Invalid(at.Child("semver"), ref.SemVer, err.Error()))
		}
	}
	return errs
}
