package renderer

import (
	"context"
	"errors"
	"slices"
	"strings"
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
	// retryPause follows a failure to reach a cluster, and the first failure to fetch.
	retryPause = 10 * time.Second
	// maxDoublings bounds the pause after further failures to fetch, each of which may cost a whole download.
	maxDoublings = 5
	// brokenPause follows a broken render, which only a change in the cluster could mend.
	brokenPause = time.Minute
)

// job fetches and renders what one origin stands for.
type job struct {
	*Renderer
	Order
	*gathered
	occasion occasion
	origin   string
	askedAt  time.Time
	// failures counts the earlier tries.
	failures int

	cancel func()
	done   chan struct{}
	result Result
}

// unreachable marks a failure that is not the fault of the inputs.
type unreachable struct{ error }

// run reports a panic as a failure of the render. The downloads that it uses stay on disk until ctx ends.
func (j *job) run(ctx context.Context) Result {
	result := Result{Origin: j.origin}
	if err := panics.Catch(func() error { j.fill(ctx, &result); return nil }); err != nil {
		result.Rendered, result.Failure, result.RetryAt = nil, failure(core.ReasonRenderFailed, err.Error()), time.Now().Add(brokenPause)
	}
	return result
}

func (j *job) fill(ctx context.Context, result *Result) {
	if contents := j.contents(); len(contents) > 0 {
		result.Commit = j.found[source.NeedOf(contents[0].Source)].Version.Revision
	}
	secrets := j.secrets()
	recipe, err := j.plan(ctx)
	if err == nil {
		result.Commit = recipe.parts[0].revision
		result.Rendered, err = j.obtain(ctx, recipe, secrets)
	}
	if err != nil {
		reason, pause := j.judge(err)
		result.Failure, result.RetryAt = failure(reason, secrets.blot(err.Error())), time.Now().Add(pause)
	}
}

func (j *job) judge(err error) (reason string, pause time.Duration) {
	if _, ok := errors.AsType[source.NotReady](err); ok {
		return core.ReasonSourceNotReady, retryPause << min(j.failures, maxDoublings)
	}
	if _, ok := errors.AsType[unreachable](err); ok {
		return core.ReasonClusterNotReady, retryPause
	}
	return core.ReasonRenderFailed, brokenPause
}

func knownInputs(release *core.Release) string {
	return ptr.Deref(release.Status.Render, core.RenderStatus{}).Inputs
}

// obtain returns the render of a recipe, from storage if it can. It returns nil if that is the one in the Release's status.
func (j *job) obtain(ctx context.Context, recipe *recipe, secrets *secrets) (*revision.Rendered, error) {
	inputs := recipe.inputs(j.Release)
	if knownInputs(j.Release) == inputs && protocol.PendingSyncRequest(j.Release) == nil {
		return nil, nil
	}
	rendered, err := j.stored(ctx, inputs)
	var isPast bool
	if err == nil && rendered != nil {
		isPast, err = j.isInstallOfThePast(ctx, rendered, recipe)
	}
	if err == nil && (rendered == nil || isPast) {
		rendered, err = j.render(ctx, recipe, secrets)
	}
	if err != nil {
		return nil, err
	}
	rendered.Inputs, rendered.Revision = inputs, recipe.parts[0].revision
	return rendered, nil
}

// stored returns the render that was made from these inputs before, if it is still kept.
func (j *job) stored(ctx context.Context, inputs string) (*revision.Rendered, error) {
	known := ptr.Deref(j.Release.Status.Render, core.RenderStatus{})
	candidates := append(slices.Clone(j.Current.History),
		revision.Past{Number: j.Current.Number, Inputs: j.Current.Inputs}, revision.Past{Number: known.Number, Inputs: known.Inputs})
	for _, past := range slices.Backward(candidates) {
		if past.Inputs != inputs {
			continue
		}
		content, err := j.revisions.Read(ctx, j.Release, past.Number)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, unreachable{err}
		}
		// The next sync's revision may have been replaced since the status named it.
		if err == nil && (content.Inputs == inputs || known.Inputs == inputs && content.Render.Ref == known.RenderRef) {
			return &content.Rendered, nil
		}
	}
	return nil, nil
}

// isInstallOfThePast reports whether going back to a stored render would repeat what a chart does only on install,
// and leave out what it does on upgrade.
func (j *job) isInstallOfThePast(ctx context.Context, stored *revision.Rendered, recipe *recipe) (bool, error) {
	if !stored.ForInstall || j.Release.Status.LastSuccessful == nil || stored.Render.Ref == protocol.DeployedSync(j.Release).RenderRef {
		return false, nil
	}
	for _, p := range recipe.parts {
		if tells, err := j.tellsInstallFromUpgrade(ctx, p); tells || err != nil {
			return tells, err
		}
	}
	return false, nil
}

// tellsInstallFromUpgrade takes it that a chart does if it has an archive or a download, which cannot be searched.
func (j *job) tellsInstallFromUpgrade(ctx context.Context, p *part) (bool, error) {
	if p.plan.Content.Helm == nil {
		return false, nil
	}
	if len(p.plan.Missing) > 0 || slices.ContainsFunc(p.plan.Files, func(name string) bool { return strings.HasSuffix(name, ".tgz") }) {
		return true, nil
	}
	return j.Pool.Mentions(ctx, p.plan, "IsInstall", "IsUpgrade")
}
