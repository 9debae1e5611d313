package hook

import core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"

// helmSettings returns the Helm content whose hookTimeout and waitBeforePostHooks apply to the rendered hooks. The API server makes
// sure that all Helm contents of a Release agree on them. They are read from the spec and not from the render, so that a change
// applies to the current sync and does not start a new one.
func helmSettings(release *core.Release) *core.HelmContent {
	if helm := release.Spec.Content.Helm; helm != nil {
		return helm
	}
	for i := range release.Spec.Additional {
		if helm := release.Spec.Additional[i].Content.Helm; helm != nil {
			return helm
		}
	}
	return &core.HelmContent{}
}
