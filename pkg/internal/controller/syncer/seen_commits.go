package syncer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// This file finds out whether a Release and its dependency are at the same commit. The status cannot tell, because it has the
// revision of only one source.

// seenSources is what a Release had last seen of its sources when its status was written.
type seenSources struct {
	release types.UID
	// resourceVersion is that of the first version of the Release whose status is based on these polls.
	resourceVersion string
	polls           []seenPoll
}

// seenPoll is the latest poll of a ref. since is the start of the first poll that found the same revision.
type seenPoll struct {
	renderer.Poll
	since time.Time
}

// seenBy returns the zero value if the Release has not finished a reconcile with a render since this process started.
func (s *syncer) seenBy(release *core.Release) seenSources {
	if value, found := s.seen.Load(client.ObjectKeyFromObject(release)); found && value.(seenSources).release == release.UID {
		return value.(seenSources)
	}
	return seenSources{}
}

// updatedBy returns the new polls, and keeps the time since which each revision has been seen.
func (s seenSources) updatedBy(polls []renderer.Poll) (updated []seenPoll) {
	for _, poll := range polls {
		seen := seenPoll{poll, poll.StartedAt}
		if i := slices.IndexFunc(s.polls, func(old seenPoll) bool { return old.Ref == poll.Ref && old.Revision == poll.Revision }); i >= 0 {
			seen.since = s.polls[i].since
		}
		updated = append(updated, seen)
	}
	return updated
}

// forgetOutdatedPolls is called before a reconcile writes the status. If the sources have moved on, the recorded polls must not
// outlast that write. Otherwise a Release that waits at a reverted commit would take this one for Ready at the same commit.
func (r *reconciler) forgetOutdatedPolls() {
	isSame := func(seen seenPoll, poll renderer.Poll) bool {
		return seen.Ref == poll.Ref && seen.Revision == poll.Revision
	}
	if r.ownPolls != nil && !slices.EqualFunc(r.seenBy(r.stored).polls, r.ownPolls, isSame) {
		r.seen.Delete(r.key)
	}
}

// recordPolls is called after a successful reconcile. It wakes the Releases that may be waiting for this one to see a commit,
// because a poll that finds nothing new does not change the status.
func (r *reconciler) recordPolls() {
	known := r.seenBy(r.stored)
	polls := known.updatedBy(r.ownPolls)
	if r.ownPolls == nil || slices.Equal(known.polls, polls) {
		return
	}
	r.seen.Store(r.key, seenSources{r.stored.UID, r.stored.ResourceVersion, polls})
	r.followers.wake(r.stored)
}

// pollsOfNextSync returns the polls that the render of the Release's next sync is based on.
func (r *reconciler) pollsOfNextSync(ctx context.Context) []seenPoll {
	known := r.seenBy(r.Release)
	switch {
	case r.ownPolls != nil:
		return known.updatedBy(r.ownPolls)
	case known.polls != nil:
		return known.polls
	}
	// The render was stored before this process started. Without an origin, it may come from another ref than the spec's.
	polls := known.updatedBy(renderer.UnpolledSourcesOf(ctx, r.Scope(), r.Release))
	if render := r.Release.Status.Render; render != nil && render.Origin != "" && len(polls) > 0 {
		polls[0].Revision = render.Revision
	}
	return polls
}

// pollsOf returns the polls that the given version of another Release is based on.
func (s *syncer) pollsOf(other *core.Release, sources []renderer.Poll, ours []seenPoll) []seenPoll {
	switch known := s.seenBy(other); {
	case other.Pin != nil:
		// A pinned Release does not poll.
		return nil
	case !s.Shard.Owns(other.Namespace):
		return s.shardPolls.seenBy(other, sources, ours)
	case target.IsOlder(other.ResourceVersion, known.resourceVersion):
		return nil
	default:
		return known.polls
	}
}

func (c *cachedReleases) RevisionProblem(other *core.Release) string {
	sources, err := c.sourcesOf(c.ctx, other)
	c.err = cmp.Or(c.err, err)
	ourPolls := c.pollsOfNextSync(c.ctx)
	rendered := ptr.Deref(other.Status.Render, core.RenderStatus{}).Revision
	ours, theirs, found := firstDisagreement(ourPolls, sources, c.pollsOf(other, sources, ourPolls), rendered)
	if !found {
		return ""
	}
	// If the two Releases use different source objects, the next poll of the one that is behind could be a long time away.
	if theirs.StartedAt.After(ours.StartedAt) {
		// For another shard, since can be the later time, because it is when this process saw the revision.
		c.polls.request(c.Release, slices.MaxFunc([]time.Time{theirs.StartedAt, theirs.since}, time.Time.Compare))
		return describeNewerRevision(c.Release, theirs.Revision)
	}
	c.requestPoll(other, ours.StartedAt.Add(time.Nanosecond))
	problem := "has not polled its source yet"
	if ours.Revision != "" {
		problem = "has not seen " + text.DescribeRevision(ours.Revision) + " yet"
	}
	if other.Pin != nil {
		problem += ", because it is pinned"
	}
	return problem
}

func describeNewerRevision(waiting *core.Release, revision string) string {
	problem := "has moved on to " + text.DescribeRevision(revision)
	if render := waiting.Status.Render; render != nil && render.RequestedBy != "" {
		problem += "; the requested sync keeps its own revision, so to sync the newer one, run: " + protocol.Command(waiting, "sync")
	}
	return problem
}

// firstDisagreement returns the first of our polls that is about one of the other Release's sources, and that has found another
// revision than the other Release has. theirs is zero if that Release has not polled. rendered is the revision in its status.
//
// A newer revision is a disagreement too. It may be the revert of a commit that broke the other Release.
func firstDisagreement(ourPolls []seenPoll, theirSources []renderer.Poll, theirPolls []seenPoll, rendered string) (ours, theirs seenPoll, found bool) {
	for _, ours := range ourPolls {
		for _, source := range theirSources {
			if !ours.MayBeSameRef(source.Ref) || ours.Revision != "" && ours.Revision == rendered {
				continue
			}
			i := slices.IndexFunc(theirPolls, func(poll seenPoll) bool { return poll.Ref == source.Ref })
			if i < 0 {
				return ours, seenPoll{}, true
			}
			if !agree(ours, theirPolls[i]) {
				return ours, theirPolls[i], true
			}
		}
	}
	return seenPoll{}, seenPoll{}, false
}

func agree(ours, theirs seenPoll) bool {
	// If HEAD and a branch had different revisions at the same time, HEAD stands for another branch.
	areOtherBranches := ours.Ref != theirs.Ref && !ours.StartedAt.Before(theirs.since) && !theirs.StartedAt.Before(ours.since)
	return ours.Revision == theirs.Revision || ours.Revision == "" || areOtherBranches
}
