package notifier

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

const (
	// A Release whose notification has failed waits for up to maxBackoff. The other Releases of that Notifier wait for up to
	// maxPause. So a dead receiver gets few requests, and one inaccessible repository does not hold up the others for long.
	initialBackoff = time.Second
	maxBackoff     = time.Minute
	maxPause       = 5 * time.Second

	// maxAge limits how long the queues of deleted Releases can pile up behind a dead receiver.
	maxAge = 72 * time.Hour

	// It is a storm if more than stormReleases Releases have notifications within stormWindow, or if more than stormBacklog
	// notifications are waiting.
	stormReleases = 10
	stormWindow   = time.Minute
	stormBacklog  = 30
	// A digest collects notifications for at least digestDelay, and comes at least digestInterval after the last one.
	digestDelay    = 5 * time.Second
	digestInterval = 30 * time.Second
)

// backlog is what one Notifier has to deliver about one Release.
type backlog struct {
	subject party
	// entries are oldest first, and there is at least one.
	entries []extensions.QueuedNotification
}

// retry counts consecutive failures, and says when to try again.
type retry struct {
	failures int
	at       time.Time
}

func (r retry) next(now time.Time, limit time.Duration) retry {
	return retry{r.failures + 1, now.Add(min(initialBackoff<<min(r.failures, 10), limit))}
}

// pacing decides when a Notifier sends. A restart may lose it.
type pacing struct {
	// pause applies to all Releases.
	pause   retry
	retries map[party]retry
	// sentAt has the Releases that have had a notification recently.
	sentAt       map[party]time.Time
	lastDigestAt time.Time
}

func newPacing() pacing {
	return pacing{retries: map[party]retry{}, sentAt: map[party]time.Time{}}
}

// schedule is what a Notifier sends now.
type schedule struct {
	// due are the backlogs whose first entry is sent, in order. With isDigest, all their entries are sent as one message instead.
	due      []backlog
	isDigest bool
	// wakeAt is when something that is not due becomes due. It may be the zero time.
	wakeAt time.Time
}

// plan decides what to send. notBefore is the end of a pause that the receiver has asked for.
func (p *pacing) plan(backlogs []backlog, canDigest bool, notBefore, now time.Time) (s schedule) {
	if len(backlogs) == 0 {
		return s
	}
	if until := latest(notBefore, p.pause.at); now.Before(until) {
		return schedule{wakeAt: until}
	}
	// A Release that keeps failing goes last.
	backlogs = slices.SortedFunc(slices.Values(backlogs), func(a, b backlog) int {
		return cmp.Or(cmp.Compare(p.retries[a.subject].failures, p.retries[b.subject].failures),
			a.entries[0].QueuedAt.Compare(b.entries[0].QueuedAt.Time), cmp.Compare(a.subject.UID, b.subject.UID))
	})
	for _, waiting := range backlogs {
		if at := p.retries[waiting.subject].at; now.Before(at) {
			s.wakeAt = earliest(s.wakeAt, at)
		} else {
			s.due = append(s.due, waiting)
		}
	}
	if len(s.due) == 0 || !canDigest || !p.isStorm(backlogs, now) {
		return s
	}
	if at := latest(s.due[0].entries[0].QueuedAt.Add(digestDelay), p.lastDigestAt.Add(digestInterval)); now.Before(at) {
		return schedule{wakeAt: at}
	}
	return schedule{due: backlogs, isDigest: true}
}

func (p *pacing) isStorm(backlogs []backlog, now time.Time) bool {
	subjects := sets.New[party]()
	for _, waiting := range backlogs {
		subjects.Insert(waiting.subject)
	}
	for subject, at := range p.sentAt {
		if now.Sub(at) < stormWindow {
			subjects.Insert(subject)
		}
	}
	return subjects.Len() > stormReleases || countEntries(backlogs) > stormBacklog
}

func (p *pacing) recordSuccess(subject party, now time.Time) {
	delete(p.retries, subject)
	p.pause, p.sentAt[subject] = retry{}, now
}

// recordFailure records that one request has failed, which was about the subjects.
func (p *pacing) recordFailure(now time.Time, subjects ...party) {
	p.pause = p.pause.next(now, maxPause)
	for _, subject := range subjects {
		p.retries[subject] = p.retries[subject].next(now, maxBackoff)
	}
}

// forgetIdle forgets the Releases that no longer affect a plan.
func (p *pacing) forgetIdle(backlogs []backlog, now time.Time) {
	waiting := sets.New[party]()
	for _, backlog := range backlogs {
		waiting.Insert(backlog.subject)
	}
	maps.DeleteFunc(p.retries, func(subject party, _ retry) bool { return !waiting.Has(subject) })
	maps.DeleteFunc(p.sentAt, func(_ party, at time.Time) bool { return now.Sub(at) >= stormWindow })
}

func countEntries(backlogs []backlog) (count int) {
	for _, waiting := range backlogs {
		count += len(waiting.entries)
	}
	return count
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
