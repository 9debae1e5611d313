package syncer

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// catchUpTimeout is the longest that a sync waits for another Release to render the source that the two share.
const catchUpTimeout = time.Minute

// progress says whether another Release has rendered the latest commit of a source that this Release uses too.
type progress int

const (
	// caughtUp means that the other Release's render is at least as new as this Release's, or that the two share no source.
	caughtUp progress = iota
	// behind means that the other Release is expected to catch up in a moment.
	behind
	// stuck means that the other Release is pinned, that its render fails or was rolled back, or that it has been behind for catchUpTimeout.
	stuck
)

// progressOf says whether another Release has rendered what this Release's current sync was rendered from, and has
// applied the Releases in that render. One commit can move an object to the other Release, or to a Release that it creates.
func (r *reconciler) progressOf(ctx context.Context, other *core.Release) progress {
	theirSources, err := r.sourcesOf(ctx, other)
	if err != nil {
		return behind
	}
	ours, theirs := renderer.LocationsOf(renderer.UnpolledSourcesOf(ctx, r.Scope(), r.Release)), renderer.LocationsOf(theirSources)
	if other.DeletionTimestamp != nil || ours.Intersection(theirs).Len() == 0 {
		return caughtUp
	}
	render := ptr.Deref(other.Status.Render, core.RenderStatus{})
	if other.Pin != nil || render.RolledBack {
		return stuck
	}
	isRendered := other.Status.Render != nil && render.Failure == nil && render.ObservedGeneration == other.Generation
	// The status has the revision of the main source only. A Release that is being deleted may not have seen the last commit.
	hasOurCommit := isRendered && ours.Len() == 1 && theirs.Len() == 1 &&
		render.Revision == protocol.CurrentSync(r.Release).Revision && r.Release.DeletionTimestamp == nil
	since := r.catchUpSince()
	hasPolled := hasOurCommit || r.requestPoll(other, since)
	switch {
	case hasPolled && isRendered && !r.hasUnappliedReleases(ctx, other):
		return caughtUp
	case hasPolled && (!isRendered || waitsForUser(other)) || r.Now.Sub(since) > catchUpTimeout:
		return stuck
	default:
		return behind
	}
}

// hasUnappliedReleases reports whether a Release still has to apply a render that contains other Releases.
// It also reports true if that render cannot be read.
func (r *reconciler) hasUnappliedReleases(ctx context.Context, parent *core.Release) bool {
	containsReleases := func(content *revision.Content, err error) bool {
		return err != nil || slices.ContainsFunc(content.Render.Objects, func(object manifest.Object) bool {
			return object.Kind == "Release" && object.ID().Group == core.SchemeGroupVersion.Group
		})
	}
	return containsReleases(r.outlines.next(ctx, parent)) ||
		!protocol.Reached(parent, core.StagePrune) && containsReleases(r.outlines.current(ctx, parent))
}

// waitsForUser reports whether a Release has a new render that it does not sync by itself.
func waitsForUser(release *core.Release) bool {
	return release.Status.Render.Number > protocol.CurrentSync(release).Number && !protocol.NextSyncDue(release)
}

// catchUpSince returns when the current sync, or the deletion, first waited for other Releases. That is later than the poll which
// the sync was rendered from. The first call for a sync or a deletion sets the time.
func (r *reconciler) catchUpSince() time.Time {
	number := protocol.CurrentSync(r.Release).Number
	if r.Release.DeletionTimestamp != nil {
		number = -1
	}
	if r.memory.catchUpSync != number {
		r.memory.catchUpSync, r.memory.catchUpSince = number, r.Now
	}
	return r.memory.catchUpSince
}

// pollRequests lets one Release ask another to poll its sources, and find out when that has been done.
type pollRequests struct {
	requeue func(types.NamespacedName)

	mutex     sync.Mutex
	byRelease map[types.NamespacedName]pollRequest
}

type pollRequest struct {
	// wanted is the time after which a poll has to begin. answered is the latest wanted time that a finished poll has met.
	wanted, answered time.Time
	// resourceVersion is that of the first version of the Release that shows the answer.
	resourceVersion string
}

// request asks a Release to poll its sources after a time, unless that has been asked already. It returns true once the given
// version of the Release shows the result of such a poll.
func (r *pollRequests) request(release *core.Release, since time.Time) bool {
	key := client.ObjectKeyFromObject(release)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	known := r.byRelease[key]
	if known.wanted.Before(since) {
		known.wanted = since
		r.byRelease[key] = known
		r.requeue(key)
	}
	return !known.answered.Before(since) && !target.IsOlder(release.ResourceVersion, known.resourceVersion)
}

func (r *pollRequests) wanted(release types.NamespacedName) time.Time {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.byRelease[release].wanted
}

// answer records that the stored Release shows the result of a poll that began after a time.
func (r *pollRequests) answer(stored *core.Release, since time.Time) {
	key := client.ObjectKeyFromObject(stored)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if known := r.byRelease[key]; known.answered.Before(since) {
		known.answered, known.resourceVersion = since, stored.ResourceVersion
		r.byRelease[key] = known
	}
}

func (r *pollRequests) forget(release types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.byRelease, release)
}
