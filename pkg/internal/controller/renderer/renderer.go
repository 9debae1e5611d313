// Package renderer turns a Release's inputs into a render, away from the syncer's workers.
package renderer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/fetch"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/render"
	"github.com/convoy-release/convoy/pkg/internal/revision"
	"github.com/convoy-release/convoy/pkg/internal/target"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

const (
	// retryPause follows a failure to reach a source or a cluster.
	retryPause = 10 * time.Second
	// brokenPause follows a broken render, which only a change in the cluster's capabilities could mend.
	brokenPause = time.Minute
)

// Renderer makes renders in the background, at most one for each Release at a time.
type Renderer struct {
	Poller    *source.Poller
	Git       *fetch.Git
	Pool      *render.Pool
	Revisions *revision.Store
	// Notify is called with each Release whose result has come.
	Notify func(types.NamespacedName)

	progress sync.Map // types.NamespacedName to *progress
}

// Order is a Release to render.
type Order struct {
	// Release has the overrides of a pending request in its spec, and so may differ from the stored one of that generation.
	Release *core.Release
	// Manifests, if there are any, take the place of the Release's sources and content.
	Manifests []string
	Cluster   *core.Cluster
	Target    *target.Target
	// Current is the content of the current sync, perhaps without bodies.
	Current *revision.Content
}

// Result is what a Release's inputs produce.
type Result struct {
	// PendingSince is set while there is no answer yet.
	PendingSince time.Time
	// Commit and Origin become status.render.revision and origin.
	Commit, Origin string
	// Rendered is nil if the Release's status.render still holds, or there is a Failure.
	Rendered *revision.Rendered
	Failure  *core.RenderFailure
	// RetryAt is when to ask again after a Failure that no watch or poll will report the end of.
	RetryAt time.Time
}

// occasion is all about a Release that calls for a fresh look at its source when it changes.
type occasion struct {
	uid        types.UID
	generation int64
	stamp      string
	request    int64
}

// progress is touched only by the worker that has the Release.
type progress struct {
	occasion occasion
	since    time.Time
	job      *job
}

// Result returns what the Release's inputs produce now. It never waits.
func (r *Renderer) Result(ctx context.Context, order Order) (Result, error) {
	release, to, current := order.Release, order.Target, order.Current
	value, _ := r.progress.LoadOrStore(client.ObjectKeyFromObject(release), &progress{})
	state := value.(*progress)
	now := occasion{release.UID, release.Generation, release.Annotations[core.AnnotationReconcileRequestedAt], release.Status.LastHandledSyncRequest}
	request := lifecycle.PendingSyncRequest(release)
	if request != nil {
		now.request = request.ID
	}
	if state.occasion != now {
		state.occasion, state.since = now, time.Now()
	}

	poll, err := r.Poller.Look(ctx, release, source.Freshness{Since: state.since, ByHand: request != nil})
	if err != nil || poll == nil {
		return Result{PendingSince: state.since}, err
	}
	commit, err := "", poll.Err
	if err == nil {
		commit, err = poll.Refs.Resolve(fetch.Ref(release.Spec.Source.GitRepository.Ref))
	}
	if err != nil {
		state.drop()
		return Result{Failure: sourceFailure(release, err)}, nil
	}
	known := release.Status.Render
	if request == nil && known != nil && known.Failure == nil && known.ObservedGeneration == release.Generation && known.Revision == commit {
		state.drop()
		return Result{Commit: commit}, nil
	}
	return r.await(ctx, state, &job{
		key:     jobKey{now.uid, now.generation, now.request, commit},
		release: release.DeepCopy(), cluster: order.Cluster, remote: poll.Remote, target: to, current: current, askedAt: time.Now(),
	}), nil
}

// await returns the result of a job if it has come, and starts the job unless it is running.
func (r *Renderer) await(ctx context.Context, state *progress, wanted *job) Result {
	if running := state.job; running != nil && running.key == wanted.key {
		select {
		case <-running.done:
			if running.result.Failure == nil || time.Now().Before(running.result.RetryAt) {
				return running.result
			}
		default:
			return Result{PendingSince: state.since}
		}
	}
	state.drop()
	ctx, wanted.cancel = context.WithCancel(context.WithoutCancel(ctx))
	wanted.done, state.job = make(chan struct{}), wanted
	go func() {
		defer wanted.cancel()
		wanted.result = r.run(ctx, wanted)
		close(wanted.done)
		r.Notify(client.ObjectKeyFromObject(wanted.release))
	}()
	return Result{PendingSince: state.since}
}

func (p *progress) drop() {
	if p.job != nil {
		p.job.cancel()
		p.job = nil
	}
}

// Forget stops all work for a Release.
func (r *Renderer) Forget(release types.NamespacedName) {
	if value, found := r.progress.LoadAndDelete(release); found {
		value.(*progress).drop()
	}
	r.Poller.Forget(release)
}

func sourceFailure(release *core.Release, err error) *core.RenderFailure {
	return failure(core.ReasonSourceNotReady, fmt.Errorf("GitRepository %q: %w", release.Spec.Source.GitRepository.Name, err))
}

func failure(reason string, err error) *core.RenderFailure {
	return &core.RenderFailure{Reason: reason, Message: text.Clip(err.Error())}
}
