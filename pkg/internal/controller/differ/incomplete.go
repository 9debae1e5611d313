package differ

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// findings are what a restricted diff knows about its own limits.
type findings struct {
	// hasGaps means that the render did without an input, or that an object was not compared with the cluster.
	hasGaps bool
	// hasDeployedInputs means that the version changes no file that the render reads.
	hasDeployedInputs bool
	sawDrift          bool
}

// isIncomplete reports whether a sync could make changes that a restricted diff does not show.
//
// The gaps do not matter if the Release is up to date and the version changes none of its inputs. Without this exception, a Release
// with a Secret would never get the answer "no changes", and pipelines would have to ignore the difference.
func isIncomplete(release *core.Release, deployed *revision.Content, found findings) bool {
	render := release.Status.Render
	isUpToDate := render != nil && render.ObservedGeneration == release.Generation && render.Failure == nil && render.RenderRef == deployed.Render.Ref &&
		isFullyApplied(release) && release.Status.Objects.Drift.Count == 0 && !found.sawDrift
	return hasUnsyncedRender(release, deployed) || found.hasGaps && (!found.hasDeployedInputs || !isUpToDate)
}

func hasUnsyncedRender(release *core.Release, deployed *revision.Content) bool {
	render := release.Status.Render
	return render != nil && render.RenderRef != "" && deployed.Number > 0 && render.RenderRef != deployed.Render.Ref
}

// isFullyApplied reports whether the current sync has applied all its waves.
func isFullyApplied(release *core.Release) bool {
	return protocol.CurrentSync(release).Number == protocol.DeployedSync(release).Number && protocol.Reached(release, core.StagePrune)
}
