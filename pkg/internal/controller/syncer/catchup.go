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
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// catchUpTimeout is the longest that a sync waits for another Release to render the source that they share.
const catchUpTimeout = time.Minute

// progress says how far another Release has come with a source that this Release uses too.
type progress int

const (
	// caughtUp means that its render is at least as new as this Release's, or that the two share no source.
	caughtUp progress = iota
	behind
	// stuck means that it is pinned, that its render fails or was rolled back, or that it has been behind for catchUpTimeout.
	stuck
)

// progressOf says whether another Release has rendered what this Release's current sync was rendered from, and has
// applied the Releases in that render. One commit can move an object to the other Release, or to a Release that it creates.
func (p *pass) progressOf(ctx context.Context, other *core.Release) progress {
	ours, theirs := p.renderer.SourcesOf(ctx, p.release), p.renderer.SourcesOf(ctx, other)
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
		render.Revision == protocol.CurrentSync(p.release).Revision && p.release.DeletionTimestamp == nil
	since := p.catchUpSince()
	hasPolled := hasOurCommit || p.polls.request(other, since)
	switch {
	case hasPolled && isRendered && !p.hasUnappliedReleases(ctx, other):
		return caughtUp
	case hasPolled && (!isRendered || waitsForUser(other)) || p.now.Sub(since) > catchUpTimeout:
		return stuck
	default:
		return behind
	}
}

// hasUnappliedReleases reports whether a Release is still to apply a render that holds other Releases. When in doubt, it says yes.
func (p *pass) hasUnappliedReleases(ctx context.Context, parent *core.Release) bool {
	holdsReleases := func(content *revision.Content, err error) bool {
		return err != nil || slices.ContainsFunc(content.Render.Objects, func(object manifest.Object) bool {
			return object.Kind == "Release" && object.ID().Group == core.SchemeGroupVersion.Group
		})
	}
	return holdsReleases(p.outlines.next(ctx, parent)) ||
		!protocol.Reached(parent, core.StagePrune) && holdsReleases(p.outlines.current(ctx, parent))
}

// waitsForUser reports whether a Release has a new render that it does not sync by itself.
func waitsForUser(release *core.Release) bool {
	return release.Status.Render.Number > protocol.CurrentSync(release).Number && !protocol.NextSyncDue(release)
}

// catchUpSince returns a time after the current sync's poll, or after the deletion began. It stays the same for the sync
// or the deletion, unless the program restarts.
func (p *pass) catchUpSince() time.Time {
	number := protocol.CurrentSync(p.release).Number
	if p.release.DeletionTimestamp != nil {
		number = -1
	}
	if p.ledger.catchUpSync != number {
		p.ledger.catchUpSync, p.ledger.catchUpSince = number, p.now
	}
	return p.ledger.catchUpSince
}

// pollRequests lets one Release ask another to poll its sources, and find out when that has been done.
type pollRequests struct {
	requeue func(types.NamespacedName)

	mutex     sync.Mutex
	byRelease map[types.NamespacedName]pollRequest
}

type pollRequest struct {
	// wanted and answered are times after which a poll must begin, and did begin.
	wanted, answered time.Time
	// resourceVersion is that of the first version of the Release that shows the answer.
	resourceVersion string
}

// request reports whether the Release, as given, shows a poll that began after a time. If none is under way, it asks for one.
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

// answer notes that the stored Release shows a poll that began after a time.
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
