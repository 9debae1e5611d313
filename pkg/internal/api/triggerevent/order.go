package triggerevent

import (
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These limit the size of a webhook's status.latestEvents.
const (
	maxLatestEvents  = 200
	maxSubjectLength = 400
	maxCommitLength  = 64
)

// Position is the place of a GitHub event in the history of its pull request, branch or tag. GitHub may deliver events in any
// order, and gives them no sequence number.
type Position struct {
	pullup.LatestEvent
	isPush bool
	// reopens is true if the event reopens a pull request, or creates a branch or a tag.
	reopens bool
}

// Position returns the position of a push or pull request event, without its ResourceTemplate and Action. It returns nil if the
// payload has no time.
func (e *GitHubPayload) Position(kind string) *Position {
	p := &Position{isPush: kind == KindPush}
	if p.isPush {
		seconds, err := strconv.ParseUint(string(e.Repository.PushedAt), 10, 33)
		if err != nil {
			return nil
		}
		p.Time = metav1.Unix(int64(seconds), 0)
		p.Subject, p.Commit, p.Closed, p.reopens = ":"+e.Ref, e.After, e.Deleted, e.Created
	} else {
		updatedAt, err := time.Parse(time.RFC3339, e.PullRequest.UpdatedAt)
		if err != nil || updatedAt.Unix() <= 0 {
			return nil
		}
		p.Time = metav1.Unix(updatedAt.Unix(), 0)
		p.Subject, p.Commit, p.Closed, p.reopens = "#"+string(e.Number), e.PullRequest.Head.SHA, e.isClosed(), e.Action == "reopened"
	}
	p.Subject = text.TruncateTo(e.Repository.FullName+p.Subject, maxSubjectLength)
	p.Commit, p.PreviousCommit = text.TruncateTo(p.Commit, maxCommitLength), text.TruncateTo(e.Before, maxCommitLength)
	return p
}

func (p *Position) indexIn(latest []pullup.LatestEvent) int {
	return slices.IndexFunc(latest, func(other pullup.LatestEvent) bool {
		return other.ResourceTemplate == p.ResourceTemplate && other.Subject == p.Subject
	})
}

// Newer returns the entry of latest that happened after the event, or nil if there is none.
func (p *Position) Newer(latest []pullup.LatestEvent) *pullup.LatestEvent {
	if i := p.indexIn(latest); i >= 0 && p.isBefore(latest[i]) {
		return &latest[i]
	}
	return nil
}

// isBefore reports whether the event is known to have happened before the other event.
func (p *Position) isBefore(other pullup.LatestEvent) bool {
	follows := p.PreviousCommit != "" && p.PreviousCommit == other.Commit
	switch {
	case p.isPush && follows && !other.Closed && !p.Closed && p.Commit != other.PreviousCommit:
		// The time of a push is that of the whole repository, so the commits are the better evidence. They show no order if the
		// branch was deleted, or if each push starts where the other ends.
		return false
	case !p.Time.Equal(&other.Time):
		return p.Time.Before(&other.Time)
	// GitHub's times are in whole seconds. The remaining cases order two events of the same second.
	case p.Closed:
		return false
	case other.Closed:
		return !p.reopens
	default:
		return p.Commit != "" && p.Commit == other.PreviousCommit && !follows
	}
}

// Record returns latest with the event as its last entry, in place of the earlier entry for the same subject and ResourceTemplate.
func (p *Position) Record(latest []pullup.LatestEvent) []pullup.LatestEvent {
	entry := p.LatestEvent
	if i := p.indexIn(latest); i >= 0 {
		if entry.PreviousCommit == "" && entry.Commit == latest[i].Commit {
			entry.PreviousCommit = latest[i].PreviousCommit
		}
		latest = slices.Delete(latest, i, i+1)
	}
	latest = append(latest, entry)
	return latest[max(len(latest)-maxLatestEvents, 0):]
}
