package source

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/backoff"
)

const (
	defaultInterval  = time.Minute
	shortestInterval = time.Second
	// retryInterval is the delay after the first failed poll, unless the source's interval is shorter.
	retryInterval = 10 * time.Second
	// rejectedInterval is the delay after the first poll that the server rejected, however short the source's interval is.
	rejectedInterval = 30 * time.Second
	maxRetryInterval = 5 * time.Minute
)

// Freshness specifies how recent a poll must be.
type Freshness struct {
	// Since is the earliest time at which the poll may have started.
	Since time.Time
	// Manual is true if a user requested the sync. The source's minSyncInterval does not apply to such a request.
	Manual bool
}

// schedule decides when one source is polled, and which Releases are notified of the result.
type schedule struct {
	last    *poll
	running *runningPoll
	// wantedSince is the latest Freshness.Since that a Release has asked for. A poll that started earlier is too old.
	wantedSince time.Time
	subscribers map[types.NamespacedName]subscription
	waiting     sets.Set[types.NamespacedName]
	// referenceChanged is true if a Secret or a ConfigMap of the source has been written, and may differ from what the last poll used.
	referenceChanged bool
	// webhook is the result of the last read of the webhook's Secret. webhookChanged is true if that Secret has been written since.
	webhook        webhookCheck
	webhookChanged bool
}

// subscription is what one Release needs from a source. interval is 0 if the Release does not set its own poll interval.
type subscription struct {
	interval  time.Duration
	selectors []upstream.Selector
}

// runningPoll is a poll that has not finished yet.
type runningPoll struct {
	sourceVersion specVersion
	cancel        func()
}

// cancelOutdatedPoll cancels the running poll if the source has since been edited or recreated, because the old
// address may never respond.
func (s *schedule) cancelOutdatedPoll(current specVersion) {
	if poll := s.running; poll != nil && (poll.sourceVersion.uid != current.uid || poll.sourceVersion.generation != current.generation) {
		poll.cancel()
	}
}

func newSchedule() *schedule {
	return &schedule{subscribers: map[types.NamespacedName]subscription{}, waiting: sets.New[types.NamespacedName]()}
}

func durationOf(duration *metav1.Duration) time.Duration {
	return ptr.Deref(duration, metav1.Duration{}).Duration
}

func (s *schedule) isUnused() bool {
	return len(s.subscribers) == 0 && s.last == nil && s.running == nil
}

// subscribe stores a Release's subscription. It reports whether the interval has changed, which can make the next
// poll due sooner.
func (s *schedule) subscribe(subscriber types.NamespacedName, sub subscription) bool {
	changed := s.subscribers[subscriber].interval != sub.interval
	s.subscribers[subscriber] = sub
	return changed
}

func (s *schedule) selectors() []upstream.Selector {
	var all []upstream.Selector
	for _, sub := range s.subscribers {
		all = append(all, sub.selectors...)
	}
	return all
}

// useLastPoll reports whether the last poll is recent enough and covers the selector. If not, it schedules another poll and marks
// the Release as waiting.
func (s *schedule) useLastPoll(src sourceInfo, subscriber types.NamespacedName, selector upstream.Selector, want Freshness) bool {
	if !want.Manual {
		maxAge := durationOf(src.minSyncInterval)
		if s.last != nil && upstream.IsRejection(s.last.err) {
			// Otherwise a batch of new or edited Releases would cause one failed login each.
			maxAge = max(maxAge, retryInterval)
		}
		want.Since = want.Since.Add(-maxAge)
	}
	if s.last != nil && s.last.sourceVersion == src.specVersion() && !s.last.startedAt.Before(want.Since) {
		if s.last.covers(selector) {
			return true
		}
		want.Since = s.last.startedAt.Add(time.Nanosecond)
	}
	if want.Since.After(s.wantedSince) {
		s.wantedSince = want.Since
	}
	s.waiting.Insert(subscriber)
	return false
}

// nextPoll returns the time of the next poll, or the zero time if a poll is due now.
func (s *schedule) nextPoll(src sourceInfo) time.Time {
	if s.last == nil || s.last.sourceVersion != src.specVersion() || s.last.startedAt.Before(s.wantedSince) {
		return time.Time{}
	}
	interval := cmp.Or(durationOf(src.interval), defaultInterval)
	for _, sub := range s.subscribers {
		if sub.interval > 0 {
			interval = min(interval, sub.interval)
		}
	}
	if s.last.err != nil {
		interval = s.last.retryDelay(interval)
	}
	if !s.last.lastCallAt.Equal(src.lastCallAt()) {
		interval = s.last.delayAfterCall(interval)
	}
	return s.last.startedAt.Add(max(interval, durationOf(src.minSyncInterval), shortestInterval))
}

// retryDelay returns the time from the start of a failed poll to the next poll. interval is the time between successful polls.
func (p *poll) retryDelay(interval time.Duration) time.Duration {
	delay := max(min(interval, retryInterval), shortestInterval)
	if p.unsent {
		return delay
	}
	pause := p.retryAt.Sub(p.startedAt)
	if pause <= 0 && upstream.IsRejection(p.err) {
		delay = rejectedInterval
	}
	return max(backoff.Delay(delay, maxRetryInterval, 2, p.failures), pause)
}

// countFailures sets the number of failures in a row. last is the previous poll, or nil.
func (p *poll) countFailures(last *poll) {
	if p.err == nil {
		return
	}
	p.failures = 1
	if last != nil && last.remote == p.remote && last.sourceVersion.generation == p.sourceVersion.generation {
		p.failures += last.failures
	}
}

// finish stores a finished poll, and returns the Releases to notify: those that were waiting, and those whose result has changed.
func (s *schedule) finish(poll *poll) (toNotify []types.NamespacedName) {
	last := s.last
	hasChanged := func(selector upstream.Selector) bool {
		return last == nil || poll == nil || !poll.hasSameResult(last, selector)
	}
	for subscriber, sub := range s.subscribers {
		if s.waiting.Has(subscriber) || slices.ContainsFunc(sub.selectors, hasChanged) {
			toNotify = append(toNotify, subscriber)
		}
	}
	if poll != nil {
		poll.countFailures(last)
	}
	s.last = poll
	s.waiting.Clear()
	return toNotify
}
