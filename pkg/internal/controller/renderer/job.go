package renderer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

const (
	// retryDelay is the delay after a failure to reach a cluster, and after the first failure to download a source.
	retryDelay = 10 * time.Second
	// maxDoublings limits the exponential backoff after repeated download failures. The delay grows because each attempt may
	// download the whole source again.
	maxDoublings = 5
	// renderFailedDelay is the delay after a render has failed. It is long because, with the same inputs, only a change in the
	// target cluster can make the render succeed.
	renderFailedDelay = time.Minute
)

// job downloads and renders the inputs of one origin digest, in the background.
type job struct {
	*Renderer
	Request
	*resolvedInputs
	trigger   pollTrigger
	origin    string
	createdAt time.Time
	// failures is the number of earlier attempts.
	failures int
	// oneOff is empty for the job of a sync.
	oneOff oneOffInputs
	// downloaded maps each source.Query that has been downloaded to its filetree.Description. Render workers add to it too.
	downloaded *sync.Map
	// standIns is set only in the copy of a job that renderWithStandIns makes.
	standIns map[string]string

	cancel, endTurn, skipQueue func()
	// started is closed when the job no longer waits for its turn, and done when it has its result.
	started, done chan struct{}
	result        Result
}

// unreachableError is a failure to read from a cluster. It does not mean that anything is wrong with the inputs.
type unreachableError struct{ error }

// run runs the job. A panic is reported as a render failure. The downloaded files stay on disk until ctx is cancelled.
func (j *job) run(ctx context.Context) Result {
	result := Result{Origin: j.origin}
	if err := panics.Catch(func() error { j.execute(ctx, &result); return nil }); err != nil {
		result.Rendered, result.Failure, result.RetryAt = nil, failure(core.ReasonRenderFailed, err.Error()), time.Now().Add(renderFailedDelay)
	}
	if result.Sources = j.sourceRevisions(); result.Rendered != nil {
		result.Rendered.Sources = result.Sources
	}
	return result
}

func (j *job) execute(ctx context.Context, result *Result) {
	if contents := j.contents(); len(contents) > 0 {
		result.Commit = j.versions[source.QueryFor(contents[0].Source)].Version.Revision
	}
	secrets := j.newRedactor()
	plan, err := j.buildPlan(ctx)
	if err == nil {
		result.Commit = plan.parts[0].revision
		result.Rendered, err = j.loadOrRender(ctx, plan, secrets)
	}
	if err != nil {
		reason, delay := j.classifyError(err)
		result.Failure, result.RetryAt = failure(reason, secrets.redact(err.Error())), time.Now().Add(delay)
	}
}

// classifyError returns the condition reason for an error, and the delay before the next attempt.
func (j *job) classifyError(err error) (reason string, delay time.Duration) {
	if _, ok := errors.AsType[source.NotReadyError](err); ok {
		return core.ReasonSourceNotReady, retryDelay << min(j.failures, maxDoublings)
	}
	if _, ok := errors.AsType[unreachableError](err); ok {
		return core.ReasonClusterNotReady, retryDelay
	}
	return core.ReasonRenderFailed, renderFailedDelay
}

func inputsInStatus(release *core.Release) string {
	return ptr.Deref(release.Status.Render, core.RenderStatus{}).Inputs
}

// loadOrRender returns the render for a plan. It reuses a stored render if there is one. It returns nil if the render in the
// Release's status is still current and no sync request is pending.
func (j *job) loadOrRender(ctx context.Context, plan *renderPlan, secrets *redactor) (*revision.Rendered, error) {
	inputs := plan.inputs(j.Release)
	if inputsInStatus(j.Release) == inputs && protocol.PendingSyncRequest(j.Release) == nil {
		return nil, nil
	}
	rendered, err := j.loadStored(ctx, inputs)
	var isOutdated bool
	if err == nil && rendered != nil {
		isOutdated, err = j.isOutdated(ctx, rendered, plan, inputs)
	}
	if err == nil && (rendered == nil || isOutdated) {
		rendered, err = j.render(ctx, plan, secrets)
	}
	if err != nil {
		return nil, err
	}
	rendered.Inputs, rendered.Revision = inputs, plan.parts[0].revision
	return rendered, nil
}

