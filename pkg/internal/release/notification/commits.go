package notification

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// EventCommitStatus is the event of a Message that sets the status of one commit. Only Git servers get these Messages, and they
// get no others.
const EventCommitStatus = "CommitStatus"

// maxOlderCommits limits the commits that wait for the same render as a newer commit.
const maxOlderCommits = 20

// commit is a Git commit whose status may still change.
type commit struct {
	Source
	// RenderRef is the last render that the commit has produced. It is empty if the commit has never been rendered.
	RenderRef string `json:"renderRef,omitempty"`
	// IsPartial is true if that render has only selected resources from the commit.
	IsPartial bool `json:"isPartial,omitempty"`
	// Outcome is the status that was last announced.
	Outcome Outcome `json:"outcome"`
}

func (c commit) is(source Source) bool {
	return c.Name == source.Name && c.Revision == source.Revision
}

// verdict is the status that a commit should have now.
type verdict struct {
	outcome        Outcome
	summary, cause string
	// isFinal is true if the commit will never be deployed. isHeld is true if its sync has not begun.
	isFinal, isHeld bool
}

// recordCommits follows each commit by its render. So a commit that changes nothing shares the fate of the sync that has that
// render, and an older commit is superseded only if its render will not be deployed.
func (r *recorder) recordCommits() {
	render := renderOf(r.after)
	latest := latestSources(r.after)
	// Some failures do not say which revisions they are about.
	knowsLatest := len(latest) > 0 || render.Failure == nil
	latest = slices.DeleteFunc(latest, func(source Source) bool { return source.Kind != KindGit })
	for _, source := range latest {
		if r.after.DeletionTimestamp == nil && !slices.ContainsFunc(r.Commits, func(c commit) bool { return c.is(source) }) {
			r.Commits = append(r.Commits, commit{Source: source})
		}
	}

	excess := len(r.Commits) - len(latest) - maxOlderCommits
	var kept []commit
	for _, c := range r.Commits {
		isLatest := slices.ContainsFunc(latest, c.is)
		if isLatest && render.Failure == nil {
			// No inputs produce a mix of two renders.
			c.RenderRef, c.IsPartial = render.RenderRef, render.Inputs == ""
		}
		isOlder := knowsLatest && !isLatest
		v := r.judge(c, isLatest, isOlder)
		if isOlder && excess > 0 {
			if excess--; v.outcome != Success {
				v = r.superseded()
			}
		}
		r.announce(&c, v)
		if !v.isFinal && (!isOlder || c.Outcome != Success) {
			kept = append(kept, c)
		}
	}
	r.Commits = kept
}

func (r *recorder) judge(c commit, isLatest, isOlder bool) verdict {
	render, sync := renderOf(r.after), syncOf(r.after)
	switch failure := render.Failure; {
	case r.after.DeletionTimestamp != nil:
		return verdict{outcome: Failure, summary: "the Release was deleted before it became Ready with this commit", isFinal: true}
	case failure != nil && (isLatest && !isOutage(failure) || !isOlder && c.RenderRef == ""):
		return verdict{outcome: Failure, summary: describeRenderFailure(failure), cause: failure.Message}
	case c.RenderRef == "":
		return r.superseded()
	case c.RenderRef == sync.RenderRef:
		return r.judgeSync(c)
	case c.RenderRef != render.RenderRef || isOlder && failure != nil:
		v := r.superseded()
		v.isFinal = isOlder
		return v
	case render.RolledBack:
		return verdict{outcome: Failure, summary: "the commit was rolled back", cause: sync.RollbackCause}
	case isStalled(render.HeldBy):
		return verdict{outcome: Failure, summary: "the sync cannot begin", cause: render.HeldBy.Message}
	case render.HeldBy != nil:
		return verdict{outcome: Pending, summary: "the sync is waiting", cause: render.HeldBy.Message, isHeld: true}
	default:
		return inProgress
	}
}

var inProgress = verdict{outcome: Pending, summary: "the commit is being deployed"}

func (r *recorder) judgeSync(c commit) verdict {
	sync, blocking := syncOf(r.after), blockingRuns(r.after)
	// Until the waves are complete, a degraded object may be one that this sync is about to fix.
	isOwnHealth := protocol.Reached(r.after, core.StagePrune) || sync.Applied > 0 && slices.Contains(r.Announced, announcedDegraded)
	switch {
	case isDeployedAndHealthy(r.after) && !c.IsPartial:
		return verdict{outcome: Success, summary: "the commit is deployed and healthy"}
	case sync.Failure != nil:
		return verdict{outcome: Failure, summary: fmt.Sprintf("sync %d %s", sync.Number, describeSyncFailure(sync.Failure)), cause: sync.Failure.Message}
	case len(blocking) > 0:
		return verdict{outcome: Failure, summary: fmt.Sprintf("sync %d is blocked by a hook", sync.Number), cause: protocol.DescribeRuns(blocking...)}
	case isOwnHealth && r.degradedBy != nil:
		return verdict{outcome: Failure, summary: "the Release is degraded", cause: *r.degradedBy}
	default:
		return inProgress
	}
}

func (r *recorder) superseded() verdict {
	return verdict{
		outcome: Failure, isFinal: true,
		summary: "superseded by " + text.DescribeRevision(renderOf(r.after).Revision) + " before it was deployed and healthy",
	}
}

// announce adds a notification if a verdict changes the status of a commit.
func (r *recorder) announce(c *commit, v verdict) {
	if c.Outcome == "" && v.outcome != Pending {
		r.announce(c, inProgress)
	}
	switch {
	case v.outcome == c.Outcome:
		return
	case v.isFinal && c.Outcome != Pending:
		// The commit keeps the result that it has had.
		return
	case v.outcome == Pending && c.Outcome != "" && (c.Outcome == Success || !v.isHeld):
		// Neither a retry nor a Pod that restarts makes a status pending again.
		return
	}
	c.Outcome = v.outcome
	message := Message{
		Event: EventCommitStatus, Outcome: v.outcome, Sources: []Source{c.Source}, Summary: v.summary, Cause: v.cause,
		Command: protocol.Command(r.after, "status"),
	}
	if sync := syncOf(r.after); sync.RenderRef == c.RenderRef {
		message.Sync = sync.Number
	}
	r.add(Item{Message: message})
}
