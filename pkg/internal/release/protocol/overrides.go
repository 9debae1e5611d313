package protocol

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// HasNoOptions reports whether a request to sync has no options.
func HasNoOptions(request core.SyncRequestSpec) bool {
	return equality.Semantic.DeepEqual(request, core.SyncRequestSpec{})
}

// OverridesContent reports whether a request names other sources, revisions or manifests than the Release's spec does.
func OverridesContent(request core.SyncRequestSpec) bool {
	return request.Revision != "" || len(request.Revisions)+len(SourcesOf(request))+len(request.Manifests) > 0
}

// RequestsOtherContent is OverridesContent for a stored request, which may be nil. Its manifests are stored in an attachment.
func RequestsOtherContent(request *core.Request) bool {
	return request != nil && request.Sync != nil && (request.ManifestsIn != "" || OverridesContent(*request.Sync))
}

// SourcesOf returns the sources that a request uses instead of the Release's.
func SourcesOf(request core.SyncRequestSpec) []core.SourceContent {
	if request.Source != nil {
		return []core.SourceContent{*request.Source}
	}
	return request.Sources
}

// IsPartial reports whether a sync applies only selected resources.
func IsPartial(overrides *core.SyncOverrides) bool {
	return overrides != nil && len(overrides.Resources) > 0
}

// Selects reports whether a sync may apply or prune an object. Only a partial sync leaves objects alone.
func Selects(overrides *core.SyncOverrides, ref manifest.Ref) bool {
	return !IsPartial(overrides) || ref.IsSelected(overrides.Resources)
}

// LeavesOut reports whether a sync does not apply a rendered object: the object is not selected, or it is a Sync hook and hooks are skipped.
func LeavesOut(overrides *core.SyncOverrides, object manifest.Object) bool {
	return !Selects(overrides, object.Ref) || object.PerSync != nil && SkipsHooks(overrides)
}

// SkipsHooks reports whether a sync was requested to run no hooks.
func SkipsHooks(overrides *core.SyncOverrides) bool {
	return IsPartial(overrides) || overrides != nil && overrides.NoHooks
}

// Policy returns the policy that a sync follows: the Release's syncPolicy, with the options that were requested for that one sync.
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
func WithContentOf(release *core.Release, request core.SyncRequestSpec) *core.Release {
	release = release.DeepCopy()
	spec := &release.Spec
	if sources := SourcesOf(*request.DeepCopy()); len(sources) > 0 {
		spec.Source, spec.Content, spec.Additional = sources[0].Source, sources[0].Content, sources[1:]
	}
	setRevision(&spec.Source, request.Revision)
	for i, revision := range request.Revisions {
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
