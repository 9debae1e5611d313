package differ

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// A restricted render has no secret values, but the other side of its diff could: a live Deployment may contain a password from
// a Secret, and a branch can name any object that the Cluster's identity may read. Even a masked diff of a Secret would show
// whether a guess is right.
//
// So the deployed version is rendered too, with the same restrictions. This render is the baseline, and both sides of every diff
// come from these two renders. The cluster is only asked about the objects that come out of the baseline exactly as they were
// deployed: see restricted_live.go.

// compareRestricted returns the content of a sync of the restricted render.
func (c *comparison) compareRestricted(ctx context.Context) (*revision.Content, error) {
	deployed, err := c.readRevision(ctx, protocol.DeployedSync(c.release).Number)
	if err != nil {
		return nil, err
	}
	c.proposal.Pool = c.config.RestrictedPool
	kind := core.SyncInstall
	if c.release.Status.LastSuccessful != nil || protocol.CurrentSync(c.release).Kind == core.SyncUpgrade {
		kind = core.SyncUpgrade
	}
	rendered, err := c.renderRestricted(ctx, c.proposal, kind)
	if err != nil {
		return nil, err
	}
	c.result.Warnings = append(c.result.Warnings, rendered.Warnings...)
	baseline, err := c.renderBaseline(ctx, deployed)
	if err != nil {
		return nil, fmt.Errorf("rendering the deployed %s for comparison: %w", text.DescribeRevision(deployed.Revision), err)
	}
	if rendered.Inputs == baseline.Inputs {
		// A sync would not render the same inputs again, and so would generate no new random values.
		rendered.Render = baseline.Render
	}
	// Only the baseline goes into the content, or a hook's condition on sync.changed could confirm a guess of a secret value.
	next := c.successor(rendered, &revision.Content{}, baseline)
	c.result.NewRender = rendered.Render.Ref != baseline.Render.Ref

	before, after := comparedObjects(baseline), comparedObjects(next)
	public := publicObjects(c.release, comparedObjects(deployed), before)
	if c.result.Objects, err = view.CompareRenders(before, after, c.release.Spec.SyncPolicy.Prune, c.masker); err != nil {
		return nil, err
	}
	sawDrift, err := c.checkInCluster(ctx, next, before, public)
	if err != nil {
		return nil, err
	}
	hidden := describeHidden(comparedObjects(deployed), before, public)
	if hidden != "" {
		c.warn("%s", hidden)
	}
	if hasUnsyncedRender(c.release, deployed) {
		c.warn("the Release has a render that has not been synced, so a sync may make changes that this diff does not show")
	}
	// The baseline has the deployed revision only of spec.source.
	_, replacesMain := c.proposal.Replacements[source.QueryFor(c.release.Spec.Source)]
	c.result.Incomplete = isIncomplete(c.release, deployed, findings{
		hasGaps: rendered.Incomplete || hidden != "", hasDeployedInputs: replacesMain && rendered.Inputs == baseline.Inputs, sawDrift: sawDrift,
	})
	// A sync that has begun in the meantime may have put a secret value into an object that was public.
	return next, c.checkNoSyncHasBegun(ctx)
}

// renderRestricted falls back to an install, because many charts reject an upgrade in which lookup does not find their passwords.
func (c *comparison) renderRestricted(ctx context.Context, job renderer.OneOff, kind core.SyncKind) (*revision.Rendered, error) {
	rendered, err := job.Restricted(ctx, c.destination.Target, kind)
	if err == nil || kind == core.SyncInstall {
		return rendered, err
	}
	rendered, installErr := job.Restricted(ctx, c.destination.Target, core.SyncInstall)
	if installErr != nil {
		return nil, err
	}
	rendered.Incomplete = true
	rendered.Warnings = append(rendered.Warnings, fmt.Sprintf("the chart was rendered as for an install, because the render for an upgrade failed: %v", err))
	return rendered, nil
}

// renderBaseline renders the deployed revision of spec.source. The result is empty if nothing has been deployed.
func (c *comparison) renderBaseline(ctx context.Context, deployed *revision.Content) (*revision.Content, error) {
	if deployed.Number == 0 {
		return deployed, nil
	}
	main, _, err := selectSource(renderer.QueriesOf(c.release), "")
	if err != nil {
		return nil, err
	}
	job := c.proposal
	job.Replacements = replace(main, renderer.Replacement{Revision: deployed.Revision})
	// A chart can read the number of its sync as .Release.Revision.
	job.Release = c.release.DeepCopy()
	job.Release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: deployed.Number - 1}}
	kind := core.SyncUpgrade
	if deployed.ForInstall {
		kind = core.SyncInstall
	}
	rendered, err := c.renderRestricted(ctx, job, kind)
	if err != nil {
		return nil, err
	}
	return &revision.Content{Rendered: *rendered, Number: deployed.Number}, nil
}

// publicObjects returns the objects that a restricted diff may look for in the cluster.
func publicObjects(release *core.Release, deployed, baseline []manifest.Object) sets.Set[manifest.ID] {
	public := sets.New[manifest.ID]()
	if !isFullyApplied(release) {
		// The live objects may come from another render than the deployed one.
		return public
	}
	digests := map[manifest.ID]string{}
	for _, object := range deployed {
		digests[object.ID()] = object.Digest
	}
	for _, object := range baseline {
		if digest, isDeployed := digests[object.ID()]; isDeployed && digest == object.Digest && !object.Is(manifest.Secret) {
			public.Insert(object.ID())
		}
	}
	return public
}

// describeHidden says which objects were not compared with the cluster. It only counts those that are not in the baseline,
// because their names may come from a Secret.
func describeHidden(deployed, baseline []manifest.Object, public sets.Set[manifest.ID]) string {
	var names []string
	unknown := sets.New[manifest.ID]()
	for _, object := range deployed {
		unknown.Insert(object.ID())
	}
	for _, object := range baseline {
		if unknown.Delete(object.ID()); !public.Has(object.ID()) {
			names = append(names, object.String())
		}
	}
	var warning string
	if len(names) > 0 {
		warning = "these objects may contain secret values, unsynced changes or changes by others, so they were compared with a restricted render of the deployed " +
			"version instead of the cluster: " + text.List(names)
	}
	if len(unknown) > 0 {
		if warning != "" {
			warning += "; "
		}
		warning += fmt.Sprintf("the restricted render does not have %d of the deployed objects, so their changes are not shown", len(unknown))
	}
	return warning
}
