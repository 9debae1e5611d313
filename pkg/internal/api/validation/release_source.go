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
)

func validateSource(source *core.Source, namespace string, at *field.Path) field.ErrorList {
	errs := oneOf(source.Type, at.Child("type"), core.SourceGitRepository, core.SourceHelmRegistry, core.SourceOCIRegistry)
	if len(errs) == 0 {
		errs = slices.Concat(
			block(source.GitRepository != nil, at.Child("gitRepository"), source.Type, core.SourceGitRepository),
			block(source.HelmRegistry != nil, at.Child("helmRegistry"), source.Type, core.SourceHelmRegistry),
			block(source.OCIRegistry != nil, at.Child("ociRegistry"), source.Type, core.SourceOCIRegistry),
		)
	}
	if git := source.GitRepository; git != nil {
		errs = append(errs, reference(git.Name, git.Namespace, namespace, at.Child("gitRepository"))...)
		errs = append(errs, validateGitRef(git.Ref, at.Child("gitRepository", "ref"))...)
	}
	if helm := source.HelmRegistry; helm != nil {
		errs = append(errs, reference(helm.Name, helm.Namespace, namespace, at.Child("helmRegistry"))...)
		errs = append(errs, required(helm.Chart.Name, at.Child("helmRegistry", "chart", "name"))...)
		errs = append(errs, optionalRange(helm.Chart.Version, at.Child("helmRegistry", "chart", "version"))...)
	}
	if oci := source.OCIRegistry; oci != nil {
		errs = append(errs, reference(oci.Name, oci.Namespace, namespace, at.Child("ociRegistry"))...)
		errs = append(errs, validateArtifact(oci.Artifact, at.Child("ociRegistry", "artifact"))...)
	}
	return errs
}

func validateArtifact(artifact core.Artifact, at *field.Path) field.ErrorList {
	errs := required(artifact.Name, at.Child("name"))
	if artifact.Name != "" && !repositoryName.MatchString(artifact.Name) {
		errs = append(errs, field.Invalid(at.Child("name"), artifact.Name, "must be lower-case letters and digits, joined by . _ - or /"))
	}
	if !tagOrDigest.MatchString(artifact.Version) && optionalRange(artifact.Version, at) != nil {
		errs = append(errs, field.Invalid(at.Child("version"), artifact.Version, "must be a tag, a digest or a range of versions"))
	}
	return errs
}

func validateGitRef(ref core.GitRef, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	set := slices.DeleteFunc([]string{ref.Branch, ref.Tag, ref.Commit, ref.SemVer, ref.Revision}, func(value string) bool { return value == "" })
	if len(set) > 1 {
		errs = append(errs, field.Forbidden(at, "set at most one of branch, tag, commit, semver and revision"))
	}
	if ref.Commit != "" && !commitHash.MatchString(ref.Commit) {
		errs = append(errs, field.Invalid(at.Child("commit"), ref.Commit, "must be a full hash of 40 hexadecimal digits"))
	}
	return append(errs, optionalRange(ref.SemVer, at.Child("semver"))...)
}

func optionalRange(versions string, at *field.Path) field.ErrorList {
	if _, err := semver.NewConstraint(versions); err != nil && versions != "" {
		return field.ErrorList{field.Invalid(at, versions, err.Error())}
	}
	return nil
}
