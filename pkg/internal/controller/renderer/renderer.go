// Package renderer produces a Release's render in the background, so that the syncer's workers never wait for it.
//
// Two digests avoid unnecessary work. The origin digest covers everything that is known without downloading files. While it is
// unchanged, no job is started. The inputs digest covers the files that the content really uses. While it is unchanged, a job
// does not render again.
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
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Config contains the dependencies of a Renderer.
type Config struct {
	Fetcher *fetch.Client
	Pool    *render.Pool
}

// Renderer renders Releases in the background. It runs at most one job for each Release at a time.
type Renderer struct {
	Config
	poller     *source.Poller
	sources    client.Reader
	references *references
	revisions  *revisionstore.Store
	notify     func(types.NamespacedName)
	turns      *fair.Semaphore
	// lifetime ends the jobs when the shard stops.
	lifetime context.Context

	states sync.Map // types.NamespacedName to *releaseState
}

// Add adds the controllers that a Renderer needs to a manager. It calls notify with each Release whose Result may have changed.
func Add(manager *framework.Manager, config Config, revisions *revisionstore.Store, notify func(types.NamespacedName)) (*Renderer, error) {
	poller, err := source.Add(manager, config.Fetcher, notify)
	if err != nil {
		return nil, err
	}
	references, err := watchReferences(manager, notify)
	r := &Renderer{
		Config: config, poller: poller, sources: manager.GetClient(), references: references, revisions: revisions, notify: notify,
		turns: newTurns(config.Pool), lifetime: manager.Lifetime(),
	}
	return r, err
}

// Poller returns the Poller of the Renderer's sources.
func (r *Renderer) Poller() *source.Poller {
	return r.poller
}

// Request describes a Release to render.
type Request struct {
	// Release has the overrides of a pending sync request applied to its spec, so it may differ from the stored Release of the
	// same generation.
	Release *core.Release
	// Manifests replaces the Release's sources and content, if it is not empty.
	Manifests []string
	Cluster   *core.Cluster
	Target    *target.Target
	// Current is the stored content of the current sync. The bodies of its objects may not be loaded.
	Current *revision.Content
	// PollSince, if set, requires the result to be based on polls that started after that time.
	PollSince time.Time
	// IsAwaited is true if another Release cannot prune or take over an object until it has seen the result.
	IsAwaited bool
}

// Result is the outcome of rendering a Release.
type Result struct {
	// PendingSince is set while the result is not available yet.
	PendingSince time.Time
	// IsQueued is true while the render is waiting for the renders of other Releases.
	IsQueued bool
	// Commit and Origin are the values for status.render.revision and status.render.origin.
	Commit, Origin string
	// Sources is the value for status.render.sources. It is also set if the sources could not be downloaded or rendered.
	Sources []core.SourceRevision
	// Rendered is nil if the Release's status.render is still current, or if Failure is set.
	Rendered *revision.Rendered
	Failure  *core.RenderFailure
	// RetryAt is when to call Result again after a Failure. It is set if no watch or poll will signal that the cause is fixed.
	RetryAt time.Time
	// Polls are the polls of the sources that the result is based on.
	Polls []Poll
}

// pollTrigger contains the fields of a Release that require a new poll of its sources when they change.
type pollTrigger struct {
	uid           types.UID
	generation    int64
	requestedAt   string
	syncRequestID int64
}

// releaseState is the Renderer's state for one Release. It needs no lock, because only the worker that is
// reconciling the Release uses it.
type releaseState struct {
	trigger         pollTrigger
	since           time.Time
	referenceValues map[reference]referenceValue
	job             *job
	// endTurn is set from when the result of a job is taken until its turn ends.
	endTurn func()
}

