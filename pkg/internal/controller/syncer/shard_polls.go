package syncer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
)

// shardPolls is the counterpart of pollRequests for the Releases of other shards. To ask for a poll, a shard raises the other
// Release's status.requestedPoll. The other shard polls, and copies that number to status.lastHandledPoll. Numbers are used
// instead of times, because the clocks of two machines can differ.
type shardPolls struct {
	// requeue has sendPollRequest called for a Release.
	requeue func(types.NamespacedName)

	mutex     sync.Mutex
	byRelease map[types.NamespacedName]*shardPoll
}

type shardPoll struct {
	release types.UID
	usedAt  time.Time
	// isWanted is true from the decision to send a request until the request has been stored.
	isWanted bool
	// number and sentAt describe the last request. answered is the sentAt of the last request that has been handled.
	number           int64
	sentAt, answered time.Time
	// revisions are the Release's status.render.sources, and revisionsSince is when this process first saw them.
	revisions      []core.SourceRevision
	revisionsSince time.Time
}

// observe returns what is known about a Release, updated by the given version of it. The mutex must be held.
func (p *shardPolls) observe(release *core.Release) *shardPoll {
	key := client.ObjectKeyFromObject(release)
	known := p.byRelease[key]
	if known == nil || known.release != release.UID {
		known = &shardPoll{release: release.UID}
		p.byRelease[key] = known
	}
	if known.usedAt = time.Now(); release.Status.LastHandledPoll >= known.number {
		known.answered = known.sentAt
	}
	if revisions := ptr.Deref(release.Status.Render, core.RenderStatus{}).Sources; !slices.Equal(revisions, known.revisions) {
		known.revisions, known.revisionsSince = revisions, time.Now()
	}
	return known
}

// request sends no second request while one is open, so that many waiting Releases share one write.
func (p *shardPolls) request(release *core.Release, since time.Time) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	known := p.observe(release)
	isHandled := release.Status.LastHandledPoll >= known.number
	if isHandled && known.answered.Before(since) && !known.isWanted {
		known.isWanted = true
		p.requeue(client.ObjectKeyFromObject(release))
	}
	return isHandled && !known.answered.Before(since)
}

// seenBy returns the polls of a Release's sources as far as its status shows them. Each has begun after the last answered request.
func (p *shardPolls) seenBy(release *core.Release, sources []renderer.Poll, ours []seenPoll) (polls []seenPoll) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	known := p.observe(release)
	for _, source := range sources {
		seen := seenPoll{source, known.revisionsSince}
		seen.StartedAt = known.answered
		// The status does not say which revision belongs to which ref, if the Release reads several refs of one source.
		for _, entry := range known.revisions {
			isOurs := slices.ContainsFunc(ours, func(poll seenPoll) bool { return poll.Revision == entry.Revision })
			if entry.Kind == source.SourceKind && entry.Name == source.SourceName && (seen.Revision == "" || isOurs) {
				seen.Revision = entry.Revision
			}
		}
		if seen.Revision != "" {
			polls = append(polls, seen)
		}
	}
	return polls
}

func (p *shardPolls) isWanted(release types.NamespacedName) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.byRelease[release] != nil && p.byRelease[release].isWanted
}

func (p *shardPolls) recordSent(stored *core.Release, sentAt time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if known := p.byRelease[client.ObjectKeyFromObject(stored)]; known != nil && known.release == stored.UID {
		known.isWanted, known.number, known.sentAt = false, stored.Status.RequestedPoll, sentAt
	}
}

func (p *shardPolls) forgetUnused(idle time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	maps.DeleteFunc(p.byRelease, func(_ types.NamespacedName, known *shardPoll) bool { return time.Since(known.usedAt) > idle })
}

// sendPollRequest is the whole reconcile of a Release of another shard.
func (s *syncer) sendPollRequest(ctx context.Context, key types.NamespacedName) error {
	if !s.shardPolls.isWanted(key) {
		return nil
	}
	defer s.releases.Forget(key)
	sentAt := time.Now()
	release, err := s.releases.Refresh(ctx, key)
	if release == nil {
		return err
	}
	status := release.Status
	status.RequestedPoll = max(status.RequestedPoll, status.LastHandledPoll) + 1
	if release, err = s.releases.WriteStatus(ctx, release, status); err != nil {
		return err
	}
	s.shardPolls.recordSent(release, sentAt)
	// The answer may have arrived before the request was recorded.
	s.followers.wake(release)
	return nil
}

// notePollRequest has this reconcile ask for a poll if another shard has requested one since the last reconcile.
func (r *reconciler) notePollRequest() {
	if status := &r.stored.Status; status.RequestedPoll > max(status.LastHandledPoll, r.memory.requestedPoll) {
		r.memory.requestedPoll, r.memory.requestedPollAt = status.RequestedPoll, time.Now()
	}
}

// answerPollRequest is called after a successful reconcile, whose status therefore reflects the polls that it has used.
func (r *reconciler) answerPollRequest(ctx context.Context) (err error) {
	status := r.stored.Status
	if r.memory.requestedPoll <= status.LastHandledPoll || r.polledSince.Before(r.memory.requestedPollAt) {
		return nil
	}
	status.LastHandledPoll = r.memory.requestedPoll
	stored, err := r.writeStatus(ctx, status)
	if err == nil {
		r.stored = stored
	}
	return err
}
