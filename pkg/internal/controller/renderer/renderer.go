// Package renderer turns a Release's inputs into a render, away from the syncer's workers.
//
// Two digests save work. The origin covers what is known without fetching: while it holds, no job starts.
// The inputs cover the files that a job finds to matter: while they hold, nothing is rendered.
package renderer

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Config is what renders are made with.
type Config struct {
	Fetcher *fetch.Client
	Pool    *render.Pool
}

// Renderer makes renders in the background, at most one for each Release at a time.
type Renderer struct {
	Config
	poller     *source.Poller
	references *references
	revisions  *revisionstore.Store
	notify     func(types.NamespacedName)

	progress sync.Map // types.NamespacedName to *progress
}

// Add adds the controllers that a Renderer needs to a manager. It calls notify with each Release whose Result may have changed.
func Add(manager *framework.Manager, config Config, revisions *revisionstore.Store, notify func(types.NamespacedName)) (*Renderer, error) {
	poller, err := source.Add(manager, config.Fetcher, notify)
	if err != nil {
		return nil, err
	}
	references, err := watchReferences(manager, notify)
	return &Renderer{Config: config, poller: poller, references: references, revisions: revisions, notify: notify}, err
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
	// PollSince, if set, asks for a result that comes from a poll of the sources which began after that time.
	PollSince time.Time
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

// occasion is all about a Release that calls for a fresh look at its sources when it changes.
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
	readings map[reference]reading
	job      *job
}

// Result returns what the Release's inputs produce now. It never waits for a source, a target or a render.
func (r *Renderer) Result(ctx context.Context, order Order) (Result, error) {
	release := order.Release
	value, _ := r.progress.LoadOrStore(client.ObjectKeyFromObject(release), &progress{})
	state := value.(*progress)
	now := occasion{release.UID, release.Generation, release.Annotations[core.AnnotationReconcileRequestedAt], release.Status.LastHandledSyncRequest}
	request := protocol.PendingSyncRequest(release)
	if request != nil {
		now.request = request.ID
	}
	if state.occasion != now {
		state.occasion, state.since, state.readings = now, time.Now(), nil
	}
	if order.PollSince.After(state.since) {
		state.since = order.PollSince
	}

	gathered, err := r.gather(ctx, order, state, source.Freshness{Since: state.since, ByHand: request != nil})
	if _, notReady := errors.AsType[source.NotReady](err); notReady {
		state.drop()
		return Result{Failure: failure(core.ReasonSourceNotReady, err.Error())}, nil
	}
	if err != nil || gathered == nil {
		return Result{PendingSince: state.since}, err
	}
	origin, known := gathered.origin(order), release.Status.Render
	if request == nil && known != nil && known.Failure == nil && known.ObservedGeneration == release.Generation && known.Origin == origin {
		state.drop()
		return Result{Commit: known.Revision, Origin: origin}, nil
	}
	return r.await(ctx, state, &job{Renderer: r, Order: order, gathered: gathered, occasion: now, origin: origin, askedAt: time.Now()}), nil
}

// await returns the result of a job if it has come, and starts the job unless it is running.
func (r *Renderer) await(ctx context.Context, state *progress, wanted *job) Result {
	if earlier := state.job; earlier != nil && earlier.isFor(wanted) {
		select {
		case <-earlier.done:
		default:
			return Result{PendingSince: state.since}
		}
		if earlier.stillAnswers(wanted) {
			return earlier.result
		}
		wanted.failures = earlier.failures + 1
	}
	state.drop()
	ctx, wanted.cancel = context.WithCancel(context.WithoutCancel(ctx))
	wanted.Release, wanted.done, state.job = wanted.Release.DeepCopy(), make(chan struct{}), wanted
	go func() {
		defer wanted.cancel()
		wanted.result = wanted.run(ctx)
		close(wanted.done)
		r.notify(client.ObjectKeyFromObject(wanted.Release))
	}()
	return Result{PendingSince: state.since}
}

// isFor leaves out the stamp, so that frequent ones cannot keep a slow job from ending.
func (j *job) isFor(wanted *job) bool {
	unstamped := wanted.occasion
	unstamped.stamp = j.occasion.stamp
	return j.origin == wanted.origin && j.occasion == unstamped && maps.Equal(j.found, wanted.found)
}

// stillAnswers is asked of a job that has ended.
func (j *job) stillAnswers(wanted *job) bool {
	if j.result.Failure != nil {
		return j.occasion == wanted.occasion && wanted.askedAt.Before(j.result.RetryAt)
	}
	return j.result.Rendered != nil || knownInputs(j.Release) == knownInputs(wanted.Release)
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
	r.poller.Forget(release)
	r.references.subscribe(release, nil)
}

func failure(reason, message string) *core.RenderFailure {
	return &core.RenderFailure{Reason: reason, Message: text.Clip(message)}
}