// loadStored returns the stored render that was made from the same inputs, or nil if there is none.
func (j *job) loadStored(ctx context.Context, inputs string) (*revision.Rendered, error) {
	status := ptr.Deref(j.Release.Status.Render, core.RenderStatus{})
	candidates := append(slices.Clone(j.Current.History),
		revision.Past{Number: j.Current.Number, Inputs: j.Current.Inputs}, revision.Past{Number: status.Number, Inputs: status.Inputs})
	for _, past := range slices.Backward(candidates) {
		if past.Inputs != inputs {
			continue
		}
		content, err := j.revisions.Read(ctx, j.Release, past.Number)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, unreachableError{err}
		}
		// Check the content, because the ReleaseRevision of the next sync may have been replaced after the status was written.
		if err == nil && (content.Inputs == inputs || status.Inputs == inputs && content.Render.Ref == status.RenderRef) {
			return &content.Rendered, nil
		}
	}
	return nil, nil
}

// isOutdated reports whether a stored render must not be reused, although the inputs have produced its renderRef.
func (j *job) isOutdated(ctx context.Context, stored *revision.Rendered, plan *renderPlan, inputs string) (bool, error) {
	request := protocol.PendingSyncRequest(j.Release)
	if request != nil && request.Sync != nil && request.Sync.Refresh {
		return true, nil
	}
	// A sync of selected resources would leave the rest of a new render to an automatic sync that nobody has asked for.
	isFullRequest := request != nil && (request.Sync == nil || !protocol.IsPartial(&request.Sync.SyncOverrides))
	if isFullRequest && stored.Inputs != inputs {
		// These inputs gave the same renderRef as earlier ones, so their render was not stored. The chart's tests may differ.
		return true, nil
	}
	// Returning to the render of the current sync starts no sync, and a change in the cluster alone must not start one.
	if isFullRequest || stored.Render.Ref != protocol.CurrentSync(j.Release).RenderRef {
		if changed, err := j.hasClusterChanged(ctx, stored); changed || err != nil {
			return changed, err
		}
	}
	return j.needsUpgradeRender(ctx, stored, plan)
}

// hasClusterChanged reports whether the capabilities or a lookup would now give a stored render another answer.
func (j *job) hasClusterChanged(ctx context.Context, stored *revision.Rendered) (bool, error) {
	if use := stored.Reads.Capabilities; !use.IsZero() {
		capabilities, err := j.Target.Capabilities(j.createdAt)
		if err != nil {
			return false, unreachableError{err}
		}
		if capabilitiesDigest(use, capabilities, &stored.Render) != stored.Reads.CapabilitiesDigest {
			return true, nil
		}
	}
	return HaveLookupsChanged(ctx, j.Target, j.Release, stored), nil
}

// needsUpgradeRender reports whether a stored render must not be reused because it was rendered for the first install. Going back
// to that render would repeat what the chart does only on install, and skip what it does on upgrade.
func (j *job) needsUpgradeRender(ctx context.Context, stored *revision.Rendered, plan *renderPlan) (bool, error) {
	if !stored.ForInstall || j.Release.Status.LastSuccessful == nil || stored.Render.Ref == protocol.DeployedSync(j.Release).RenderRef {
		return false, nil
	}
	for _, p := range plan.parts {
		if depends, err := j.dependsOnInstallOrUpgrade(ctx, p); depends || err != nil {
			return depends, err
		}
	}
	return false, nil
}

// dependsOnInstallOrUpgrade reports whether a chart may use .Release.IsInstall or .Release.IsUpgrade. It assumes so if the chart
// contains a .tgz archive or has dependencies to download, because those cannot be searched.
func (j *job) dependsOnInstallOrUpgrade(ctx context.Context, p *part) (bool, error) {
	if p.plan.Content.Helm == nil {
		return false, nil
	}
	if len(p.plan.MissingDependencies) > 0 || slices.ContainsFunc(p.plan.Files, func(name string) bool { return strings.HasSuffix(name, ".tgz") }) {
		return true, nil
	}
	return j.Pool.Mentions(ctx, p.plan, "IsInstall", "IsUpgrade")
}
