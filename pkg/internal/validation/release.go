package validation

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/Masterminds/semver/v3"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxHelmReleaseName is Helm's limit, which leaves a chart room to add a suffix.
const maxHelmReleaseName = 53

var commitHash = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)

// ValidateRelease checks all of a Release but its metadata and status.
func ValidateRelease(release *core.Release) field.ErrorList {
	spec := &release.Spec
	errs := slices.Concat(
		ValidateLifecycle(release),
		reference(spec.ClusterRef.Name, spec.ClusterRef.Namespace, release.Namespace, specPath.Child("clusterRef")),
		validateSource(&spec.Source, release.Namespace, specPath.Child("source")),
		validateContent(&spec.Content, specPath.Child("content")),
		optionalNamespace(spec.TargetNamespace, specPath.Child("targetNamespace")),
		validateSyncPolicy(&spec.SyncPolicy, specPath.Child("syncPolicy")),
		validateHealthAssessment(&spec.HealthAssessment, specPath.Child("healthAssessment")),
		atLeast(spec.RetentionPolicy.KeepHistory, 0, specPath.Child("retentionPolicy", "keepHistory")),
	)
	for i, mutation := range release.Mutations {
		errs = append(errs, validateMutation(&mutation, field.NewPath("mutations").Index(i))...)
	}
	return errs
}

// ValidateReleaseUpdate keeps a Release on its Cluster, where its inventory is.
func ValidateReleaseUpdate(release, old *core.Release) field.ErrorList {
	return apivalidation.ValidateImmutableField(release.Spec.ClusterRef.Name, old.Spec.ClusterRef.Name, specPath.Child("clusterRef", "name"))
}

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

func validateContent(content *core.Content, at *field.Path) field.ErrorList {
	errs := oneOf(content.Type, at.Child("type"), core.ContentHelm, core.ContentManifests)
	if len(errs) == 0 {
		errs = append(
			block(content.Helm != nil, at.Child("helm"), content.Type, core.ContentHelm),
			block(content.Manifests != nil, at.Child("manifests"), content.Type, core.ContentManifests)...)
	}
	if content.Helm != nil {
		errs = append(errs, validateHelm(content.Helm, at.Child("helm"))...)
	}
	if manifests := content.Manifests; manifests != nil {
		errs = append(errs, optionalNamespace(manifests.TargetNamespace, at.Child("manifests", "targetNamespace"))...)
		for i, name := range manifests.Paths {
			errs = append(errs, pathInSource(name, at.Child("manifests", "paths").Index(i))...)
		}
	}
	return errs
}

func validateHelm(helm *core.HelmContent, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		pathInSource(helm.Path, at.Child("path")),
		optionalName(helm.ReleaseName, at.Child("releaseName"), apivalidation.NameIsDNSSubdomain),
		optionalNamespace(helm.ReleaseNamespace, at.Child("releaseNamespace")),
		optionalOneOf(helm.DependencyMode, at.Child("dependencyMode"), core.DependenciesVendored),
	)
	if len(helm.ReleaseName) > maxHelmReleaseName {
		errs = append(errs, field.TooLong(at.Child("releaseName"), "", maxHelmReleaseName))
	}
	for i, values := range helm.Values {
		errs = append(errs, validateValues(values, at.Child("values").Index(i))...)
	}
	return errs
}

func validateValues(values core.HelmValues, at *field.Path) field.ErrorList {
	if errs := oneOf(values.Type, at.Child("type"), core.ValuesInline); len(errs) > 0 {
		return errs
	}
	if values.Inline != nil && !bytes.HasPrefix(values.Inline.Raw, []byte("{")) {
		return field.ErrorList{field.TypeInvalid(at.Child("inline"), field.OmitValueType{}, "must be an object")}
	}
	return block(values.Inline != nil, at.Child("inline"), values.Type, core.ValuesInline)
}

func validateSyncPolicy(policy *core.SyncPolicy, at *field.Path) field.ErrorList {
	backoff, backoffAt := policy.RetryBackoff, at.Child("retryBackoff")
	return slices.Concat(
		positive(policy.Interval, at.Child("interval")),
		positive(backoff.Initial, backoffAt.Child("initial")),
		positive(backoff.Max, backoffAt.Child("max")),
		atLeast(backoff.Factor, 1, backoffAt.Child("factor")),
		atLeast(backoff.Limit, 0, backoffAt.Child("limit")),
	)
}

func validateHealthAssessment(health *core.HealthAssessment, at *field.Path) field.ErrorList {
	var strict metavalidation.LabelSelectorValidationOptions
	return slices.Concat(
		metavalidation.ValidateLabelSelector(health.GlobalRuleSetSelector, strict, at.Child("globalRuleSetSelector")),
		metavalidation.ValidateLabelSelector(health.LocalRuleSetSelector, strict, at.Child("localRuleSetSelector")),
		positive(health.Deadline, at.Child("deadline")),
	)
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
