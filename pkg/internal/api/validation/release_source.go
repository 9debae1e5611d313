package validation

import (
	"regexp"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	commitHash = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	// tagOrDigest matches a tag, a digest, or tag@digest.
	tagOrDigest = regexp.MustCompile(`^(\w[\w.+-]{0,127}|(\w[\w.+-]{0,127}@)?(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}))$`)
	// withChartDigest matches version@digest, and captures the version.
	withChartDigest = regexp.MustCompile(`^(.+)@sha256:[0-9a-f]{64}$`)
)

func validateSource(source *core.Source, namespace string, fldPath *field.Path) field.ErrorList {
	errs := oneOf(source.Type, fldPath.Child("type"), core.SourceGitRepository, core.SourceHelmRegistry, core.SourceOCIRegistry)
	if len(errs) == 0 {
		errs = slices.Concat(
			unionMember(source.GitRepository != nil, fldPath.Child("gitRepository"), source.Type, core.SourceGitRepository),
			unionMember(source.HelmRegistry != nil, fldPath.Child("helmRegistry"), source.Type, core.SourceHelmRegistry),
			unionMember(source.OCIRegistry != nil, fldPath.Child("ociRegistry"), source.Type, core.SourceOCIRegistry),
		)
	}
	if git := source.GitRepository; git != nil {
		errs = append(errs, localReference(git.Name, git.Namespace, namespace, fldPath.Child("gitRepository"))...)
		errs = append(errs, validateGitRef(git.Ref, fldPath.Child("gitRepository", "ref"))...)
	}
	if helm := source.HelmRegistry; helm != nil {
		errs = append(errs, localReference(helm.Name, helm.Namespace, namespace, fldPath.Child("helmRegistry"))...)
		errs = append(errs, required(helm.Chart.Name, fldPath.Child("helmRegistry", "chart", "name"))...)
		errs = append(errs, optionalRange(withChartDigest.ReplaceAllString(helm.Chart.Version, "$1"), fldPath.Child("helmRegistry", "chart", "version"))...)
	}
	if oci := source.OCIRegistry; oci != nil {
		errs = append(errs, localReference(oci.Name, oci.Namespace, namespace, fldPath.Child("ociRegistry"))...)
		errs = append(errs, validateArtifact(oci.Artifact, fldPath.Child("ociRegistry", "artifact"))...)
	}
	return errs
}

func validateArtifact(artifact core.Artifact, fldPath *field.Path) field.ErrorList {
	errs := required(artifact.Name, fldPath.Child("name"))
	if artifact.Name != "" && !repositoryName.MatchString(artifact.Name) {
		errs = append(errs, field.Invalid(fldPath.Child("name"), artifact.Name, `must consist of lower-case letters and digits, separated by ".", "_", "-" or "/"`))
	}
	if !tagOrDigest.MatchString(artifact.Version) && optionalRange(artifact.Version, fldPath) != nil {
		errs = append(errs, field.Invalid(fldPath.Child("version"), artifact.Version, "must be a tag, a digest or a range of versions"))
	}
	return errs
}

func validateGitRef(ref core.GitRef, fldPath *field.Path) field.ErrorList {
	var errs field.ErrorList
	set := slices.DeleteFunc([]string{ref.Branch, ref.Tag, ref.Commit, ref.SemVer, ref.Revision}, func(value string) bool { return value == "" })
	if len(set) > 1 {
		errs = append(errs, field.Forbidden(fldPath, "set at most one of branch, tag, commit, semver and revision"))
	}
	if ref.Commit != "" && !commitHash.MatchString(ref.Commit) {
		errs = append(errs, field.Invalid(fldPath.Child("commit"), ref.Commit, "must be a full commit hash of 40 hexadecimal digits; for an abbreviated hash, use ref.revision"))
	}
	return append(errs, optionalRange(ref.SemVer, fldPath.Child("semver"))...)
}

func optionalRange(versions string, fldPath *field.Path) field.ErrorList {
	if _, err := semver.NewConstraint(versions); err != nil && versions != "" {
		return field.ErrorList{field.Invalid(fldPath, versions, `must be a semantic version or range, such as "1.2.3" or ">=1.2 <2": `+err.Error())}
	}
	return nil
}