// Result returns the render for the Release's current inputs, or a pending Result. It never waits for a source, the target
// cluster or a render.
func (r *Renderer) Result(ctx context.Context, request Request) (Result, error) {
	release := request.Release
	value, _ := r.states.LoadOrStore(client.ObjectKeyFromObject(release), &releaseState{})
	state := value.(*releaseState)
	trigger := pollTrigger{release.UID, release.Generation, release.Annotations[core.AnnotationReconcileRequestedAt], release.Status.LastHandledSyncRequest}
	syncRequest := protocol.PendingSyncRequest(release)
	if syncRequest != nil {
		trigger.syncRequestID = syncRequest.ID
	}
	if state.trigger != trigger {
		state.trigger, state.since, state.referenceValues = trigger, time.Now(), nil
	}
	if request.PollSince.After(state.since) {
		state.since = request.PollSince
	}

	inputs, err := r.resolveInputs(ctx, request, state, source.Freshness{Since: state.since, Manual: syncRequest != nil})
	if _, notReady := errors.AsType[source.NotReadyError](err); notReady {
		state.cancelJob()
		return Result{Failure: failure(core.ReasonSourceNotReady, err.Error())}, nil
	}
	if err != nil || inputs == nil {
		return Result{PendingSince: state.since}, err
	}
	origin, status, polls := inputs.origin(request), release.Status.Render, pollsOf(ctx, r.sources, release, inputs.queries, inputs.versions)
	if syncRequest == nil && status != nil && status.Failure == nil && status.ObservedGeneration == release.Generation && status.Origin == origin {
		state.cancelJob()
		return Result{Commit: status.Revision, Origin: origin, Sources: status.Sources, Polls: polls}, nil
	}
	wanted := &job{Renderer: r, Request: request, resolvedInputs: inputs, trigger: trigger, origin: origin, createdAt: time.Now(), downloaded: &sync.Map{}}
	result := r.resultOrStart(ctx, state, wanted)
	result.Polls = polls
	return result, nil
}

// resultOrStart returns the result of the wanted job if that job has finished. Otherwise it starts the job, unless it is already
// running, and returns a pending Result.
func (r *Renderer) resultOrStart(ctx context.Context, state *releaseState, wanted *job) Result {
	if previous := state.job; previous != nil && previous.hasSameInputs(wanted) {
		if !isClosed(previous.done) {
			if wanted.IsAwaited {
				previous.skipQueue()
			}
			return Result{PendingSince: state.since, IsQueued: !isClosed(previous.started)}
		}
		if state.endTurn = previous.endTurn; previous.isResultValidFor(wanted) {
			return previous.result
		}
		wanted.failures = previous.failures + 1
	}
	state.cancelJob()
	state.job = wanted
	key := client.ObjectKeyFromObject(wanted.Release)
	wanted.start(ctx, func() { r.notify(key) })
	return Result{PendingSince: state.since}
}

// hasSameInputs reports whether the job does the same work as the wanted job. It ignores requestedAt, because frequent reconcile
// requests would otherwise keep restarting a slow job.
func (j *job) hasSameInputs(wanted *job) bool {
	trigger := wanted.trigger
	trigger.requestedAt = j.trigger.requestedAt
	return j.origin == wanted.origin && j.trigger == trigger && maps.EqualFunc(j.versions, wanted.versions, source.Resolved.HasSameResult)
}

// isResultValidFor reports whether the result of a finished job can be used for the wanted job.
func (j *job) isResultValidFor(wanted *job) bool {
	if j.result.Failure != nil {
		return j.trigger == wanted.trigger && wanted.createdAt.Before(j.result.RetryAt)
	}
	return j.result.Rendered != nil || inputsInStatus(j.Release) == inputsInStatus(wanted.Release)
}

func (s *releaseState) cancelJob() {
	if s.job != nil {
		s.job.cancel()
		s.job = nil
	}
}

// EndTurn lets the job of another Release start. It does nothing until Result has returned the result of this Release's job.
func (r *Renderer) EndTurn(release types.NamespacedName) {
	if value, found := r.states.Load(release); found {
		if state := value.(*releaseState); state.endTurn != nil {
			state.endTurn()
			state.endTurn = nil
		}
	}
}

// Forget stops all work for a Release.
func (r *Renderer) Forget(release types.NamespacedName) {
	if value, found := r.states.LoadAndDelete(release); found {
		value.(*releaseState).cancelJob()
	}
	r.poller.Forget(release)
	r.references.subscribe(release, nil)
}

func failure(reason, message string) *core.RenderFailure {
	return &core.RenderFailure{Reason: reason, Message: text.Truncate(message)}
}
