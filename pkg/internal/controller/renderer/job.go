package renderer

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/revision"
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

func (j *job) run(ctx context.Context) Result {
	result := Result{Origin: j.origin}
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
	return result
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
	if knownInputs(j.Release) == inputs && lifecycle.PendingSyncRequest(j.Release) == nil {
		return nil, nil
	}
	rendered, err := j.stored(ctx, inputs)
	if err == nil && (rendered == nil || isInstallOfThePast(j.Release, rendered, recipe)) {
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

// isInstallOfThePast is true if going back to a stored render would repeat what a chart does only on install,
// and leave out what it does on upgrade.
func isInstallOfThePast(release *core.Release, stored *revision.Rendered, recipe *recipe) bool {
	return stored.ForInstall && release.Status.LastSuccessful != nil && stored.Render.Ref != lifecycle.DeployedSync(release).RenderRef &&
		slices.ContainsFunc(recipe.parts, tellsInstallFromUpgrade)
}

// tellsInstallFromUpgrade takes it that a chart does if it has an archive or a download, which cannot be searched.
func tellsInstallFromUpgrade(p *part) bool {
	if p.plan.Content.Helm == nil {
		return false
	}
	for name, data := range p.plan.Files {
		if strings.HasSuffix(name, ".tgz") || bytes.Contains(data, []byte("IsInstall")) || bytes.Contains(data, []byte("IsUpgrade")) {
			return true
		}
	}
	return len(p.plan.Missing) > 0
}
