package protocol

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// IsPlain is true of a request for a sync like any other.
func IsPlain(asked core.SyncRequestSpec) bool {
	return equality.Semantic.DeepEqual(asked, core.SyncRequestSpec{})
}

// OverridesContent is true of a request for something other than what the Release's spec produces.
func OverridesContent(asked core.SyncRequestSpec) bool {
	return asked.Revision != "" || len(asked.Revisions)+len(SourcesOf(asked))+len(asked.Manifests) > 0
}

// SourcesOf returns the sources that a request puts in place of the Release's.
func SourcesOf(asked core.SyncRequestSpec) []core.SourceContent {
	if asked.Source != nil {
		return []core.SourceContent{*asked.Source}
	}
	return asked.Sources
}

// IsPartial is true of a sync of chosen resources.
func IsPartial(overrides *core.SyncOverrides) bool {
	return overrides != nil && len(overrides.Resources) > 0
}

// SkipsHooks is true of a sync that was asked to run no hook.
func SkipsHooks(overrides *core.SyncOverrides) bool {
	return IsPartial(overrides) || overrides != nil && overrides.NoHooks
}

// Policy returns the policy that a sync follows: the Release's, but for what was asked of that one sync.
func Policy(release *core.Release, overrides *core.SyncOverrides) core.SyncPolicy {
	policy := release.Spec.SyncPolicy
	if overrides != nil {
		policy.Prune.Orphaned = ptr.Deref(overrides.Prune, policy.Prune.Orphaned)
		policy.Options = ptr.Deref(overrides.SyncOptions, policy.Options)
		policy.Options.Recreate = policy.Options.Recreate || overrides.Force
		policy.CreateNamespace = cmp.Or(overrides.CreateNamespace, policy.CreateNamespace)
		policy.RetryBackoff = ptr.Deref(overrides.Retry, policy.RetryBackoff)
	}
	return policy
}

// WithContentOf returns a copy of the Release that has the sources and the revisions that a request asks for.
func WithContentOf(release *core.Release, asked core.SyncRequestSpec) *core.Release {
	release = release.DeepCopy()
	spec := &release.Spec
	if sources := SourcesOf(*asked.DeepCopy()); len(sources) > 0 {
		spec.Source, spec.Content, spec.Additional = sources[0].Source, sources[0].Content, sources[1:]
	}
	setRevision(&spec.Source, asked.Revision)
	for i, revision := range asked.Revisions {
		if i == 0 {
			setRevision(&spec.Source, revision)
		} else if i <= len(spec.Additional) {
			setRevision(&spec.Additional[i-1].Source, revision)
		}
	}
	return release
}

func setRevision(source *core.Source, revision string) {
	switch {
	case revision == "":
	case source.GitRepository != nil:
		source.GitRepository.Ref = core.GitRef{Revision: revision}
	case source.HelmRegistry != nil:
		source.HelmRegistry.Chart.Version = revision
	case source.OCIRegistry != nil:
		source.OCIRegistry.Artifact.Version = revision
	}
}
